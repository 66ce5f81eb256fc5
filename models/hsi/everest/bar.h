#pragma once

// The doorbells of the Everest personality. The header byte and the stride are those of its Ethernet and TOE
// drivers; the rest is ours. It shares the registers of models/hsi/qed/bar.h.

#include "models/base/bit_field.h"
#include "models/hsi/verbs.h"

namespace stormsim::everest {

namespace bar {

/// Takes eight bytes of any value, and has the function speak Everest. It comes before the first ramrod.
inline constexpr u32 kSelect = 0x10000;

// The address names the QP or CQ.
inline constexpr u32 kQueueDoorbells = 0x40000;  ///< A QueueDoorbell for each QP
inline constexpr u32 kCqDoorbells = 0x80000;     ///< A CqDoorbell for each CQ
inline constexpr u32 kStride = 8;
static_assert(kQueueDoorbells + kStride * kMostQps <= kCqDoorbells);

}  // namespace bar

inline constexpr u8 kRdmaConnectionType = 2;

struct QueueDoorbell {
    STORMSIM_RECORD(QueueDoorbell);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 4;
    STORMSIM_BITS(receive, u8, 0, 0, 1);
    STORMSIM_BITS(connection_type, u8, 0, 4, 4);
    STORMSIM_BITS(producer, u16, 2);  ///< Work requests posted, modulo 65536
};

struct CqDoorbell {
    STORMSIM_RECORD(CqDoorbell);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 8;
    STORMSIM_BITS(connection_type, u8, 0, 4, 4);
    STORMSIM_BITS(arm_any, u8, 1, 0, 1);
    STORMSIM_BITS(arm_solicited, u8, 1, 1, 1);
    STORMSIM_BITS(consumer, u32, 4);  ///< CQEs consumed
};

}  // namespace stormsim::everest
