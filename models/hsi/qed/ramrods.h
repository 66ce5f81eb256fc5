#pragma once

// The control path of the qed personality. Command and event numbers are qed's; the layouts are ours.

#include "models/base/bit_field.h"
#include "models/hsi/control.h"

namespace stormsim::qed {

inline constexpr u32 kControlRingEntries = 256;

/// Beside each, what the ramrod's object is and what its data points at.
enum class Command : u8 {
    InitFunction = 1,      ///< No object; FunctionSettings. Comes first
    RegisterRegion = 3,    ///< Key index; RegionSettings
    DeregisterRegion = 4,  ///< Key index. Completes when no DMA uses the key
    CreateCq = 5,          ///< CQ number; CqSettings
    DestroyCq = 7,         ///< CQ number
    CreateQp = 13,         ///< QP index; QpSettings
    ModifyQp = 14,   ///< QP index; ConnectionSettings to connect it, or null to move it to the error state
    DestroyQp = 16,  ///< QP index
};

/// Ramrods start in order. Those for different objects may finish in any order.
struct Ramrod {
    STORMSIM_RECORD(Ramrod);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 16;
    STORMSIM_BITS(object, u32, 0);
    STORMSIM_BITS(command, u8, 4);
    STORMSIM_BITS(echo, u16, 6);
    STORMSIM_BITS(data, u64, 8);
};

enum class AsyncCode : u8 { LocalInvalidRequest = 6, LocalAccess = 8, CqOverflow = 10 };

/// An entry of the event ring: a finished ramrod, or an asynchronous event.
struct Event {
    STORMSIM_RECORD(Event);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 16;
    STORMSIM_BITS(asynchronous, u8, 0, 0, 1);
    STORMSIM_BITS(code, u8, 1);  ///< An AsyncCode, or a ramrod's CommandResult
    STORMSIM_BITS(echo, u16, 2);
    STORMSIM_BITS(handle, u64, 8);  ///< Of the QP or CQ that an asynchronous event concerns
};

/// Written after each event or notification, and followed by an interrupt.
struct StatusBlock {
    STORMSIM_RECORD(StatusBlock);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 16;
    STORMSIM_BITS(event_producer, u32, 0);
    STORMSIM_BITS(notification_producer, u32, 4);
    STORMSIM_BITS(lost, u32, 8);  ///< Events and notifications that found their ring full
};

}  // namespace stormsim::qed
