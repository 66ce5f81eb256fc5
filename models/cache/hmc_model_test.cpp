#include "models/cache/hmc_model.h"

#include <gtest/gtest.h>

namespace stormsim {
namespace {

class HmcCommands : public testing::Test {
  protected:
    static constexpr FunctionId kFunction{3};
    static constexpr u64 kBase = u64{3} << 33U;

    /// 100 page addresses, at the start of a paged segment whose descriptors are at 0x9000.
    HmcCommands() {
        execute(memory, hmc_command(kFunction, SetObjectRange{0, 100, hmc::Object::PageAddress}), {});
        execute(memory, hmc_command(kFunction, SetSegment{HostAddress{0x9000}, 0, true, false}), {});
    }

    HmcAnswer access(HmcOp op, u64 offset, std::optional<u64> descriptor = {}) {
        const HmcCommand command{.op = op,
                                 .bytes = 8,
                                 .fetched = descriptor ? u8{1} : u8{0},
                                 .address = kBase + offset,
                                 .descriptor = descriptor.value_or(0)};
        return std::get<HmcAnswer>(execute(memory, command, data));
    }

    PrivateMemory memory{1_KiB, 4, 2};
    std::array<u8, 8> data{};
};

TEST_F(HmcCommands, AWriteIsCachedOnlyOnceItHasAHostAddress) {
    EXPECT_EQ(access(HmcOp::Write, 0x2010).address, 0x9010);
    EXPECT_EQ(access(HmcOp::Write, 0x2010, 0x7000).outcome, HmcOutcome::Fault);
    EXPECT_EQ(access(HmcOp::Read, 0x2010).outcome, HmcOutcome::MissingDescriptor);
    EXPECT_EQ(access(HmcOp::Write, 0x2010, 0x7001).address, 0x7010);
    EXPECT_EQ(access(HmcOp::Read, 0x2010).outcome, HmcOutcome::Hit);
    EXPECT_EQ(access(HmcOp::Translate, 0x2010).outcome, HmcOutcome::Paged);
}

TEST_F(HmcCommands, ForgetDropsEveryLineOfItsRunAndStopsAtTheEndOfTheRange) {
    for (u64 line = 0; line < 16; ++line) {
        access(HmcOp::Write, 64 * line, 0x7001);
    }
    // Entries 15 to 99 are bytes 120 to 799, in lines 1 to 12, which are more than the cache has sets.
    execute(memory, hmc_command(kFunction, ForgetPageList{15, ~u32{0}}), {});
    for (u64 line = 0; line < 16; ++line) {
        EXPECT_EQ(access(HmcOp::Read, 64 * line).outcome == HmcOutcome::Hit, line < 1 || line > 12) << line;
    }
}

TEST_F(HmcCommands, NoSettingReachesAnotherFunction) {
    execute(memory, hmc_command(FunctionId{2}, SetSegment{.segment = hmc::kMostSegments}), {});
    execute(memory, hmc_command(FunctionId{3 + PrivateMemory::kFunctions}, SetSegment{}), {});
    EXPECT_EQ(access(HmcOp::Translate, 0).outcome, HmcOutcome::MissingDescriptor);
}

}  // namespace
}  // namespace stormsim
