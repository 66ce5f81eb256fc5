#pragma once

#include <stdexcept>

namespace stormsim {

/// Something that the user gave us is wrong. The message names the place and the cause.
class InputError : public std::runtime_error {
  public:
    using std::runtime_error::runtime_error;
};

}  // namespace stormsim
