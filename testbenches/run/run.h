#pragma once

#include "testbenches/report/outcome.h"
#include "testbenches/run/request.h"

namespace stormsim {

class Scenario;

/// Reads the layers, which more may follow. Throws InputError.
Scenario read_scenario(const ScenarioRequest& request);

/// Reads the layers and validates the result. Throws InputError, with the places that set the keys at fault.
Scenario load_scenario(const ScenarioRequest& request);

/// One simulation, from its inputs to its files. SystemC allows one call per process.
Outcome run_scenario(const RunRequest& request);

Outcome calibrate_storms(const OutputRequest& output, const std::optional<std::string>& microcode);

}  // namespace stormsim
