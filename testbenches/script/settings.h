#pragma once

#include <functional>

#include "testbenches/scenario/scenario.h"

namespace stormsim::script {

/// Reads a scenario file or a script, with `lay_over` on top. The `extends` and `set` of the script that is
/// to run lie under all else. Throws InputError.
Scenario read_layers(const std::filesystem::path& file, const std::function<void(Scenario&)>& lay_over);

/// Throws InputError if one of the `KEY=VALUE` settings is for the workload that a script replaces.
void refuse_workload_settings(std::span<const std::string> settings);

}  // namespace stormsim::script
