#include "models/hsi/everest/bar.h"
#include "models/hsi/everest/causes.h"
#include "testbenches/host/everest/queues.h"

namespace stormsim::everest {

Cause cause_of(Code code, QueueType queue, bool changes_key) {
    Cause cause = Cause::QpCatastrophic;
    int best = -1;
    for (const Verdict& each : kVerdicts) {
        const bool of_a_key = status_of(each.cause) == Status::MemoryManagement;
        const int fit = (each.queue == queue ? 2 : 0) + (of_a_key == changes_key ? 1 : 0);
        if (each.code == code && fit > best) {
            cause = each.cause;
            best = fit;
        }
    }
    return cause;
}

EverestQueues::Reaped EverestQueues::reap(const u8* cqe) {
    const QueueType queue{Cqe::queue.get(cqe)};
    HostRing::Posted request{.id = Cqe::shared_id.get(cqe), .kind = CompletionKind::Receive};
    u32 left = 1;
    if (queue != QueueType::Shared) {
        HostRing& ring = queue == QueueType::Send ? send_ : receive_;
        left = ring.distance_to(Cqe::consumer.get(cqe));
        if (left > ring.outstanding()) {
            throw VerbsError("the chip completed a request that was not posted");
        }
        if (left == 0) {
            return {};
        }
        request = ring.pop();
    }

    Code code{Cqe::status.get(cqe)};
    code = left == 1 || code == Code::NoEvent ? code : kStatusOk;
    Completion done{
        .id = request.id, .qp = qp_number(index_), .kind = request.kind, .vendor_code = raw(code)};
    if (code == Code::NoEvent) {
        done.status = Status::Flushed;
    } else if (code != kStatusOk) {
        done.cause = cause_of(code, queue == QueueType::Send ? queue : QueueType::Receive,
                              request.kind > CompletionKind::Receive);
        done.status = status_of(done.cause);
    } else if (!request.signalled) {
        return {.was_last = left == 1};
    } else {
        done.bytes = queue == QueueType::Send ? request.bytes : Cqe::length.get(cqe);
        if (Cqe::invalidated.get(cqe) != 0) {
            done.invalidated = Key{Cqe::key.get(cqe)};
        }
    }
    return {done, left == 1};
}

u32 EverestCq::poll(std::span<Completion> completions) {
    const u64 first = consumed_;
    u32 filled = 0;
    while (filled < completions.size()) {
        const u8* const cqe = host_.memory.view(ring_ + consumed_ % entries_ * Cqe::kBytes).data();
        if (Cqe::toggle.get(cqe) == consumed_ / entries_ % 2) {
            break;
        }
        auto* const queues = static_cast<EverestQueues*>(host_.directory.queues_of(Cqe::qp_handle.get(cqe)));
        const EverestQueues::Reaped reaped = queues != nullptr ? queues->reap(cqe) : EverestQueues::Reaped{};
        if (reaped.completion) {
            completions[filled++] = *reaped.completion;
        }
        if (Cqe::queue.get(cqe) == raw(QueueType::Shared)) {
            host_.directory.reaped(SrqNumber{Cqe::srq.get(cqe)});
        }
        consumed_ += reaped.was_last ? 1 : 0;
    }
    if (consumed_ != first) {
        ring_doorbell(false, false);
    }
    return filled;
}

void EverestCq::ring_doorbell(bool arm_any, bool arm_solicited) const {
    alignas(8) u8 doorbell[CqDoorbell::kBytes] = {};
    CqDoorbell::connection_type.set(doorbell, kRdmaConnectionType);
    CqDoorbell::arm_any.set(doorbell, arm_any);
    CqDoorbell::arm_solicited.set(doorbell, arm_solicited);
    CqDoorbell::consumer.set(doorbell, consumed_);
    host_.platform.write_bar(bar::kCqDoorbells + raw(number_) * bar::kStride, doorbell);
}

}  // namespace stormsim::everest
