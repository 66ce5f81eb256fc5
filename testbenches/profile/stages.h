#pragma once

#include <array>

#include "models/base/statistic.h"

// A record may span only so many lines, so each stage keeps to one.
// clang-format off
#define STORMSIM_STAGE(name, meaning) STORMSIM_STATISTIC(Duration, name, meaning)

namespace stormsim {

/// Where a request's time went, in the order of its path. The peer is the node that it was sent to.
struct StageTimes {
    STORMSIM_RECORD(StageTimes);
    STORMSIM_STAGE(software, "In an open loop, from its arrival until software posts it");
    STORMSIM_STAGE(doorbell, "Until its doorbell has crossed PCIe and the doorbell target");
    STORMSIM_STAGE(send_queue, "Behind earlier requests and other QPs, until Xstorm takes up its turn");
    STORMSIM_STAGE(tcp_window, "iWARP: while TCP's windows hold back its QP, or for a Read's response the peer's");
    STORMSIM_STAGE(context_miss, "At a storm of its own node, while its QP or CQ waits for the context cache");
    STORMSIM_STAGE(wqe_fetch, "The same, while its QP waits for WQEs");
    STORMSIM_STAGE(lookup, "The same, while its QP waits for a key, a page list or a spilled queue");
    STORMSIM_STAGE(xstorm, "Until Xstorm has described its first packet");
    STORMSIM_STAGE(segmentation, "Until Xstorm has described its last packet, which the stages below follow");
    STORMSIM_STAGE(payload_fetch, "Until the packet builder has the payload of that packet and all before it");
    STORMSIM_STAGE(transmit_queue, "CRC, packet builder, and waiting for the wire or for a pause to end");
    STORMSIM_STAGE(wire, "From the first bit leaving to the last bit arriving");
    STORMSIM_STAGE(peer_receive, "The peer's MAC, RX buffer, CRC and parser");
    STORMSIM_STAGE(peer_context_miss, "At a storm of the peer, while the QP waits for the context cache");
    STORMSIM_STAGE(peer_wqe_fetch, "The same, while the QP waits for WQEs, such as a Send's receive");
    STORMSIM_STAGE(peer_lookup, "The same, while the QP waits for a key, a page list or a spilled queue");
    STORMSIM_STAGE(peer_tstorm, "The peer's Tstorm checks the packet");
    STORMSIM_STAGE(ack_delay, "iWARP: until the peer's TCP wants an ACK sent, or data carries one");
    STORMSIM_STAGE(peer_ustorm, "The peer's Ustorm executes it");
    STORMSIM_STAGE(peer_xstorm, "The peer's Xstorm hears of it, and describes the ACK or first Read Response");
    STORMSIM_STAGE(response_queue, "Between those two: behind earlier Reads and other QPs, until its turn");
    STORMSIM_STAGE(response_segmentation, "Until a Read's last response is described");
    STORMSIM_STAGE(response_fetch, "As `payload_fetch`, for the ACK or that last response");
    STORMSIM_STAGE(response_transmit_queue, "As `transmit_queue`, on the way back");
    STORMSIM_STAGE(response_wire, "As `wire`, on the way back");
    STORMSIM_STAGE(receive, "Its own node's MAC, RX buffer, CRC and parser");
    STORMSIM_STAGE(tstorm, "Tstorm retires it");
    STORMSIM_STAGE(signal_wait, "If it is unsignalled, until Tstorm retires a later one that is signalled");
    STORMSIM_STAGE(ustorm, "Ustorm passes the completion on, and starts to place a Read's last response");
    STORMSIM_STAGE(retirement, "iWARP: Xstorm retires it, after all before it");
    STORMSIM_STAGE(cstorm, "Cstorm makes the CQE");
    STORMSIM_STAGE(cqe_write, "The CQE crosses PCIe, behind any payload that is being placed");
    STORMSIM_STAGE(notification, "From the CQE in host memory until software has it, by poll or interrupt");
    STORMSIM_STAGE(retransmission, "Lost to drops, timeouts and RNR delays, its own or those ahead on its QP");
};
// clang-format on

using Stage = Duration StageTimes::*;
inline constexpr u32 kStageCount = sizeof(StageTimes) / sizeof(Duration);

struct StageInfo {
    const char* name;
    const char* meaning;
};

inline constexpr std::array<StageInfo, kStageCount> kStages = [] {
    std::array<StageInfo, kStageCount> stages{};
    u32 index = 0;
    reflect::for_each_member<StageTimes>([&](const char* name, Stage, const char* meaning) {
        stages.at(index++) = {name, meaning};
    });
    return stages;
}();

/// Nanoseconds, in the order of kStages.
using StageMeans = std::array<double, kStageCount>;

/// Of the measured requests that completed.
struct Breakdown {
    u64 requests = 0;  ///< Followed all the way; the means are of these
    u64 untraced = 0;  ///< With a milestone that was missing or out of order
    StageMeans mean{};
    StageMeans tail{};  ///< Of the slowest 1%
};

}  // namespace stormsim
