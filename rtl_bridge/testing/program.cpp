#include "rtl_bridge/testing/program.h"

namespace stormsim {

/// Defined by the build.
std::span<const u8> memory_microcode_file();

namespace testing {

std::shared_ptr<StormRtl> make_bundled_storm(const StormSetup& setup) {
    static const Design design(bundled_manifest("storms"), {}, {});
    struct Whole {
        explicit Whole(const StormSetup& wanted)
            : instance(design, {.name = "storms", .pressure = {.stall = wanted.stall_chance}}),
              storm(instance, wanted.image) {}
        RtlInstance instance;
        StormRtl storm;
    };
    const auto whole = std::make_shared<Whole>(setup);
    return {whole, &whole->storm};
}

RtlOutput activate(StormRtl& storm, std::span<const u8> section, const Message& message, StormId id) {
    RtlOutput output{};
    storm.run({.storm = id, .message = message, .section = section}, output);
    return output;
}

RtlOutput activate(const Program& program, std::span<const u8> section) {
    return activate(*make_bundled_storm({.image = program.image()}), section);
}

MicrocodeImage memory_microcode() { return MicrocodeImage::from_elf(memory_microcode_file(), "memory"); }

}  // namespace testing
}  // namespace stormsim
