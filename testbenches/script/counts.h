#pragma once

#include <map>
#include <string>

#include "models/base/integers.h"

namespace stormsim {

struct RunResult;

namespace script {

/// The whole numbers that a script can expect, by their keys in result.json.
std::map<std::string, u64> counts_of(const RunResult& result);
std::map<std::string, u64> zero_counts();

}  // namespace script
}  // namespace stormsim
