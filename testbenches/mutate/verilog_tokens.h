#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "models/base/integers.h"

namespace stormsim {

struct VerilogToken {
    enum class Kind : u8 { Word, Number, Symbol, String, Macro };

    Kind kind{};
    std::string_view text;  ///< A part of the source
    u32 line = 0;
};

/// The tokens of SystemVerilog that become hardware. It leaves out comments, attributes and directives, code
/// that `defines` switch off, and code that a test of SYNTHESIS or a translate_off comment sets apart. The
/// source's own definitions change `defines`. Included files are not read, and macros are not expanded.
std::vector<VerilogToken> design_tokens(std::string_view source, std::set<std::string>& defines);

}  // namespace stormsim
