#include "tlm/doorbell/doorbell_target.h"

#include <utility>

#include "tlm/doorbell/doorbell_mirror.h"

namespace stormsim {
namespace {

DoorbellWrite fields_of(const BarWrite& write) {
    return {.offset = write.offset, .value = write.value, .bytes = static_cast<u8>(write.bytes)};
}

}  // namespace

DoorbellTarget::DoorbellTarget(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric)
    : sc_module(name),
      service_time_(config.doorbell.service / config.core.clock),
      fifo_(config.doorbell.fifo, config.doorbell.aggregation),
      port_(fabric, {}, {},
            [this] { alarm_.ring_at(in_the_loop_ ? now() : std::max(now(), engine_.free_at())); }),
      clock_("clock", config.core.clock, [this] { return tick(); }) {}

bool DoorbellTarget::accept(BarWrite& write) {
    using enum DoorbellFifo::Outcome;
    ++counts_.writes;
    if (in_the_loop_) {
        rtl_->send(raw(DoorbellChannel::Write), Transaction::of(fields_of(write)));
        ++receipts_due_;
        stalled_ = &write;
        clock_.wake();
        return false;
    }
    const std::optional<Doorbell> doorbell = decode_bar_write(write.offset, write.value, write.bytes);
    if (!doorbell) {
        const bool merges = qed::is_flag_doorbell(write.offset, write.value, write.bytes);
        ++(merges ? counts_.aggregated : counts_.ignored);
        mirror(write, merges ? std::optional(Merged) : std::nullopt);
        return true;
    }
    if (fifo_.size() == 0 && can_pass(*doorbell)) {
        mirror(write, Queued);
        reserve_and_pass(*doorbell);
        return true;
    }
    const DoorbellFifo::Outcome outcome = fifo_.push(*doorbell);
    counts_.aggregated += outcome == Merged ? 1 : 0;
    mirror(write, outcome);
    if (outcome != Full) {
        return true;
    }
    stalled_ = &write;
    stalled_doorbell_ = *doorbell;
    full_.set(1, now());
    return false;
}

void DoorbellTarget::mirror(const BarWrite& write, std::optional<DoorbellFifo::Outcome> pushed) {
    if (rtl_ != nullptr) {
        mirror_write(*rtl_, fields_of(write), pushed);
    }
}

/// If not, arranges for `drain` to run when that may have changed.
bool DoorbellTarget::can_pass(const Doorbell& doorbell) {
    if (engine_.free_at() > now()) {
        alarm_.ring_at(engine_.free_at());
        return false;
    }
    return port_.has_room(lane_of(doorbell.kind));
}

void DoorbellTarget::reserve_and_pass(const Doorbell& doorbell) {
    if (rtl_ != nullptr) {
        mirror_pass(*rtl_, doorbell, stalled_ != nullptr);
    }
    port_.reserve(lane_of(doorbell.kind));
    pass(doorbell);
}

void DoorbellTarget::pass(const Doorbell& doorbell) {
    const Duration end = engine_.occupy(now(), service_time_);
    Envelope& envelope = port_.take();
    doorbell.write_to(envelope.message);
    if (ActivityProbe* probe = port_.probes().activity) {
        probe->doorbell_passed({end - service_time_, end}, envelope.message.header);
    }
    port_.send(envelope);
}

void DoorbellTarget::drain() {
    while (fifo_.size() > 0 && can_pass(fifo_.front())) {
        reserve_and_pass(fifo_.pop());
        if (stalled_ != nullptr) {
            fifo_.push(stalled_doorbell_);
            full_.set(0, now());
            from_pcie.respond(*std::exchange(stalled_, nullptr));
        }
    }
}

DoorbellStatistics DoorbellTarget::statistics() const {
    DoorbellStatistics result = counts_;
    result.utilization = engine_.share(now());
    result.full = full_.share(now());
    return result;
}

std::string DoorbellTarget::waiting() const {
    const i64 count = in_the_loop_ ? held_by_rtl_ : static_cast<i64>(fifo_.size());
    if (count <= 0) {
        return "";
    }
    return std::to_string(count) + " doorbells wait for room in " +
           name_of(lane_of(in_the_loop_ ? offered_ : fifo_.front().kind));
}

}  // namespace stormsim
