#pragma once

// How a node's driver is set up and connected, in a Testbed or in a foreign platform.

#include "testbenches/host/driver.h"
#include "testbenches/system/connection_settings.h"

namespace stormsim {

PageLevels page_levels(const HostConfig& host);

/// A locally administered MAC address, and IP addresses from the ranges for documentation or, where IPv4's
/// has run out, for benchmarks.
DriverSettings driver_settings(u32 node, const SystemConfig& system, FunctionId function = {});

struct StreamEnd {
    Verbs& verbs;
    QpNumber qp;
    const StreamSetup& setup;
};

/// Opens an iWARP connection, and returns how it ended for each end. It consumes every connection event of
/// both drivers meanwhile.
std::array<ConnectionEvent, kNodes> connect_stream(const StreamEnd& initiator, const StreamEnd& acceptor,
                                                   u16 port);

}  // namespace stormsim
