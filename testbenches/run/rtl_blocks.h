#pragma once

#include <string_view>
#include <vector>

#include "testbenches/report/report.h"

namespace stormsim {

/// The blocks that the value of --rtl asks for, each once and in the chip's order. Throws InputError.
std::vector<RtlBlock> parse_rtl_blocks(std::string_view list);

}  // namespace stormsim
