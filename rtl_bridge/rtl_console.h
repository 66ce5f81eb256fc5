#pragma once

// Keeps what the RTL prints off standard output, which belongs to the results.

#include <string>

namespace stormsim {

/// The build makes this Verilator's VL_PRINTF.
[[gnu::format(printf, 1, 2)]] int print_to_rtl_console(const char* format, ...);

/// The start of what was printed since the last call.
std::string take_rtl_console();

}  // namespace stormsim
