#pragma once

// A suite file: named cases, each with its seeds and settings.

#include <optional>
#include <string>
#include <vector>

#include "models/io/input_file.h"
#include "rtl_bridge/choice.h"
#include "testbenches/regress/coverage_rules.h"
#include "testbenches/script/stimulus.h"

namespace stormsim {

enum class CaseKind : u8 { Scenario, Script, Trace, Random, Exercise };

/// The suite's key for that kind.
const char* name_of(CaseKind kind);

/// The value of `rtl` and --rtl that runs the model alone.
inline constexpr std::string_view kNoRtl = "none";

/// The blocks of `rtl` or --rtl, spelled one way. Throws InputError.
std::string checked_rtl(std::string_view text, std::span<const Manifest> own = {});

struct Setting {
    std::string key;
    std::string value;
    bool names_file = false;  ///< Then the value is a path from the working directory
};

/// Lays settings over earlier ones. Their paths are relative to `folder`. Throws InputError.
void add_settings(std::vector<Setting>& settings, std::span<const Entry> layer,
                  const std::filesystem::path& folder);

struct SuiteCase {
    std::string name;
    std::string place;
    CaseKind kind{};
    std::filesystem::path file;  ///< Empty for a random case or an exercise
    Constraints constraints;
    std::string constraints_text;  ///< As written, less layout and comments
    std::optional<u64> seed;       ///< Without one, the file's own
    u64 seeds = 1;
    std::vector<Setting> settings;
    std::optional<std::string> rtl;
    bool in_loop = false;
    u64 steps = 2000;  ///< Of an exercise
    std::optional<u64> search;

    [[nodiscard]] bool has_file() const { return kind != CaseKind::Random && kind != CaseKind::Exercise; }
};

struct Suite {
    static constexpr u64 kVersion = 1;
    static constexpr u64 kMostRuns = 1'000'000;
    static constexpr std::size_t kLongestName = 200;

    /// Opens no file that a case names. `own` is the user's RTL. Throws InputError.
    static Suite read(const std::filesystem::path& path, std::span<const Manifest> own = {});

    InputFile file;
    std::string name;
    std::vector<SuiteCase> cases;
    CoverageRules coverage;
    std::optional<InputFile> exclusions_file;
};

}  // namespace stormsim
