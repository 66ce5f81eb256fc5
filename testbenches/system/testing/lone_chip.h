#pragma once

#include <functional>

#include "testbenches/host/host.h"
#include "tlm/soc/soc.h"

// After SystemC's own header.
#include <sysc/kernel/sc_spawn.h>

namespace stormsim {

/// Joins a chip to its host, loops its port back, and simulates until nothing is left to do. False if
/// `software` has not returned by then.
inline bool run_lone_chip(Host& host, Soc& soc, const std::function<void()>& software) {
    host.mmio.bind(soc.bar);
    soc.dma.bind(host.dma);
    soc.interrupt.bind(host.interrupt);
    soc.ethernet_out.bind(soc.ethernet_in);
    bool finished = false;
    sc_core::sc_spawn_options options;
    options.set_stack_size(Host::kStackBytes);
    sc_core::sc_spawn(
        [&] {
            software();
            finished = true;
        },
        nullptr, &options);
    sc_core::sc_start();
    return finished;
}

}  // namespace stormsim
