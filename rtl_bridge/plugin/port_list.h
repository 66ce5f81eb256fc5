#pragma once

#include <string>

namespace stormsim {

/// A line of glue.cpp.in's PORT for each input and output that Verilator's header declares as a plain
/// vector. Arrays and inouts cannot be mapped, and are left out.
std::string port_list(const std::string& header);

}  // namespace stormsim
