#pragma once

#include <string>
#include <vector>

namespace stormsim {

/// A command that a POSIX shell splits into exactly these words, whatever they hold.
std::string shell_words(const std::vector<std::string>& words);

}  // namespace stormsim
