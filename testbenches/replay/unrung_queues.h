#pragma once

#include <map>
#include <set>

#include "models/context/messages.h"
#include "models/hsi/i40iw/bar.h"
#include "testbenches/trace/fields.h"

namespace stormsim {

/// The i40iw send queues that the host has written to since their last doorbell. It skips one when it sees
/// that the chip is still busy with the queue, which a chip with other timing may no longer be.
class UnrungQueues {
  public:
    /// Takes each message into a storm.
    void observe(const Message& input) {
        if (is<XstormCreateHostedQp>(input)) {
            const QpSettings& qp = input.body<XstormCreateHostedQp>().settings.qp;
            rings_[raw(qp.send_ring)] = {input.header.object, qp.send_ring_bytes};
        } else if (is<XstormOffload>(input)) {
            // The chip now reads the queue unasked.
            unrung_.erase({input.header.object.function, input.header.object.index});
        }
    }

    /// Takes each input as it is released.
    void reach(const Record& input) {
        if (input.personality != Personality::I40iw) {
            return;
        }
        if (const auto doorbell = doorbell_of(input); doorbell && doorbell->kind == kKindOf<SendDoorbell>) {
            unrung_.erase({doorbell->object.function, doorbell->object.index});
        } else if (const auto next = rings_.upper_bound(input.address);
                   input.channel == Channel::HostWrite && next != rings_.begin()) {
            if (const auto& [base, ring] = *std::prev(next); input.address - base < ring.bytes) {
                unrung_.emplace(ring.qp.function, ring.qp.index);
            }
        }
    }

    /// The doorbell that was skipped, if there is one for that QP; for no QP, any. It counts as rung.
    std::optional<Record> take_doorbell(std::optional<QpNumber> qp) {
        const auto found = qp ? unrung_.find({FunctionId{0}, index_of(*qp)}) : unrung_.begin();
        if (found == unrung_.end()) {
            return std::nullopt;
        }
        const auto [function, index] = unrung_.extract(found).value();
        Record doorbell{
            .channel = Channel::Mmio,
            .address = i40iw::bar::window_of(function) + i40iw::bar::registers_of(function).send_doorbell,
            .data = std::vector<u8>(i40iw::bar::kRegisterBytes)};
        i40iw::bar::QpDoorbell::qp.set(doorbell.data.data(), index);
        return doorbell;
    }

  private:
    struct Ring {
        ObjectId qp{};
        u32 bytes = 0;
    };

    std::map<u64, Ring> rings_;  ///< By address
    std::set<std::pair<FunctionId, u32>> unrung_;
};

}  // namespace stormsim
