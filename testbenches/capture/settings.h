#pragma once

// The settings that make the model open a connection as a recorded end did.

#include "testbenches/capture/recording.h"
#include "testbenches/host/connections.h"
#include "testbenches/system/system_config.h"

namespace stormsim::capture {

/// The link MTU that the end's MSS implies.
Bytes mtu_of(const Connection& connection, u32 end);

StreamOptions stream_options_of(const Connection& connection, u32 end, const SystemConfig& config);

MpaOffer offer_of(const Recording& recording, u32 end, const SystemConfig& config);

}  // namespace stormsim::capture
