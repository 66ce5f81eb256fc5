#pragma once

#include "testbenches/run/request.h"

namespace stormsim::exec {

struct ExecRequest {
    RunRequest run;  ///< Its scenario's file may be empty
    std::vector<std::string> program;
    bool simulated_clock = false;
    std::optional<std::string> peer;  ///< What takes the place of node 1, as `open_peer` reads it
};

/// Runs the program with the simulated NICs, and returns its exit code, or kOwnFailure. It prints its own
/// failures.
int run_program(const ExecRequest& request, int standard_output);

}  // namespace stormsim::exec
