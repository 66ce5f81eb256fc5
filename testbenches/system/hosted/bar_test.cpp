// The BAR of one chip, with no driver: windows, register reads and garbage.

#include <gtest/gtest.h>

#include "models/base/random.h"
#include "models/hsi/i40iw/bar.h"
#include "models/hsi/i40iw/control.h"
#include "models/hsi/nes/bar.h"
#include "testbenches/host/sparse_memory.h"
#include "testbenches/system/testing/lone_chip.h"
#include "tlm/storm/model_core.h"

namespace stormsim {
namespace {

class BareBar : public testing::Test {
  protected:
    void run(const std::function<void()>& software) {
        EXPECT_TRUE(run_lone_chip(host, soc_, software));
        EXPECT_EQ(soc_.waiting(), std::vector<std::string>());
    }

    /// The first value that is not `old`, within 100 reads.
    static u32 poll(Platform& function, u32 offset, u32 old = 0) {
        u32 value = old;
        for (u32 tries = 0; tries < 100 && value == old; ++tries) {
            value = function.read_bar(offset);
        }
        return value;
    }

    /// Returns the ring of four commands.
    HostAddress start_control_queue(Platform& function, u32 high, u32 low) {
        using i40iw::cqp::HostContext;
        const HostAddress ring = memory.map(4096);
        const HostAddress place = memory.map(4096);
        alignas(8) u8 context[HostContext::kBytes] = {};
        HostContext::size_code.set(context, 1);
        HostContext::ring.set(context, raw(ring));
        memory.store(place, context);
        function.write_word(high, static_cast<u32>(raw(place) >> 32U));
        function.write_word(low, static_cast<u32>(raw(place)));
        return ring;
    }

    void store_command(HostAddress ring, u32 slot, u8 opcode) {
        using i40iw::cqp::Command;
        alignas(8) u8 command[Command::kBytes] = {};
        Command::opcode.set(command, opcode);
        Command::valid.set(command, 1);
        memory.store(ring + u64{slot} * Command::kBytes, command);
    }

    SparseMemory memory;
    Host host{"host", {}, memory};

  private:
    Soc soc_{"nic", NodeId{0}, {}, {}, 1, model_cores(CostTable::built_in())};
};

// The offsets are those of the Linux driver's I40E_PFPE_* and I40E_VFPE_* registers.
TEST_F(BareBar, EachFunctionPollsItsOwnControlQueue) {
    run([&] {
        constexpr u8 kNop = 0x24;
        constexpr u8 kNoOpcode = 0x3f;
        Platform& other = host.as_function(FunctionId{5});
        const HostAddress own_ring = start_control_queue(host, 0x8200, 0x8180);
        EXPECT_EQ(poll(host, 0x8100), 1);
        EXPECT_EQ(other.read_bar(0xb800), 0);
        const HostAddress other_ring = start_control_queue(other, 0x9800, 0xac00);
        EXPECT_EQ(poll(other, 0xb800), 1);

        store_command(own_ring, 0, kNop);
        host.write_word(0x8000, 1);
        EXPECT_EQ(poll(host, 0x8080), 1);
        EXPECT_EQ(other.read_bar(0xa000), 0);
        store_command(other_ring, 0, kNoOpcode);
        other.write_word(0xbc00, 1);
        EXPECT_EQ(poll(other, 0xa000), 0x80000001);
        EXPECT_NE(other.read_bar(0x9c00), 0);
        EXPECT_EQ(host.read_bar(0x8880), 0);
        EXPECT_EQ(other.read_bar(0x8080), 0) << "the physical function's offset";
        EXPECT_THROW(other.read_bar(i40iw::bar::kWindowBytes), VerbsError);
    });
}

TEST_F(BareBar, EachFunctionHasATimer) {
    std::vector<Duration> expiries;
    run([&] {
        for (const u8 number : {u8{0}, u8{1}, u8{15}}) {
            host.as_function(FunctionId{number}).set_timer(20us - number * 1us, [&] {
                expiries.push_back(host.now());
            });
        }
    });
    EXPECT_EQ(expiries, (std::vector<Duration>{5us, 19us, 20us}));
}

TEST_F(BareBar, GarbageInEveryRegisterLeavesAnotherFunctionWorking) {
    run([&] {
        using i40iw::bar::Registers;
        Random random(6, Random::Stream::Stimulus);
        constexpr u32 Registers::*kWritable[] = {&Registers::control_head,
                                                 &Registers::control_context_low,
                                                 &Registers::control_context_high,
                                                 &Registers::cq_arm,
                                                 &Registers::cq_ack,
                                                 &Registers::events_returned,
                                                 &Registers::send_doorbell,
                                                 &Registers::user_page};
        constexpr u32 kOnlyPhysical[] = {nes::bar::kQueueDoorbell, nes::bar::kCqDoorbell,
                                         i40iw::bar::kForgetDescriptor, i40iw::bar::kForgetVirtualDescriptor};
        for (u32 count = 0; count < 3000; ++count) {
            const auto function = static_cast<FunctionId>(random.below(15));
            const auto value = static_cast<u32>(random.next()) & (count % 2 == 0 ? ~0U : 0x6f80000fU);
            if (count % 5 == 0) {
                host.write_word(kOnlyPhysical[random.below(std::size(kOnlyPhysical))], value);
            } else {
                const u32 offset =
                    i40iw::bar::registers_of(function).*kWritable[random.below(std::size(kWritable))];
                host.as_function(function).write_word(offset, value);
            }
        }
        Platform& spared = host.as_function(FunctionId{15});
        start_control_queue(spared, 0x9800, 0xac00);
        spared.suspend(spared.now() + 10ms);
        EXPECT_EQ(spared.read_bar(0xb800), 1);
    });
}

}  // namespace
}  // namespace stormsim
