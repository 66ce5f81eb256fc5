#pragma once

// The doorbells of the nes personality. The page's layout and both formats are libnes's; where the page lies
// is ours. It shares the registers of models/hsi/qed/bar.h.

#include "models/base/bit_field.h"

namespace stormsim::nes::bar {

/// Takes eight bytes of any value, and has the function speak nes. It comes before the first command.
inline constexpr u32 kSelect = 0x20000;

inline constexpr u32 kDoorbellPage = 0x21000;
inline constexpr u32 kQueueDoorbell = kDoorbellPage + 0x00;  ///< QueueDoorbell
inline constexpr u32 kCqDoorbell = kDoorbellPage + 0x10;     ///< CqDoorbell

struct QueueDoorbell {
    STORMSIM_RECORD(QueueDoorbell);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 4;
    STORMSIM_BITS(qp, u32, 0, 0, 23);
    STORMSIM_BITS(send, u32, 0, 23, 1);
    STORMSIM_BITS(count, u32, 0, 24, 8);  ///< WQEs posted since the last doorbell
};

/// libnes names bits 28 and 31 too, but never sets them. A write with either is ignored.
struct CqDoorbell {
    STORMSIM_RECORD(CqDoorbell);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 4;
    STORMSIM_BITS(cq, u32, 0, 0, 16);
    STORMSIM_BITS(count, u32, 0, 16, 12);  ///< CQEs consumed since the last doorbell
    STORMSIM_BITS(increment_select, u32, 0, 28, 1);
    STORMSIM_BITS(arm_any, u32, 0, 29, 1);
    STORMSIM_BITS(arm_solicited, u32, 0, 30, 1);
    STORMSIM_BITS(reset, u32, 0, 31, 1);
};

}  // namespace stormsim::nes::bar
