#pragma once

// Runs small programs on the bundled storm.

#include <memory>
#include <span>

#include "rtl_bridge/exercise/storm_assembler.h"
#include "rtl_bridge/storm_rtl.h"

namespace stormsim::testing {

using namespace assembler;  // NOLINT(google-build-using-namespace)

inline constexpr Message kEmptyMessage{.header = {.bytes = sizeof(MessageHeader)}};

struct StormSetup {
    MicrocodeImage image;
    double stall_chance = 0;
};

/// The storm of rtl/, by itself.
std::shared_ptr<StormRtl> make_bundled_storm(const StormSetup& setup);

RtlOutput activate(StormRtl& storm, std::span<const u8> section, const Message& message = kEmptyMessage,
                   StormId id = StormId::T);
RtlOutput activate(const Program& program, std::span<const u8> section = {});

/// The image of memory_microcode.S.
MicrocodeImage memory_microcode();

}  // namespace stormsim::testing
