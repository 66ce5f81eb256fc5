// The RTL shell's channels, and what becomes of an activation that goes wrong.

#include <gmock/gmock.h>

#include <array>

#include "rtl_bridge/exercise/storm_program.h"
#include "rtl_bridge/testing/program.h"

namespace stormsim::testing {
namespace {

using ::testing::HasSubstr;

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
    const RtlOutput output = activate(*storm, std::array<u8, 64>{}, kEmptyMessage, StormId::X);
    EXPECT_EQ(output.failure, "");
    EXPECT_EQ(output.section[63], raw(StormId::X));
    EXPECT_EQ(output.rows_written, 2);
}

}  // namespace
}  // namespace stormsim::testing
