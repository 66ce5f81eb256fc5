#pragma once

// A storm in RTL, seen one activation at a time.

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "rtl_bridge/microcode_image.h"

namespace stormsim {

/// An activation fails if it takes longer, and so does start-up.
inline constexpr Cycles kWatchdog{100'000};

struct RtlSetup {
    MicrocodeImage image;
    std::optional<std::filesystem::path> waves;
    /// The chance that a channel's other end is not ready in a cycle, for testing the handshakes.
    double stall_chance = 0;
    u64 stall_seed = 1;
};

struct RtlInput {
    Duration time{};
    NodeId node{};
    StormId storm{};
    const Message& message;
    std::span<const u8> section;
    bool record = false;  ///< Whether it goes into the waves, if there are any
};

struct RtlOutput {
    Cycles cycles;
    /// Why the activation did not finish. If there is a reason, `section` and `outbox` mean nothing.
    std::string failure;
    u32 rows_written = 0;
    alignas(8) u8 section[kMostSectionBytes];
    Outbox outbox;
};

class StormRtl {
  public:
    virtual ~StormRtl() = default;
    /// After a failure the storm is reset, and can run the next activation.
    virtual void run(const RtlInput& input, RtlOutput& output) = 0;
    [[nodiscard]] virtual Cycles cycles_recorded() const = 0;
};

/// The storm of rtl/. Throws InputError if the waves cannot be written.
std::unique_ptr<StormRtl> make_bundled_storm(const RtlSetup& setup);

}  // namespace stormsim
