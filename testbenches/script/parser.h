#pragma once

#include <optional>

#include "models/io/json_entries.h"
#include "testbenches/script/script.h"

namespace stormsim::script {

inline constexpr u64 kVersion = 1;
inline constexpr Bytes kLargestFile = 16_MiB;

/// A script, and the layers that it lays under a scenario.
struct ScriptFile {
    Script script;
    std::optional<Entry> extends;
    std::vector<Entry> settings;
};

/// Whether the name ends in `.verbs`.
bool is_script(const std::filesystem::path& path);

/// Throws InputError with the line and the cause. The settings are the scenario's to check.
ScriptFile parse(const InputFile& file);

/// Throws InputError with the line of `file` that asks for what the protocol or a personality lacks.
void check_protocol(const Script& script, const InputFile& file, Protocol protocol,
                    const std::array<Personality, kEnds>& personalities);

}  // namespace stormsim::script
