#include "tlm/timers/timers.h"

namespace stormsim {

Timers::Timers(const sc_core::sc_module_name& name, Fabric& fabric)
    : sc_module(name),
      port_(
          fabric, {Lane::Timers}, [this](Envelope& envelope) { set(envelope); },
          [this] { report_expired(); }) {}

void Timers::set(Envelope& envelope) {
    const auto& setting = envelope.message.body<SetTimer>();
    Timer& timer = timers_[envelope.message.header.object];
    running_ -= timer.deadline ? 1 : 0;
    timer.qp = envelope.message.header.object;
    timer.serial = setting.serial;
    timer.started = now();
    timer.deadline.reset();
    if (setting.microseconds > 0) {
        ++running_;
        timer.deadline = timer.started + std::chrono::microseconds(setting.microseconds);
        look_at_deadline(timer);
    } else if (running_ == 0) {
        calendar_.clear([](Timer* stopped) { stopped->next_look.reset(); });
    }
    port_.recycle(envelope);
}

void Timers::look_at_deadline(Timer& timer) {
    if (timer.deadline && (!timer.next_look || *timer.next_look > *timer.deadline)) {
        timer.next_look = timer.deadline;
        calendar_.add(*timer.deadline, &timer);
    }
}

void Timers::look(Timer& timer) {
    const Duration time = now();
    if (timer.next_look != time) {
        return;
    }
    timer.next_look.reset();
    if (timer.deadline != time) {
        look_at_deadline(timer);
        return;
    }
    timer.deadline.reset();
    timer.expired_serial = timer.serial;
    --running_;
    ++expiries_;
    if (ActivityProbe* probe = port_.probes().activity) {
        probe->timer_expired({timer.started, time}, timer.qp);
    }
    waited_ += time - std::max(timer.started, counted_until_);
    counted_until_ = time;
    if (!timer.listed) {
        timer.listed = true;
        expired_.push(timer);
    }
    report_expired();
}

void Timers::report_expired() {
    pump_([this] {
        while (!expired_.empty() && port_.has_room(Lane::TstormTimers)) {
            Timer& timer = expired_.pop();
            timer.listed = false;
            port_.post(timer.qp, TimerExpired{timer.expired_serial});
        }
    });
}

TimersStatistics Timers::statistics() const {
    return {.waiting = share_of(waited_, now()), .expired = expiries_};
}

std::string Timers::waiting() const {
    return running_ == 0 ? "" : std::to_string(running_) + " QPs wait for an ACK or out an RNR delay";
}

}  // namespace stormsim
