#pragma once

#include <algorithm>
#include <list>
#include <span>
#include <vector>

#include "models/context/message.h"
#include "models/wire/segment.h"

namespace stormsim {

/// The segments that Nagle's rule keeps back, oldest first. Each is whole FPDUs, and so can go at any time.
class HeldSegments {
  public:
    struct Held {
        ObjectId qp;
        Segment segment;
        std::vector<u8> payload;
    };

    [[nodiscard]] std::size_t size() const { return held_.size(); }

    [[nodiscard]] Held* find(const ObjectId& qp) {
        const auto found = std::ranges::find_if(held_, [&](const Held& held) {
            return held.qp.index == qp.index && held.qp.function == qp.function && held.qp.epoch == qp.epoch;
        });
        return found == held_.end() ? nullptr : &*found;
    }

    /// Joins the payload to the QP's segment, which takes on the newer acknowledgement, or starts one. A
    /// payload that does not follow on, because one between could not be read, is lost as well.
    Held& add(const ObjectId& qp, const Segment& segment, std::span<const u8> payload) {
        Held* held = find(qp);
        if (held == nullptr) {
            held = &held_.emplace_back(Held{qp, segment, {}});
        }
        if (distance(held->segment.tcp.sequence, segment.tcp.sequence) != held->payload.size()) {
            return *held;
        }
        const TcpSequence start = held->segment.tcp.sequence;
        held->segment = segment;
        held->segment.tcp.sequence = start;
        held->payload.insert(held->payload.end(), payload.begin(), payload.end());
        return *held;
    }

    [[nodiscard]] Held& oldest() { return held_.front(); }

    /// Makes its frame, and forgets it. With its old timestamp PAWS might drop it.
    void take(Held& held, u32 timestamp, std::vector<u8>& frame) {
        held.segment.tcp.timestamp = timestamp;
        frame = segment_frame(held.segment, held.payload);
        held_.remove_if([&](const Held& each) { return &each == &held; });
    }

  private:
    std::list<Held> held_;
};

}  // namespace stormsim
