#pragma once

// Numbers and tables for people to read.

#include <string>
#include <vector>

#include "models/base/units.h"

namespace stormsim {

/// As in 1,234,567.
std::string with_commas(u64 count);

/// As in `1 QP` and `1,024 QPs`.
std::string counted(u64 count, std::string_view noun);

/// Four significant digits, and never an exponent.
std::string rounded(double value);

/// In ns, us, ms or s, whichever suits.
std::string rounded(Duration time);

using Row = std::vector<std::string>;

/// Lines of padded columns. `alignment` has `<` or `>` for each column; rows may be short or empty.
std::string columns(const std::vector<Row>& rows, std::string_view alignment, std::string_view indent = "  ");

}  // namespace stormsim
