#include "tlm/doorbell/doorbell_target.h"

#include <utility>

namespace stormsim {

DoorbellTarget::DoorbellTarget(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric)
    : sc_module(name),
      service_time_(config.doorbell.service / config.core.clock),
      fifo_(config.doorbell.fifo, config.doorbell.aggregation),
      port_(fabric, {}, {}, [this] { alarm_.ring_at(std::max(now(), engine_.free_at())); }) {}

bool DoorbellTarget::accept(BarWrite& write) {
    ++counts_.writes;
    const std::optional<Doorbell> doorbell = qed::decode_bar_write(write.offset, write.value, write.bytes);
    if (!doorbell) {
        ++counts_.ignored;
        return true;
    }
    if (fifo_.size() == 0 && can_pass(*doorbell)) {
        pass(*doorbell);
        return true;
    }
    if (enqueue(*doorbell)) {
        return true;
    }
    stalled_ = &write;
    stalled_doorbell_ = *doorbell;
    full_.set(1, now());
    return false;
}

bool DoorbellTarget::enqueue(const Doorbell& doorbell) {
    const DoorbellFifo::Outcome outcome = fifo_.push(doorbell);
    counts_.aggregated += outcome == DoorbellFifo::Outcome::Merged ? 1 : 0;
    return outcome != DoorbellFifo::Outcome::Full;
}

/// If not, arranges for `drain` to run when that may have changed.
bool DoorbellTarget::can_pass(const Doorbell& doorbell) {
    if (engine_.free_at() > now()) {
        alarm_.ring_at(engine_.free_at());
        return false;
    }
    return port_.has_room(lane_of(doorbell.kind));
}

void DoorbellTarget::pass(const Doorbell& doorbell) {
    const Duration end = engine_.occupy(now(), service_time_);
    Envelope& envelope = port_.take();
    doorbell.write_to(envelope.message);
    if (ActivityProbe* probe = port_.probes().activity) {
        probe->doorbell_passed({end - service_time_, end}, envelope.message.header);
    }
    port_.reserve(envelope.lane());
    port_.send(envelope);
}

void DoorbellTarget::drain() {
    while (fifo_.size() > 0 && can_pass(fifo_.front())) {
        pass(fifo_.pop());
        if (stalled_ != nullptr) {
            enqueue(stalled_doorbell_);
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
    if (fifo_.size() == 0) {
        return "";
    }
    return std::to_string(fifo_.size()) + " doorbells wait for room in " +
           name_of(lane_of(fifo_.front().kind));
}

}  // namespace stormsim
