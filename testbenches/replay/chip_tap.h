#pragma once

#include <functional>
#include <memory>

#include "testbenches/system/attachment.h"
#include "testbenches/trace/record.h"
#include "tlm/storm/storm_core.h"

namespace stormsim {

/// Turns what chips do into records, and changes nothing. A frame's record may come before its time.
class ChipTap final : public Attachment {
  public:
    using Sink = std::function<void(Record&&)>;
    using InputSink = std::function<void(const Message&)>;

    /// `on_input` hears of every activation, whatever the channels.
    ChipTap(Channels channels, Sink sink, InputSink on_input = {});
    ~ChipTap() override;

    /// The chips' cores must come from this, since their activations also say whose each transfer is.
    StormCoreFactory watching(StormCoreFactory make_core);
    void attach(NodeId node, Soc& chip, ChipPorts& ports) override;
    void attach_memory(NodeId node, SparseMemory& memory) override;

  private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace stormsim
