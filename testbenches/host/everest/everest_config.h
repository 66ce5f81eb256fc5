#pragma once

#include "models/base/parameter.h"
#include "models/base/units.h"
#include "models/hsi/everest/slow_path.h"

namespace stormsim {

/// What the driver of the Everest personality gives its chip.
struct EverestConfig {
    STORMSIM_RECORD(EverestConfig);
    STORMSIM_PARAMETER(
        everest::Forwarding, forwarding, everest::Forwarding::Rdma, .choices = {"l2", "rdma"},
        .meaning = "Everest's passive open: by the host from forwarded frames, or by SYN cookie",
        .source = "assumed");
    STORMSIM_PARAMETER(u32, connections, kMostQps, .min = 1, .max = kMostQps,
                       .meaning = "QPs that Everest takes", .source = "assumed: as many as the chip has");
    STORMSIM_PARAMETER(u32, event_pages, 256, .min = 1, .max = 4096, .power_of_two = true,
                       .meaning = "Pages of Everest's event queue, each with room for 63 events",
                       .source = "assumed");
    STORMSIM_PARAMETER(Duration, seed_lifetime, 60s, .min = 1us, .max = 3600s,
                       .meaning = "Age at which Everest's driver replaces the seed of SYN cookies",
                       .source = "assumed");
};

}  // namespace stormsim
