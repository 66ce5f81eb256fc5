#pragma once

#include "testbenches/report/outcome.h"
#include "testbenches/run/request.h"

namespace stormsim {

class Scenario;

/// Lays --set and --seed over a scenario. Throws InputError.
void lay_command_line(Scenario& scenario, const ScenarioRequest& request);

/// For commands that need only the chip's settings, and so may be given no file. Throws InputError.
Scenario read_optional_scenario(const ScenarioRequest& request);

/// Reads the layers, which more may follow. Throws InputError.
Scenario read_scenario(const ScenarioRequest& request);

/// Reads the layers and validates the result. Throws InputError, with the places that set the keys at fault.
Scenario load_scenario(const ScenarioRequest& request);

/// One simulation, from its inputs to its files. SystemC allows one call per process.
Outcome run_scenario(const RunRequest& request);

/// Of the request it takes the output, the microcode and the storms' manifests.
Outcome calibrate_storms(RunRequest request);

/// Drives the request's blocks alone, with the settings of its scenario if it has one.
/// The storms then meet what a search among `candidates` activations finds.
Outcome exercise_rtl(const RunRequest& request, u32 steps, u64 candidates);

}  // namespace stormsim
