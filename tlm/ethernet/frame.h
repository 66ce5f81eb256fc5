#pragma once

#include <vector>

#include "models/base/units.h"
#include "models/context/records.h"
#include "tlm/probe/probes.h"

namespace stormsim {

/// A frame inside the chip, without its FCS. Frames are pooled, and keep their buffers.
struct Frame {
    std::vector<u8> bytes;
    Duration ready{};        ///< When the block that it goes to next may start on it
    Duration arrived{};      ///< When the last bit of a received one reached the port
    PathTag* tag = nullptr;  ///< Of one to be sent
    FrameHandle handle{};
    u32 payload_offset = 0;
    u32 payload_bytes = 0;
    void* owner = nullptr;
    Frame* next = nullptr;
};

}  // namespace stormsim
