#pragma once

// What could be reached, and what was. Merging is a union, so neither order nor repetition matters.

#include <map>
#include <string>
#include <string_view>

#include "models/base/integers.h"

namespace stormsim {

enum class CoverageKind : u8 { HandlerPaths, ProtocolEvents, RtlLines, RtlToggles };
inline constexpr const char* kCoverageKindNames[] = {"handler_paths", "protocol_events", "rtl_lines",
                                                     "rtl_toggles"};
constexpr const char* name_of(CoverageKind kind) { return kCoverageKindNames[raw(kind)]; }

/// The same in every instance of a module, and in every build of a design.
struct CoverageSite {
    CoverageKind kind{};
    std::string block;
    std::string file;  ///< Empty for a handler or an event
    u32 line = 0;
    u32 column = 0;
    std::string name;

    auto operator<=>(const CoverageSite&) const = default;
};

/// A site has one point, and a signal one for each bit.
struct SitePoints {
    // In the order in which one outweighs another.
    static constexpr char kAbsent = '-';
    static constexpr char kMissed = '0';
    static constexpr char kHit = '1';

    std::string marks;
    std::string text;  ///< Of the source
};

class Coverage {
  public:
    /// Declares a point. `bit` is its place among those of the site.
    void note(CoverageSite site, std::string_view text, bool hit, std::size_t bit = 0);

    /// Takes what `packed` gave, without its hits unless they count. Returns the part that was new, in the
    /// same form. Throws std::runtime_error if the text is of another form.
    std::string merge(std::string_view packed, bool hits_count = true);
    [[nodiscard]] std::string packed() const;

    [[nodiscard]] const std::map<CoverageSite, SitePoints>& sites() const { return sites_; }

  private:
    std::map<CoverageSite, SitePoints> sites_;
};

/// With one space for each run of white space, and none at the ends.
std::string single_spaced(std::string_view text);

}  // namespace stormsim
