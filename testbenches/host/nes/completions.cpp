#include <algorithm>
#include <utility>

#include "models/hsi/nes/bar.h"
#include "testbenches/host/nes/queues.h"

namespace stormsim::nes {
namespace {

Status status_in(const u8* cqe) {
    if (Cqe::major.get(cqe) != kVerbsStatus) {
        return Cqe::major.get(cqe) == 0 && Cqe::minor.get(cqe) == 0 ? Status::Success : Status::Flushed;
    }
    const auto* const known = std::ranges::find(kVerbsStatuses, Cqe::minor.get(cqe));
    return known != std::end(kVerbsStatuses) ? static_cast<Status>(known - kVerbsStatuses) : Status::General;
}

}  // namespace

NesQueues::Reaped NesQueues::reap(const u8* cqe) {
    const bool sends = Cqe::send_queue.get(cqe) != 0;
    Queue& queue = sends ? send_ : receive_;
    const u32 left = queue.ring.distance_to(static_cast<u16>(Cqe::index.get(cqe) + 1)) % queue.entries;
    if (left == 0 || left > queue.ring.outstanding()) {
        throw VerbsError("the chip completed a request that was not posted");
    }
    const HostRing::Posted request = queue.ring.pop();
    // Of the requests before the one that it names, a CQE tells only whether they were flushed.
    const Status named = status_in(cqe);
    const Status status = left == 1 || named == Status::Flushed ? named : Status::Success;
    if ((sends && std::exchange(holds_first_, false)) || (status == Status::Success && !request.signalled)) {
        return {.was_last = left == 1};
    }
    Completion done{.id = request.id, .qp = qp_number(index_), .status = status, .kind = request.kind};
    if (status != Status::Success) {
        done.vendor_code = static_cast<u8>(Cqe::minor.get(cqe));
    } else {
        done.bytes = sends ? request.bytes : Cqe::length.get(cqe);
        if (Cqe::invalidated.get(cqe) != 0) {
            done.invalidated = Key{Cqe::key.get(cqe)};
        }
    }
    return {done, left == 1};
}

u32 NesCq::poll(std::span<Completion> completions) {
    u32 filled = 0;
    u32 consumed = 0;
    while (filled < completions.size()) {
        const HostAddress address = ring_ + u64{head_} * Cqe::kBytes;
        const u8* const cqe = host_.memory.view(address).data();
        if (Cqe::valid.get(cqe) == 0) {
            break;
        }
        auto* const queues = static_cast<NesQueues*>(host_.directory.queues_of(Cqe::owner.get(cqe)));
        const NesQueues::Reaped reaped = queues != nullptr ? queues->reap(cqe) : NesQueues::Reaped{};
        if (reaped.completion) {
            completions[filled++] = *reaped.completion;
        }
        if (reaped.was_last) {
            constexpr u8 kCleared[4] = {};
            host_.memory.store(address + Cqe::kFlagsOffset, kCleared);
            head_ = (head_ + 1) % entries_;
            ++consumed;
        }
    }
    // libnes returns at most this many at a time.
    constexpr u32 kMostReturned = 255;
    for (; consumed > 0; consumed -= lesser(consumed, kMostReturned)) {
        ring_doorbell(lesser(consumed, kMostReturned), false, false);
    }
    return filled;
}

void NesCq::ring_doorbell(u32 count, bool arm_any, bool arm_solicited) const {
    using bar::CqDoorbell;
    alignas(4) u8 doorbell[CqDoorbell::kBytes] = {};
    CqDoorbell::cq.set(doorbell, raw(number_));
    CqDoorbell::count.set(doorbell, count);
    CqDoorbell::arm_any.set(doorbell, arm_any);
    CqDoorbell::arm_solicited.set(doorbell, arm_solicited);
    host_.platform.write_bar(bar::kCqDoorbell, doorbell);
}

}  // namespace stormsim::nes
