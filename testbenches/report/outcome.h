#pragma once

#include <string>

#include "models/base/integers.h"

namespace stormsim {

/// The values are the program's exit codes, and a greater one is worse.
enum class Verdict : u8 { Pass = 0, Fail = 1, Hang = 3, Error = 4 };

/// The exit code for an InputError.
inline constexpr int kBadInput = 2;

const char* name_of(Verdict verdict);
const char* program_version();

/// How a command ended.
struct Outcome {
    Verdict verdict = Verdict::Pass;
    std::string text;  ///< For standard output
};

}  // namespace stormsim
