#pragma once

// As much of RV32IM, Zba and Zbb as it takes to change an instruction and to say how.

#include <optional>

#include "testbenches/mutate/mutant.h"

namespace stormsim {

/// As `objdump -M no-aliases` has it, but with relative targets. Empty if the storm lacks the instruction.
std::optional<std::string> disassembled(u32 word);

/// The word that each kind of mutation makes of an instruction, where it has such a mutation.
std::vector<std::pair<MutationKind, u32>> instruction_changes(u32 word);

}  // namespace stormsim
