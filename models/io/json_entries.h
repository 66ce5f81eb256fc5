#pragma once

#include <string>
#include <vector>

#include "models/io/input_file.h"

namespace stormsim {

inline constexpr u32 kDeepestNesting = 8;

/// One member of a JSON object or element of an array, or one setting from the command line.
struct Entry {
    enum class Shape : u8 { Scalar, Object, Array };

    std::string key;  ///< Dotted from the top; an element goes by its index
    Shape shape = Shape::Scalar;
    std::string text;   ///< A scalar as it was written, less its quotes
    std::string place;  ///< `file:line`, or the option
};

/// The entries of a JSON object with comments, in order, each container before its contents. Throws
/// InputError for broken JSON and repeated keys.
std::vector<Entry> json_entries(const InputFile& file);

}  // namespace stormsim
