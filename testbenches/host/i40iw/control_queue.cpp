#include "testbenches/host/i40iw/control_queue.h"

#include <fmt/core.h>

#include <bit>
#include <memory>

#include "models/hsi/i40iw/rings.h"

namespace stormsim::i40iw {

void require_success(const ControlWqe& wqe, ControlResult result) {
    if (!result.ok()) {
        throw VerbsError(fmt::format("the chip refused the control command {:#x} with the minor error {}",
                                     cqp::Command::opcode.get(wqe.bytes), raw(result.error)));
    }
}

ControlQueue::ControlQueue(Platform& platform, DriverMemory& memory, const Settings& settings)
    : platform_(platform),
      memory_(memory),
      registers_(bar::registers_of(platform.function())),
      entries_(settings.entries),
      ring_(memory.map(u64{entries_} * cqp::Command::kBytes)),
      context_(memory.map(cqp::HostContext::kBytes)) {
    using cqp::HostContext;
    alignas(8) u8 context[HostContext::kBytes] = {};
    HostContext::size_code.set(context, std::countr_zero(entries_) - 1);
    HostContext::version.set(context, cqp::kStructureVersion);
    HostContext::ring.set(context, raw(ring_));
    HostContext::profile.set(context, raw(settings.profile));
    HostContext::enabled_vfs.set(context, settings.virtual_functions);
    HostContext::cookie.set(context, raw(context_));
    cqp::write_defaults(settings.defaults, context);
    memory_.store(context_, context);
}

bool ControlQueue::open() {
    platform_.write_word(registers_.control_context_high, static_cast<u32>(raw(context_) >> 32U));
    platform_.write_word(registers_.control_context_low, static_cast<u32>(raw(context_)));
    u32 status = 0;
    poll([&] { return (status = platform_.read_bar(registers_.control_status)) != 0; });
    return (status & cqp::kRegisterError) == 0;
}

// Linux gives up after 1,000 tries. These grow longer, for a chip that is configured to be very slow.
void ControlQueue::poll(const std::function<bool()>& is_done) {
    constexpr u32 kTries = 1000;
    constexpr u32 kTriesPerDoubling = 64;
    for (u32 tries = 0; !is_done(); ++tries) {
        if (tries == kTries) {
            throw VerbsError("the control queue does not answer");
        }
        const Duration until = platform_.now() + 10us * (1U << (tries / kTriesPerDoubling));
        while (platform_.now() < until) {
            platform_.suspend(until);
        }
    }
}

void ControlQueue::enqueue(const ControlWqe& wqe, Done done) { pending_.push_back({wqe, std::move(done)}); }

void ControlQueue::after_all(std::function<void()> then) {
    if (pending_.empty()) {
        then();
    } else {
        pending_.back().followers.push_back(std::move(then));
    }
}

void ControlQueue::flush() {
    // The registers hold the result of one command only.
    const u64 end = ended_ + lesser<u64>(pending_.size(), reap_ ? entries_ - 1 : 1);
    if (posted_ == end) {
        return;
    }
    for (; posted_ < end; ++posted_) {
        ControlWqe& wqe = pending_[posted_ - ended_].wqe;
        wqe.with(cqp::Command::valid, posted_ / entries_ % 2 == 0);
        memory_.store(ring_ + posted_ % entries_ * cqp::Command::kBytes, wqe.bytes);
    }
    platform_.write_word(registers_.control_head, static_cast<u32>(posted_ % entries_));
}

void ControlQueue::take(const u8* cqe) {
    if (ended_ == posted_ || Cqe::wqe_index.get(cqe) != ended_ % entries_) {
        throw VerbsError(fmt::format("the chip ended control command {}, which was not the oldest",
                                     Cqe::wqe_index.get(cqe)));
    }
    finish({cqp::Error{Cqe::minor_error.get(cqe)}, Cqe::return_value.get(cqe)});
}

void ControlQueue::read_tail() {
    const u32 tail = platform_.read_bar(registers_.control_tail);
    if (ended_ < posted_ && (tail & ~cqp::kRegisterError) == posted_ % entries_) {
        const bool failed = (tail & cqp::kRegisterError) != 0;
        finish({cqp::Error{static_cast<u16>(failed ? platform_.read_bar(registers_.control_errors) : 0)}});
    }
}

void ControlQueue::finish(ControlResult result) {
    const Pending oldest = std::move(pending_.front());
    pending_.pop_front();
    ++ended_;
    if (oldest.done) {
        oldest.done(result);
    }
    for (const auto& follower : oldest.followers) {
        follower();
    }
    platform_.wake(platform_.now());
}

void ControlQueue::settle() {
    for (const u64 end = ended_ + pending_.size(); ended_ < end;) {
        flush();
        if (polls_) {
            poll([this, before = ended_] {
                reap_ ? reap_() : read_tail();
                return ended_ != before;
            });
        } else if (ended_ < end) {
            platform_.suspend(kForever);
        }
    }
}

ControlResult ControlQueue::execute(const ControlWqe& wqe) {
    const auto answer = std::make_shared<ControlResult>();
    enqueue(wqe, [answer](ControlResult result) { *answer = result; });
    settle();
    return *answer;
}

u32 ControlQueue::require(const ControlWqe& wqe) {
    const ControlResult result = execute(wqe);
    require_success(wqe, result);
    return result.value;
}

}  // namespace stormsim::i40iw
