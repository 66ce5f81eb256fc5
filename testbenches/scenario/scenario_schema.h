#pragma once

#include <string>

namespace stormsim {

/// A JSON Schema (draft 7) of scenario files, for editors. It checks each key by itself; the program also
/// checks the ranges of quantities with units, and how keys go together.
std::string scenario_schema();

}  // namespace stormsim
