#include "tlm/timers/timers.h"

namespace stormsim {

Timers::Timers(const sc_core::sc_module_name& name, Fabric& fabric)
    : sc_module(name),
      port_(
          fabric, {Lane::Timers}, [this](Envelope& envelope) { set(envelope); },
          [this] { report_expired(); }) {}

void Timers::set(Envelope& envelope) {
    const Message& message = envelope.message;
    const auto& stream = message.body<SetStreamTimer>();
    const bool is_stream = is<SetStreamTimer>(message);
    const SetTimer setting =
        is_stream ? SetTimer{stream.microseconds, stream.serial} : message.body<SetTimer>();
    const StreamTimer use = is_stream ? stream.timer : StreamTimer::Retransmit;
    const u64 retransmits = use == StreamTimer::Retransmit ? 1 : 0;
    Timer& timer = timers_.at(raw(use))[message.header.object];
    running_ -= timer.deadline ? 1 : 0;
    retransmitting_ -= timer.deadline ? retransmits : 0;
    timer.qp = message.header.object;
    timer.use = use;
    timer.serial = setting.serial;
    timer.started = now();
    timer.deadline.reset();
    if (setting.microseconds > 0) {
        ++running_;
        retransmitting_ += retransmits;
        timer.deadline = timer.started + std::chrono::microseconds(setting.microseconds);
        look_at_deadline(timer);
    }
    forget_if_idle();
    port_.recycle(envelope);
}

/// Looks at timers that have been stopped must not keep the simulation going.
void Timers::forget_if_idle() {
    if (running_ == 0) {
        calendar_.clear([](Timer* stopped) { stopped->next_look.reset(); });
    }
}

void Timers::look_at_deadline(Timer& timer) {
    if (timer.deadline && (!timer.next_look || *timer.next_look > *timer.deadline)) {
        timer.next_look = timer.deadline;
        calendar_.add(*timer.deadline, &timer);
    }
}

void Timers::look(Timer& timer) {
    const Duration time = now();
    if (!timer.next_look || *timer.next_look > time) {
        return;
    }
    timer.next_look.reset();
    if (!timer.deadline || *timer.deadline > time) {
        look_at_deadline(timer);
        return;
    }
    timer.deadline.reset();
    timer.expired_serial = timer.serial;
    --running_;
    forget_if_idle();
    if (timer.use == StreamTimer::Retransmit) {
        --retransmitting_;
        ++expiries_;
        if (ActivityProbe* probe = port_.probes().activity) {
            probe->timer_expired({timer.started, time}, timer.qp);
        }
        waited_ += time - std::max(timer.started, counted_until_);
        counted_until_ = time;
    }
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
            if (timer.qp.type == ObjectType::IwarpQp) {
                port_.post(timer.qp, StreamTimerExpired{microseconds_now(),
                                                        static_cast<u16>(timer.expired_serial), timer.use});
            } else {
                port_.post(timer.qp, TimerExpired{timer.expired_serial});
            }
        }
    });
}

TimersStatistics Timers::statistics() const {
    return {.waiting = share_of(waited_, now()), .expired = expiries_};
}

std::string Timers::waiting() const {
    return retransmitting_ == 0
               ? ""
               : std::to_string(retransmitting_) + " QPs wait for an ACK or out an RNR delay";
}

}  // namespace stormsim
