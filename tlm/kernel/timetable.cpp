#include "tlm/kernel/timetable.h"

#include <sysc/kernel/sc_spawn.h>

#include <stdexcept>
#include <utility>

namespace stormsim {
namespace {

constexpr int kLooseStackBytes = 1 << 22;

}  // namespace

Timetable& Timetable::get() {
    static Timetable& timetable = *new Timetable;  // Alarms may outlive any owner
    return timetable;
}

Timetable::Timetable() {
    sc_core::sc_spawn_options options;
    options.spawn_method();
    options.dont_initialize();
    options.set_sensitivity(&event_);
    sc_core::sc_spawn(
        [this] {
            if (!timing_ || !timing_->is_loose()) {
                ring_due();
            }
        },
        "timetable", &options);
}

void Timetable::use(const TimingConfig& timing) {
    if (timing_) {
        if (timing_->mode != timing.mode || timing_->lead() != timing.lead()) {
            throw std::invalid_argument(
                "all NICs of a simulation need the same timing.mode and timing.quantum");
        }
        return;
    }
    timing_ = timing;
    if (timing.is_loose()) {
        sc_core::sc_spawn_options options;
        options.set_stack_size(kLooseStackBytes);
        options.dont_initialize();
        options.set_sensitivity(&event_);
        sc_core::sc_spawn(
            [this] {
                for (;; sc_core::wait()) {
                    ring_due();
                }
            },
            "loose_timetable", &options);
    }
}

void Timetable::pause() {
    last_ = quantum_end_ = end_ = {};
    sc_core::sc_pause();
}

void Timetable::notify_at(sc_core::sc_event& event, Duration time) {
    event.notify(annotation_of(time));
    last_ = std::min(last_, std::max(time - Duration(1), quantum_end_));
}

std::size_t Timetable::add(std::function<void()> callback) {
    callbacks_.push_back(std::move(callback));
    return due_.add();
}

void Timetable::cancel(std::size_t alarm) {
    if (std::exchange(due_.time_of(alarm), Tournament::kNever) != Tournament::kNever) {
        due_.replay(alarm);
        if (ringing_ == kNone) {
            event_.cancel();
            await_earliest();
        }
    }
}

void Timetable::reorder(std::size_t alarm) {
    due_.replay(alarm);
    if (ringing_ == kNone && due_.earliest().number == alarm) {
        await_earliest();
    }
}

void Timetable::await_earliest() {
    if (const Duration next = due_.earliest().time; next != Tournament::kNever) {
        event_.notify(annotation_of(std::max(next, kernel_time())));
    }
}

void Timetable::ring_due() {
    const Duration start = latest_alarm_time = now();
    last_ = quantum_end_ = start + (timing_ ? timing_->lead() : Duration{});
    if (end_ > start) {
        const u64 idle = sc_core::sc_time_to_pending_activity().value();
        const u64 room = std::min<u64>(idle, (end_ - kernel_time()).count());
        last_ = std::max(last_, kernel_time() + Duration(static_cast<i64>(room) - 1));
    }
    try {
        for (auto next = due_.earliest(); next.time <= std::max(last_, latest_alarm_time);
             next = due_.earliest()) {
            latest_alarm_time = std::max(latest_alarm_time, next.time);
            due_.advance_to(next.time);
            ringing_ = next.number;
            due_.time_of(next.number) = Tournament::kNever;
            callbacks_[next.number]();
            due_.replay(next.number);
            ++rung_;
        }
    } catch (const std::exception&) {
        failure_ = std::current_exception();
        throw;
    }
    ringing_ = kNone;
    await_earliest();
}

}  // namespace stormsim
