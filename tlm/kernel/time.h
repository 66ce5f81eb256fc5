#pragma once

#include <algorithm>
#include <systemc>

#include "models/base/units.h"
#include "models/wire/tcp.h"

namespace stormsim {

// These rely on SystemC's default resolution of one picosecond, which the SoC checks.

inline Duration to_duration(const sc_core::sc_time& time) { return Duration(static_cast<i64>(time.value())); }
inline sc_core::sc_time to_sc_time(Duration time) { return sc_core::sc_time::from_value(time.count()); }

/// Reads the kernel's pointer itself, as the accessor would also create the kernel and is not inlined.
inline Duration kernel_time() {
    const sc_core::sc_simcontext* kernel = sc_core::sc_curr_simcontext;
    return kernel == nullptr ? Duration{} : to_duration(kernel->time_stamp());
}

/// When the latest alarm rang. Only the Timetable sets it.
inline Duration latest_alarm_time{};

/// The model's time, which leads the kernel's while the Timetable runs ahead. So no module of ours passes a
/// span of time to SystemC: it uses the functions below, and Timetable::notify_at.
inline Duration now() { return std::max(kernel_time(), latest_alarm_time); }

/// What a socket's timing annotation is for an instant, and the reverse. Nothing takes effect in the past.
inline sc_core::sc_time annotation_of(Duration time) { return to_sc_time(time - kernel_time()); }
inline Duration time_of(const sc_core::sc_time& delay) {
    return std::max(kernel_time() + to_duration(delay), latest_alarm_time);
}

inline void wait_until(Duration time) { sc_core::wait(annotation_of(time)); }

/// The chip's clock for TCP.
inline Microseconds microseconds_now() {
    return static_cast<Microseconds>(std::chrono::floor<std::chrono::microseconds>(now()).count());
}

}  // namespace stormsim
