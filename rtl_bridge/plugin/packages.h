#pragma once

// The layouts and constants of the C++, for SystemVerilog and for the linker.

#include <string>

#include "models/boundary/interface.h"

namespace stormsim {

struct LayoutPackage {
    std::string name;
    std::string hash;  ///< Of the declarations. The text has it as the constant LayoutHash
    std::string text;
};

/// Messages, sections and the storm's memory map.
const LayoutPackage& storm_package();
/// The records and constants of a fixed-function block.
LayoutPackage block_package(const Interface& interface);

std::string linker_symbols();

/// `fragments[1].address` becomes `fragments__1__address`.
std::string flat_name(const std::string& name);

}  // namespace stormsim
