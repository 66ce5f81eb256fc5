#pragma once

#include "models/base/parameter.h"
#include "models/base/units.h"

namespace stormsim {

enum class TimingMode : u8 { Approximate, Loose };

struct TimingConfig {
    STORMSIM_RECORD(TimingConfig);
    STORMSIM_PARAMETER(TimingMode, mode, TimingMode::Approximate, .choices = {"approximate", "loose"},
                       .meaning = "In loose timing, storms and PCIe take no time, and no rate is reported",
                       .source = "TLM-2.0's two coding styles");
    STORMSIM_PARAMETER(Duration, quantum, 10us, .min = 0ns, .max = 1ms,
                       .meaning = "In loose timing, how far the NICs may run ahead of host software",
                       .source = "assumed");

    [[nodiscard]] bool is_loose() const { return mode == TimingMode::Loose; }
    [[nodiscard]] Duration lead() const { return is_loose() ? quantum : Duration{}; }
};

}  // namespace stormsim
