#pragma once

#include "models/base/ids.h"

namespace stormsim {

class Soc;
class SparseMemory;
struct ChipPorts;

/// Something that watches a chip or stands between it and the world. It must outlive the simulation.
class Attachment {
  public:
    virtual ~Attachment() = default;
    /// Called for each node during elaboration, before the ports are bound. An earlier attachment lies
    /// nearer to the chip.
    virtual void attach(NodeId node, Soc& chip, ChipPorts& ports) = 0;
    /// Called for each node that has a host.
    virtual void attach_memory(NodeId /*node*/, SparseMemory& /*memory*/) {}
};

}  // namespace stormsim
