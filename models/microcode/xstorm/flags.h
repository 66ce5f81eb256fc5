#pragma once

#include "models/base/integers.h"
#include "models/base/reflect.h"

namespace stormsim::microcode::commands {

/// The host may have written any byte where settings have a `bool`, and reading such a one is undefined.
template <class Value>
bool has_valid_flags(const Value& value) {
    bool valid = true;
    if constexpr (__is_same(Value, bool)) {
        valid = *reinterpret_cast<const u8*>(&value) <= 1;
    } else if constexpr (reflect::Record<Value>) {
        reflect::for_each_member<Value>(
            [&](const char* /*name*/, auto member) { valid = valid && has_valid_flags(value.*member); });
    }
    return valid;
}

}  // namespace stormsim::microcode::commands
