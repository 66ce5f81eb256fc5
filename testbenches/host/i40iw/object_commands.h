#pragma once

// The control commands for keys, CQs and SRQs.

#include "models/hsi/object_control.h"
#include "testbenches/host/i40iw/control_queue.h"

namespace stormsim::i40iw {

inline constexpr u8 kHugePageLog2 = 21;

constexpr bool is_expressible(PdNumber pd) { return raw(pd) <= cqp::StagCommand::pd.kMask; }

/// Nothing if no command can describe the key.
std::optional<ControlWqe> stag_command(const KeySettings& settings);
std::optional<ControlWqe> stag_command(const RegionSettings& region);
/// For the key that `creation` made.
ControlWqe deallocation_of(const ControlWqe& creation);

/// Its events go to CEQ 0.
ControlWqe cq_command(cqp::Opcode opcode, CqNumber number, const CqSettings& settings, HostAddress shadow);

/// Nothing if no command can describe the SRQ.
std::optional<ControlWqe> srq_command(cqp::Opcode opcode, SrqNumber number, const SrqSettings& settings);

/// For the context at `context`. The caller adds what it is to change.
ControlWqe qp_command(cqp::Opcode opcode, cqp::QpType type, u32 id, HostAddress context, HostAddress shadow);

}  // namespace stormsim::i40iw
