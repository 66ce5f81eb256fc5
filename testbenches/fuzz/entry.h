#pragma once

// All that entry.cpp needs. That is compiled once for each target, so this includes little.

#include <span>
#include <string_view>

#include "models/base/integers.h"

namespace stormsim::fuzz {

struct Seeds;
using Input = std::span<const u8>;

/// Writes what `seed` gives to `folder/seeds/` and `folder/dictionary`.
void write_seeds(void (*seed)(Seeds&), std::string_view folder);

}  // namespace stormsim::fuzz
