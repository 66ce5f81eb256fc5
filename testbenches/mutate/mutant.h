#pragma once

#include <string>
#include <vector>

#include "models/base/integers.h"

namespace stormsim {

enum class MutationKind : u8 { Operator, Constant, Condition, Statement };

const char* name_of(MutationKind kind);

/// Names a change by its text and not by its position, so that it stays the same when other lines move.
struct MutantName {
    std::string block;
    std::string file;  ///< In the image, the function
    std::string from;  ///< The line without comments and extra space, or the instruction
    std::string to;
    u32 occurrence = 1;  ///< Among changes in that file that read the same

    /// Ten hexadecimal digits of a hash of the above.
    [[nodiscard]] std::string id() const;
};

/// One small change to one file of a design.
struct Mutant {
    MutantName name;
    MutationKind kind{};
    u32 line = 0;            ///< In SystemVerilog
    u32 address = 0;         ///< In the image
    std::size_t source = 0;  ///< Which of the design's files
    std::size_t offset = 0;
    std::size_t length = 0;
    std::string replacement;

    /// As in `storm_alu.sv:27`, or `dispatch at 0x10000040`.
    [[nodiscard]] std::string place() const;
    [[nodiscard]] std::string applied_to(std::string contents) const;
};

/// Fills in the block and the occurrences. The mutants are in the order of their files' text.
void complete_names(std::vector<Mutant>& mutants, const std::string& block);

/// Into a seeded random order in which each mutant's rank depends on its name alone. An edit of the design
/// therefore changes a sample only where the edit touches it.
void shuffle_mutants(std::vector<Mutant>& mutants, u64 seed);

}  // namespace stormsim
