#include "testbenches/host/i40iw/completions.h"

#include "models/hsi/i40iw/bar.h"
#include "testbenches/host/driver_core.h"
#include "testbenches/host/i40iw/shared_queue.h"

namespace stormsim::i40iw {

u32 cq_ring_entries(u32 completions) {
    constexpr u32 kSmallestCqRing = 4;  // libirdma's
    require(completions < kMostCqRingEntries, "a CQ of i40iw holds at most 262142 entries");
    return std::max(completions + 1, kSmallestCqRing);
}

Completion completion_in(const u8* cqe) {
    Completion completion{.qp = qp_number(Cqe::qp.get(cqe))};
    if (Cqe::error.get(cqe) == 0) {
        completion.bytes = Cqe::length.get(cqe);
        if (Cqe::invalidated.get(cqe) != 0) {
            completion.invalidated = Key{Cqe::invalidated_key.get(cqe)};
        }
        return completion;
    }
    const u32 minor_error = Cqe::minor_error.get(cqe);
    completion.vendor_code = static_cast<u8>(minor_error);
    completion.status = Status::General;
    if (Cqe::major_error.get(cqe) == kFlushMajorError) {
        completion.cause = static_cast<Cause>(minor_error >> 8U);
        if (completion.cause != Cause::None) {
            completion.status = status_of(completion.cause);
        } else if (minor_error < std::size(kFlushStatuses)) {
            completion.status = kFlushStatuses[minor_error];
        }
    }
    return completion;
}

CqeRing::CqeRing(const QueueHost& shared, CqNumber number, HostAddress ring, u32 entries, HostAddress shadow)
    : shared_(shared), number_(number), ring_(ring), entries_(entries), shadow_address_(shadow) {
    shared.host.memory.store_zeros(shadow, kShadowBytes);
}

const u8* CqeRing::front() {
    while (true) {
        const u8* const cqe = shared_.host.memory.view(current()).data();
        if ((Cqe::valid.get(cqe) != 0) == polarity_) {
            return cqe;
        }
        if (successors_.empty()) {
            return nullptr;
        }
        const Successor next = take_first(successors_);
        ring_ = next.ring;
        entries_ = next.entries;
        slot_ = 0;
        polarity_ = true;
        CqShadow::consumer.set(shadow_, 0);
        store_shadow(0);
        CqShadow::select.set(shadow_, CqShadow::select.get(shadow_) + 1);
        store_shadow(CqShadow::kArmingOffset);
        if (next.drained) {
            next.drained();
        }
    }
}

void CqeRing::pop() {
    if (++slot_ == entries_) {
        slot_ = 0;
        polarity_ = !polarity_;
    }
    CqShadow::consumer.set(shadow_, slot_);
    store_shadow(0);
}

void CqeRing::rewrite_code(u32 code) {
    alignas(8) u8 cqe[Cqe::kBytes] = {};
    shared_.host.memory.load(current(), cqe);
    Cqe::code.set(cqe, code);
    shared_.host.memory.store(current(), cqe);
}

void CqeRing::arm(bool solicited_only) {
    CqShadow::arm_sequence.set(shadow_, CqShadow::arm_sequence.get(shadow_) + 1);
    CqShadow::arm_solicited.set(shadow_, 1);
    CqShadow::arm_any.set(shadow_, !solicited_only);
    store_shadow(CqShadow::kArmingOffset);
    alignas(4) u8 doorbell[bar::kRegisterBytes] = {};
    bar::CqDoorbell::cq.set(doorbell, raw(number_));
    shared_.host.platform.write_bar(shared_.user_page + bar::kUserCqArm, doorbell);
}

void CqeRing::resize(HostAddress ring, u32 entries, std::function<void()> drained) {
    successors_.push_back({ring, entries, std::move(drained)});
}

void CqeRing::store_shadow(u32 offset) {
    shared_.host.memory.store(shadow_address_ + offset, {shadow_ + offset, sizeof(u64)});
}

u32 I40iwCq::poll(std::span<Completion> completions) {
    u32 filled = 0;
    while (filled < completions.size()) {
        const u8* const cqe = entries_.front();
        if (cqe == nullptr) {
            break;
        }
        auto* const queues =
            static_cast<I40iwWorkQueues*>(host_.directory.queues_of(Cqe::qp_handle.get(cqe)));
        I40iwWorkQueues::Reaped reaped;
        if (Cqe::shared.get(cqe) != 0) {
            reaped.completion = reap_shared(cqe, queues != nullptr);
        } else if (queues != nullptr) {
            reaped = queues->reap(cqe);
        }
        if (reaped.completion) {
            completions[filled++] = *reaped.completion;
        }
        reaped.was_last ? entries_.pop() : entries_.rewrite_code(flush_code(Cause::None));
    }
    return filled;
}

// The CQE of a destroyed QP may outlive the SRQ too.
std::optional<Completion> I40iwCq::reap_shared(const u8* cqe, bool qp_lives) const {
    const u32 context = Cqe::shared_context.get(cqe);
    auto* const queue =
        static_cast<I40iwSharedQueue*>(host_.directory.shared_queue(I40iwSharedQueue::number_in(context)));
    const std::optional<u64> id = queue != nullptr ? queue->retire(context) : std::nullopt;
    if (!qp_lives) {
        return std::nullopt;
    }
    require(id.has_value(), "the chip completed a shared receive that was not posted");
    Completion completion = completion_in(cqe);
    completion.id = id.value_or(0);
    completion.kind = CompletionKind::Receive;
    return completion;
}

// The chip sees only the latest arming, and none at all if four have gone by. So a weaker one, or a third
// that adds nothing, waits for the event.
void I40iwCq::arm(bool solicited_only) {
    const bool widens = !solicited_only && !armed_for_any_;
    if (armings_ == 0 || widens || (armings_ == 1 && !solicited_only)) {
        ++armings_;
        armed_for_any_ = !solicited_only;
        entries_.arm(solicited_only);
    } else {
        deferred_ = deferred_.value_or(true) && solicited_only;
    }
}

void I40iwCq::acknowledge_event() {
    armings_ = 0;
    armed_for_any_ = false;
    if (const std::optional<bool> solicited_only = std::exchange(deferred_, std::nullopt)) {
        arm(*solicited_only);
    }
}

}  // namespace stormsim::i40iw
