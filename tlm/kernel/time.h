#pragma once

#include <systemc>

#include "models/base/units.h"

namespace stormsim {

// These rely on SystemC's default resolution of one picosecond, which the SoC checks.

inline Duration to_duration(const sc_core::sc_time& time) { return Duration(static_cast<i64>(time.value())); }
inline sc_core::sc_time to_sc_time(Duration time) { return sc_core::sc_time::from_value(time.count()); }
inline Duration now() { return to_duration(sc_core::sc_get_curr_simcontext()->time_stamp()); }

}  // namespace stormsim
