#pragma once

#include <string>
#include <string_view>

#include "models/base/integers.h"

namespace stormsim {

/// Gives a parameter that is a choice one more, which a program that embeds the model brings. Returns its
/// value.
u64 add_choice(std::string_view key, const std::string& name);

}  // namespace stormsim
