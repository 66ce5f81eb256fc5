#pragma once

#include "testbenches/mutate/mutant.h"

namespace stormsim {

/// Every change of every instruction in the executable sections of an ELF file, reached or not, by address.
/// What the symbol table puts in an object or beyond the end of a function is data. Throws InputError.
std::vector<Mutant> image_mutants(std::string_view elf, const std::string& source);

}  // namespace stormsim
