#pragma once

// A storm or a hard-wired handler in RTL, seen one activation at a time.

#include "rtl_bridge/microcode_image.h"
#include "rtl_bridge/reset_plan.h"
#include "rtl_bridge/rtl_instance.h"

namespace stormsim {

struct RtlInput {
    Duration time{};
    NodeId node{};
    StormId storm{};
    const Message& message;
    std::span<const u8> section;
};

struct RtlOutput {
    Cycles cycles;
    /// Why the activation did not finish. If there is a reason, `section` and `outbox` mean nothing.
    std::string failure;
    bool hung = false;
    bool declined = false;  ///< By a handler, which leaves it to the microcode
    bool was_reset = false;
    Cycles start, end;  ///< Among the instance's cycles
    u32 rows_written = 0;
    alignas(8) u8 section[kMostSectionBytes];
    Outbox outbox;
};

class StormRtl {
  public:
    /// A handler has no use for the image.
    StormRtl(RtlInstance& rtl, MicrocodeImage image);

    /// Resets the storm, and gives it another image.
    void load(MicrocodeImage image);
    /// After a failure the RTL is reset, and can run the next activation.
    void run(const RtlInput& input, RtlOutput& output);

    [[nodiscard]] const MicrocodeImage& image() const { return image_; }
    [[nodiscard]] RtlInstance& instance() const { return rtl_; }

  private:
    /// Gives up `most_cycles` after the first beat.
    void attempt(const RtlInput& input, RtlOutput& output, u64 most_cycles);
    void take(ChannelNumber channel, const Transaction& transaction);
    void take_message(std::span<const u8> beats);
    void check_ending();

    RtlInstance& rtl_;
    MicrocodeImage image_;
    ResetPlan resets_;
    const RtlInstance::Receiver take_ = [this](ChannelNumber channel, const Transaction& each) {
        take(channel, each);
    };
    RtlOutput* output_ = nullptr;
    std::size_t section_bytes_ = 0;
    u64 last_length_ = 1;
    bool done_ = false;
};

}  // namespace stormsim
