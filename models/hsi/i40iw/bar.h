#pragma once

// The BAR of the i40iw personality. Offsets inside a function's window are the X722's. Every register is four
// bytes wide, which tells it from a register of qed's at the same offset.

#include "models/base/bit_field.h"
#include "models/base/ids.h"

namespace stormsim::i40iw::bar {

/// Ours: one BAR holds a window for each function, the physical function's first.
inline constexpr u32 kFunctions = 16;
inline constexpr u32 kWindowBytes = 4U << 20U;
inline constexpr u32 kRegisterBytes = 4;

constexpr u32 window_of(FunctionId function) { return raw(function) * kWindowBytes; }

struct Registers {
    u32 control_head;         ///< CQPDB: ControlIndex
    u32 control_tail;         ///< CQPTAIL: ControlIndex, read only
    u32 control_status;       ///< CCQPSTATUS: ControlStatus, read only
    u32 control_context_low;  ///< CCQPLOW. It follows the high half, and starts the control queue
    u32 control_context_high;
    u32 control_errors;   ///< CQPERRCODES: ControlErrors, read only
    u32 cq_arm;           ///< CQARM: CqDoorbell
    u32 cq_ack;           ///< CQACK: CqDoorbell
    u32 events_returned;  ///< AEQALLOC: a count
    u32 send_doorbell;    ///< WQEALLOC: QpDoorbell
    u32 user_page;
};

inline constexpr Registers kPhysical{.control_head = 0x8000,
                                     .control_tail = 0x8080,
                                     .control_status = 0x8100,
                                     .control_context_low = 0x8180,
                                     .control_context_high = 0x8200,
                                     .control_errors = 0x8880,
                                     .cq_arm = 0x131080,
                                     .cq_ack = 0x131100,
                                     .events_returned = 0x131180,
                                     .send_doorbell = 0x138c00,
                                     .user_page = 0x3f0000};

inline constexpr Registers kVirtual{.control_head = 0xbc00,
                                    .control_tail = 0xa000,
                                    .control_status = 0xb800,
                                    .control_context_low = 0xac00,
                                    .control_context_high = 0x9800,
                                    .control_errors = 0x9c00,
                                    .cq_arm = 0xb400,
                                    .cq_ack = 0xb000,
                                    .events_returned = 0xa400,
                                    .send_doorbell = 0xc000,
                                    .user_page = 0x10000};

constexpr Registers registers_of(FunctionId function) { return raw(function) == 0 ? kPhysical : kVirtual; }

// In the user page.
inline constexpr u32 kUserSendDoorbell = 0x00;  ///< QpDoorbell
inline constexpr u32 kUserCqArm = 0x40;         ///< CqDoorbell

// Only the physical function has these. Both take a DescriptorName.
inline constexpr u32 kForgetDescriptor = 0xc0300;         ///< PFHMC_PDINV
inline constexpr u32 kForgetVirtualDescriptor = 0xc8300;  ///< GLHMC_VFPDINV: one for each function from 1 on

struct ControlIndex {
    STORMSIM_RECORD(ControlIndex);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(index, u32, 0, 0, 11);
    STORMSIM_BITS(error, u32, 0, 31, 1);  ///< Only in the tail
};

struct ControlStatus {
    STORMSIM_RECORD(ControlStatus);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(done, u32, 0, 0, 1);
    STORMSIM_BITS(error, u32, 0, 31, 1);
};

struct ControlErrors {
    STORMSIM_RECORD(ControlErrors);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(minor_code, u16, 0);
    STORMSIM_BITS(major_code, u16, 2);
};

/// The widths of these two numbers are those that i40iw_d.h gives them in a CQE and in a QP's context.
struct QpDoorbell {
    STORMSIM_RECORD(QpDoorbell);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(qp, u32, 0, 0, 18);
};

struct CqDoorbell {
    STORMSIM_RECORD(CqDoorbell);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(cq, u32, 0, 0, 17);
};

struct DescriptorName {
    STORMSIM_RECORD(DescriptorName);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(segment, u16, 0, 0, 12);
    STORMSIM_BITS(selects_partition, u16, 0, 15, 1);  ///< Drivers set it, and the chip does not look
    STORMSIM_BITS(page, u16, 2, 0, 9);
};

}  // namespace stormsim::i40iw::bar
