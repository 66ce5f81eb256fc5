#pragma once

#include <string>
#include <string_view>

namespace stormsim {

/// What `params` prints for the keys that start with `prefix`. Both throw InputError if there are none.
std::string parameter_list(std::string_view prefix);
std::string parameter_list_json(std::string_view prefix);

}  // namespace stormsim
