#pragma once

// What each way through each handler costs, as measured on the RTL storm.

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "models/microcode/dispatch.h"
#include "tlm/storm/storm_core.h"

namespace stormsim {

/// Identifies the loaded bytes of a microcode image.
enum class ImageHash : u64 {};

/// Sixteen hexadecimal digits.
std::string to_string(ImageHash hash);

/// All that the cost of an activation is taken to depend on. The first three fields name the handler.
struct CostKey {
    StormId storm{};
    ObjectType object{};
    MessageKind kind{};
    u32 branches = 0;
    u32 loops = 0;
    u32 words = 0;
    u32 messages = 0;  ///< Emitted
    u32 beats = 0;     ///< Of all the messages emitted

    auto operator<=>(const CostKey&) const = default;
};

struct CostSamples {
    u64 count = 0;
    u64 total_cycles = 0;

    [[nodiscard]] double mean() const {
        return static_cast<double>(total_cycles) / static_cast<double>(count);
    }
    bool operator==(const CostSamples&) const = default;
};

class CostTable {
  public:
    using Rows = std::map<CostKey, CostSamples>;

    /// What a handler costs if the table has no row of it at all. Assumed.
    static constexpr Cycles kFlatEstimate{150};
    static constexpr Bytes kMostFileSize = 4_MiB;

    explicit CostTable(ImageHash image = {}) : image_(image) {}

    /// vectors/calibration/storm_costs.json as it was at build time.
    static std::shared_ptr<const CostTable> built_in();
    /// Both throw InputError. `source` names the text in the error's message.
    static std::shared_ptr<const CostTable> load(const std::filesystem::path& path);
    static CostTable from_json(std::string_view text, const std::string& source);
    [[nodiscard]] std::string to_json() const;

    void add(const CostKey& key, CostSamples samples);
    /// Throws InputError if the other table was measured on another image.
    void merge(const CostTable& other);

    /// The mean of the key's samples, or else an estimate from the other rows of its handler.
    [[nodiscard]] ActivationCost cost(const CostKey& key) const;

    [[nodiscard]] ImageHash image() const { return image_; }
    [[nodiscard]] const Rows& rows() const { return rows_; }

    bool operator==(const CostTable&) const = default;

  private:
    ImageHash image_;
    Rows rows_;
};

}  // namespace stormsim
