// The RTL shell's channels, and what becomes of an activation that goes wrong.

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "models/base/random.h"
#include "rtl_bridge/testing/program.h"

namespace stormsim::testing {
namespace {

using ::testing::HasSubstr;

constexpr u32 kSizeOffset = offsetof(MessageHeader, bytes);

/// Emits its input twice, and stores the storm's number in the first and the last byte of the section.
Program echo(u32 section_bytes) {
    Program program;
    program.add("lhu", {1, kMessageRegister, 0, kSizeOffset});
    program.add("addi", {2, 1, 0, kBeatBytes - 1}).add("andi", {2, 2, 0, -kBeatBytes});
    const u32 loop = program.pc();
    program.add("addi", {1, 1, 0, -4U}).add("add", {3, 1, kMessageRegister}).add("lw", {4, 3});
    program.add("add", {3, 1, kOutboxRegister})
        .add("sw", {0, 3, 4})
        .add("add", {3, 3, 2})
        .add("sw", {0, 3, 4});
    program.add("bne", {0, 1, 0, loop - program.pc()});
    if (section_bytes != 0) {
        program.add("sb", {0, kSectionRegister, kStormRegister, 0});
        program.add("sb", {0, kSectionRegister, kStormRegister, section_bytes - 1});
    }
    return program.add("add", {2, 2, 2}).finish(2);
}

void check_echo(StormRtl& storm, u32 message_bytes, u32 section_bytes, Random& random) {
    const auto next_byte = [&] { return static_cast<u8>(random.next()); };
    Message message{.header = {.bytes = static_cast<u16>(message_bytes)}};
    std::ranges::generate(message.body_bytes, next_byte);
    std::vector<u8> section(section_bytes);
    std::ranges::generate(section, next_byte);
    const StormId id = kStorms[random.below(kStormCount)];

    const RtlOutput output = activate(storm, section, message, id);
    ASSERT_EQ(output.failure, "");
    ASSERT_EQ(output.outbox.used, 2 * round_up(message_bytes, kBeatBytes));
    output.outbox.for_each(
        [&](const Message& copy) { EXPECT_EQ(std::memcmp(&copy, &message, message_bytes), 0); });
    if (!section.empty()) {
        section.front() = section.back() = raw(id);
    }
    EXPECT_TRUE(std::equal(section.begin(), section.end(), output.section));
    EXPECT_EQ(output.rows_written, lesser<u32>(2, divide_up(section_bytes, kBeatBytes)));
}

TEST(Shell, MovesEverySizeUnderBackPressure) {
    Random random(1, Random::Stream::Test);
    for (const double stall_chance : {0.0, 0.3, 0.9}) {
        for (const u32 section_bytes : {0U, 8U, 32U, 40U, 1096U, kMostSectionBytes}) {
            const auto storm =
                make_bundled_storm({.image = echo(section_bytes).image(), .stall_chance = stall_chance});
            for (u32 bytes = sizeof(MessageHeader); bytes <= kMostMessageSize; bytes += 4) {
                SCOPED_TRACE(::testing::Message() << stall_chance << ' ' << section_bytes << ' ' << bytes);
                ASSERT_NO_FATAL_FAILURE(check_echo(*storm, bytes, section_bytes, random));
            }
        }
    }
}

TEST(Shell, TakesLongerWhenStalledAndOtherwiseAlwaysTheSame) {
    const std::array<u8, 320> section{};
    const auto storm = make_bundled_storm({.image = echo(8).image()});
    const Cycles first = activate(*storm, section).cycles;
    activate(*storm, std::array<u8, 8>{}, {.header = {.bytes = kMostMessageSize}});
    EXPECT_EQ(activate(*storm, section).cycles, first);
    EXPECT_EQ(activate(*storm, std::array<u8, 352>{}).cycles, first + 1_cycles);
    EXPECT_GT(activate(*make_bundled_storm({.image = echo(8).image(), .stall_chance = 0.5}), section).cycles,
              first);
}

TEST(Shell, DrainsAFullOutboxAndAWholeSection) {
    Program program;
    program.set(1, sizeof(MessageHeader)).set(2, kOutboxBytes);
    for (u32 offset = 0; offset < kOutboxBytes; offset += kBeatBytes) {
        program.add("sh", {0, kOutboxRegister, 1, offset + kSizeOffset});
        program.add("sb", {0, kSectionRegister, 1, offset % kMostSectionBytes});
    }
    const RtlOutput output =
        activate(*make_bundled_storm({.image = program.finish(2).image(), .stall_chance = 0.5}),
                 std::array<u8, kMostSectionBytes>{});
    EXPECT_EQ(output.failure, "");
    EXPECT_EQ(output.outbox.used, kOutboxBytes);
    EXPECT_EQ(output.rows_written, kMostSectionBytes / kBeatBytes);
}

TEST(Shell, RefusesAMalformedOutbox) {
    const auto emit = [](u32 bytes, u32 used) {
        Program program;
        program.set(1, bytes).set(2, used).add("sh", {0, kOutboxRegister, 1, kSizeOffset}).finish(2);
        return activate(program).failure;
    };
    EXPECT_EQ(emit(36, 64), "");
    const std::pair<u32, u32> cases[] = {
        {0, 32}, {12, 32}, {18, 32}, {36, 32}, {32, 64}, {16, 16}, {kMostMessageSize + 4, 384}, {32, -32U}};
    for (const auto& [bytes, used] : cases) {
        EXPECT_EQ(emit(bytes, used), "malformed outbox") << bytes << ' ' << used;
    }
}

TEST(Shell, TimesOutInAnActivationAndInStartUp) {
    const RtlOutput output = activate(Program().add("jal", {}));
    EXPECT_THAT(output.failure, HasSubstr("watchdog"));
    EXPECT_EQ(output.cycles, PressureConfig{}.watchdog);
    EXPECT_TRUE(output.hung);
    const u32 jump_to_itself = Program().add("jal", {}).image().words.back();
    EXPECT_THAT(activate(*make_bundled_storm({.image = {{jump_to_itself}}}), {}).failure,
                HasSubstr("watchdog"));
}

TEST(Shell, ReportsAnAssertionWithoutPrintingIt) {
    const auto storm = make_bundled_storm({.image = Program().finish().image()});
    ::testing::internal::CaptureStdout();
    const RtlOutput output = activate(*storm, std::array<u8, kMostSectionBytes + 8>{});
    EXPECT_EQ(::testing::internal::GetCapturedStdout(), "");
    EXPECT_THAT(output.failure, HasSubstr("SectionFits"));
    EXPECT_EQ(activate(*storm, {}).failure, "");
}

TEST(Shell, WorksAgainAfterATrap) {
    const auto storm = make_bundled_storm({.image = echo(64).image()});
    EXPECT_THAT(activate(*storm, std::array<u8, 8>{}).failure, HasSubstr("forbidden access"));
    Random random(1, Random::Stream::Test);
    check_echo(*storm, 100, 64, random);
}

}  // namespace
}  // namespace stormsim::testing
