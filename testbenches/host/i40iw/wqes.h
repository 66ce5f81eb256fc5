#pragma once

// Makes WQEs, without regard to their place in a ring. Each `wqe` starts as zeros.

#include "models/hsi/i40iw/rings.h"
#include "testbenches/host/device.h"

namespace stormsim::i40iw {

inline constexpr u32 kHeaderOffset = 24;

/// Nothing if no WQE can express the request. The functions below take only those that have one.
std::optional<WorkOpcode> work_opcode_of(const SendRequest& request);

// These leave the opcode and the flags to the caller.

/// The data are inline unless `inline_source` is null.
void write_transfer(const SendRequest& request, const ApplicationMemory* inline_source, u8* wqe);
void write_bind(const SendRequest& request, u8* wqe);
/// Has the chip copy the page list at `list` to the page-address table.
void write_fast_registration(const SendRequest& request, HostAddress list, u32 first_entry, u8* wqe);

/// Fills slot 0, which the chip reads without a doorbell when it takes the connection.
void store_first_request(DriverMemory& memory, HostAddress send_ring, const FirstRequest& request);

/// The chip may read a WQE at any time, so its header goes last. `body_bytes` counts its fragments or its
/// inline data.
void store_wqe(DriverMemory& memory, HostAddress address, const u8* wqe, u32 body_bytes);
void store_receive(DriverMemory& memory, HostAddress address, std::span<const Sge> sges, u64 context,
                   bool valid);

}  // namespace stormsim::i40iw
