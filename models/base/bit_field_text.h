#pragma once

#include <fmt/core.h>

#include <string>

#include "models/base/bit_field.h"

namespace stormsim {

/// The fields of the descriptor or header at `base`, as in "Aeth{syndrome=0x1f msn=0x2}".
template <reflect::Record Format>
std::string to_string(const u8* base) {
    std::string fields;
    reflect::for_each_member<Format>([&](const char* name, const auto* field) {
        fields += fmt::format("{}{}={:#x}", fields.empty() ? "" : " ", name, u64{field->get(base)});
    });
    return fmt::format("{}{{{}}}", Format::kRecordName, fields);
}

}  // namespace stormsim
