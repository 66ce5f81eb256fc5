#include "rtl_bridge/storm_rtl.h"

#include <Vstorm.h>
#include <Vstorm_traced.h>

#include "rtl_bridge/verilated_storm.h"

namespace stormsim {

std::unique_ptr<StormRtl> make_bundled_storm(const RtlSetup& setup) {
    // A model that can be traced keeps every signal, which slows it even while it writes no waves.
    if (setup.waves) {
        return std::make_unique<VerilatedStorm<Vstorm_traced>>(setup);
    }
    return std::make_unique<VerilatedStorm<Vstorm>>(setup);
}

}  // namespace stormsim
