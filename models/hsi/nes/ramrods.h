#pragma once

// What the nes personality adds to qed's ramrods. All of it is ours.

#include "models/hsi/hmc.h"
#include "models/hsi/nes/context.h"

namespace stormsim::nes {

/// Beside each, its object and its data.
enum class Command : u16 {
    CreateQp = 0x200,  ///< A QP's index; QpImage
    OffloadQp,         ///< The same. Its queues, CQs, token and Q2 buffer must be those it was created with
    ReloadQp,          ///< A suspended QP's index; a context
    UploadQp,          ///< A suspended QP's index; room for a context
    SuspendQp,
    ResumeQp,
    SetArpEntry,  ///< The index in the table; TableEntry
    SetSourceIp,
    SetNicAddress,
};

/// What the chip needs and the context has no field for. Times are in microseconds.
struct Supplement {
    STORMSIM_RECORD(Supplement);
    // CreateQp takes these,
    STORMSIM_FIELD(SpillRing, sent_requests);
    STORMSIM_FIELD(SpillRing, outbound_reads);
    STORMSIM_FIELD(SpillRing, inbound_reads);
    // and OffloadQp these.
    STORMSIM_FIELD(HostAddress, reassembly_ring);
    STORMSIM_FIELD(u32, reassembly_bytes);
    STORMSIM_FIELD(u32, initial_rto);
    STORMSIM_FIELD(u32, min_rto);
    STORMSIM_FIELD(u32, max_rto);
    STORMSIM_FIELD(u32, ack_delay);
    STORMSIM_FIELD(u32, close_timeout);
    STORMSIM_FIELD(u16, initial_window);
    STORMSIM_FIELD(u16, mulpdu);
    STORMSIM_FIELD(u8, retries);
    STORMSIM_FIELD(u8, ack_interval);
    STORMSIM_FIELD(u8, ack_on_push);
    STORMSIM_FIELD(u8, send_markers);
    STORMSIM_FIELD(IpAddress, source);  ///< The chip's own note of the address that it offloaded
};

/// The chip keeps it behind the HMC, as two objects of type QpImage.
struct QpImage {
    STORMSIM_RECORD(QpImage);
    STORMSIM_ARRAY(u64, context, QpContext::kBytes / 8);
    STORMSIM_FIELD(Supplement, supplement);
};
inline constexpr u32 kImageHalves = 2;
static_assert(sizeof(QpImage) == kImageHalves * hmc::bytes_of(hmc::Object::QpImage));

/// An IpAddress, or a MacAddress in `low`. A NIC whose address is zero has the port's.
using TableEntry = IpAddress;
static_assert(sizeof(TableEntry) == hmc::bytes_of(hmc::Object::ArpEntry));

/// The three tables lie one after another among the HMC's ARP entries.
struct Table {
    u32 first;
    u32 entries;
};
inline constexpr Table kArpTable{0, 1U << 16U};
inline constexpr Table kSourceIpTable{kArpTable.entries, 32};
inline constexpr Table kNicTable{kSourceIpTable.first + kSourceIpTable.entries, 64};
inline constexpr u32 kTableEntries = kNicTable.first + kNicTable.entries;

}  // namespace stormsim::nes
