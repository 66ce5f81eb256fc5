#pragma once

#include "rtl_bridge/bridge.h"
#include "testbenches/system/attachment.h"
#include "tlm/kernel/time.h"
#include "tlm/soc/soc.h"

namespace stormsim {

/// Gives each chip the RTL that a bridge has for its fixed-function blocks.
class RtlAttachment final : public Attachment {
  public:
    explicit RtlAttachment(Bridge& bridge) : bridge_(bridge) {}

    void attach(NodeId node, Soc& chip, ChipPorts& /*ports*/) override {
        chip.use_rtl(bridge_.boundaries(node, [] { return now(); }));
    }

  private:
    Bridge& bridge_;
};

}  // namespace stormsim
