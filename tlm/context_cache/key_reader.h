#pragma once

#include "models/cache/key_pins.h"
#include "tlm/context_cache/context_request.h"
#include "tlm/fabric/fabric.h"
#include "tlm/kernel/alarm.h"

namespace stormsim {

/// Answers the storms' requests about keys: snapshots from the context cache, and the end of a generation.
class KeyReader : public sc_core::sc_module {
  public:
    Initiator<ContextRequest> cache{"cache", [this](ContextRequest& request) { locked(request); }};

    KeyReader(const sc_core::sc_module_name& name, Duration latency, Fabric& fabric, KeyPins& pins);

  private:
    void receive(Envelope& envelope);
    void locked(ContextRequest& request);

    Duration latency_;
    KeyPins& pins_;
    Pool<ContextRequest> requests_;
    Calendar<Envelope*> replies_{"replies", [this](Envelope* envelope) { port_.send(*envelope); }};
    FabricPort port_;
};

}  // namespace stormsim
