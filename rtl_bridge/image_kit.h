#pragma once

// What a user needs, beside start.S and the linker scripts, to link a handler in front of the built-in ones.

#include <string>

namespace stormsim {

/// The built-in handlers, with memcpy and memset, as a relocatable ELF file.
std::string handlers_object();
/// Kinds, sizes and the offset of every field, as symbols for the GNU assembler.
std::string assembler_layout();

}  // namespace stormsim
