#pragma once

#include <systemc>

#include "models/base/units.h"
#include "models/wire/tcp.h"

namespace stormsim {

// These rely on SystemC's default resolution of one picosecond, which the SoC checks.

inline Duration to_duration(const sc_core::sc_time& time) { return Duration(static_cast<i64>(time.value())); }
inline sc_core::sc_time to_sc_time(Duration time) { return sc_core::sc_time::from_value(time.count()); }

/// Reads the kernel's pointer itself, as the accessor would also create the kernel and is not inlined.
inline Duration now() {
    const sc_core::sc_simcontext* kernel = sc_core::sc_curr_simcontext;
    return kernel == nullptr ? Duration{} : to_duration(kernel->time_stamp());
}

/// The chip's clock for TCP.
inline Microseconds microseconds_now() {
    return static_cast<Microseconds>(std::chrono::floor<std::chrono::microseconds>(now()).count());
}

}  // namespace stormsim
