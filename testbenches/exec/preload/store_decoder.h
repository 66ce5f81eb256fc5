#pragma once

#include <optional>

#include "models/base/integers.h"

namespace stormsim::preload {

/// An x86-64 instruction that stores a register or a constant.
struct Store {
    u32 length = 0;
    u32 bytes = 0;
    std::optional<u32> source{};  ///< The register's number in the encoding: 0 is RAX, 1 RCX, 15 R15
    u64 constant = 0;
};

/// Knows MOV and MOVNTI of four and eight bytes (Intel SDM, volume 2, tables 2-2 and 2-3).
constexpr std::optional<Store> decode_store(const u8* code) {
    u32 at = 0;
    const u32 rex = (code[at] & 0xf0U) == 0x40 ? code[at++] : 0;
    const u32 opcode = code[at] == 0x0f ? 0x0f00U | code[++at] : code[at];
    const u32 mode = code[++at] >> 6U;
    const u32 operand = (code[at] >> 3U) & 7U;
    const u32 base = code[at++] & 7U;
    const bool is_constant = opcode == 0xc7 && operand == 0;
    if ((opcode != 0x89 && opcode != 0x0fc3 && !is_constant) || mode == 3) {
        return std::nullopt;
    }
    const bool has_no_base = (base == 4 ? code[at++] & 7U : base) == 5 && mode == 0;
    at += mode == 2 || has_no_base ? 4 : mode;
    Store store{.bytes = (rex & 8U) != 0 ? 8U : 4U};
    if (is_constant) {
        u32 constant = 0;
        for (u32 byte = 0; byte < 4; ++byte) {
            constant |= u32{code[at++]} << (8 * byte);
        }
        store.constant = static_cast<u64>(i64{static_cast<int>(constant)});
    } else {
        store.source = operand + ((rex & 4U) != 0 ? 8 : 0);
    }
    store.length = at;
    return store;
}

}  // namespace stormsim::preload
