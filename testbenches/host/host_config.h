#pragma once

#include "models/base/parameter.h"
#include "models/base/units.h"

namespace stormsim {

struct HostConfig {
    STORMSIM_RECORD(HostConfig);
    STORMSIM_PARAMETER(Bytes, page_size, 4_KiB, .min = 4_KiB, .max = 1_GiB, .power_of_two = true,
                       .meaning = "Pages of application buffers, which lie scattered in host memory",
                       .source = "x86-64 Linux without huge pages");
    STORMSIM_PARAMETER(
        u32, page_list_levels, 1, .min = 0, .max = 2,
        .meaning = "Of each region that the driver registers. With 0, buffers lie in one piece",
        .source = "irdma: 1, unless a region is contiguous or no run of entries is free");
    STORMSIM_PARAMETER(Duration, poll_latency, 100ns, .min = 0ns, .max = 10ms,
                       .meaning = "From a CQE reaching host memory to polling software acting on it",
                       .source = "assumed: one cache miss");
    STORMSIM_PARAMETER(Duration, interrupt_latency, 2us, .min = 0ns, .max = 10ms,
                       .meaning = "From an interrupt reaching the host to software acting on it",
                       .source = "assumed");
};

}  // namespace stormsim
