#pragma once

#include <array>
#include <deque>
#include <map>
#include <set>

#include "models/context/messages.h"
#include "testbenches/trace/record.h"
#include "tlm/pcie/dma_request.h"

namespace stormsim {

/// What a Labeller must know beyond that for i40iw and nes: i40iw's queues, and which segments the host made.
class HostedLabels {
  public:
    void learn(const Message& input);
    /// False if the transfer is labelled as for any personality.
    bool label_transfer(Record& record, Traffic traffic, const ObjectId& object) const;

    /// Takes each transfer, to see the frames that the host has the chip send.
    void note_transfer(const Record& record, const ObjectId& object);
    /// Whether a frame that leaves is one of those, which it then forgets. Such a frame can wait for the link
    /// until the chip has its connection.
    bool take_host_frame(std::span<const u8> frame);

  private:
    static constexpr std::size_t kMostHostFrames = 4096;
    /// A TCP header up to its checksum, which the chip may fill in.
    using Signature = std::array<u8, 16>;

    struct EventRing {
        HostAddress base{};
        u64 bytes = 0;
        Purpose purpose{};
    };

    struct Qp {
        QpExtras extras{};
        bool repairs = false;  ///< It is some connection's exception QP
    };

    static std::optional<Signature> signature_of(std::span<const u8> start_of_frame);
    [[nodiscard]] const Qp* qp_of(const ObjectId& object) const;
    [[nodiscard]] Purpose purpose_of_function_write(u64 address) const;

    std::map<std::pair<FunctionId, u32>, Qp> qps_;
    std::set<std::pair<FunctionId, u32>> datagram_cqs_;
    std::map<std::tuple<FunctionId, EventQueueKind, u8>, EventRing> event_rings_;
    std::deque<Signature> host_frames_;
};

}  // namespace stormsim
