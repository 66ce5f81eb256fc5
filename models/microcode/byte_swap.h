#pragma once

#include "models/base/integers.h"

namespace stormsim::microcode {

inline u32 swap_bytes(u32 word) {
#ifdef __riscv_zbb
    asm("rev8 %0, %0" : "+r"(word));  // The builtin would call into libgcc
    return word;
#else
    return __builtin_bswap32(word);
#endif
}

}  // namespace stormsim::microcode
