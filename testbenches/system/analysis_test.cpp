// The parts of the system that need no simulation: checks of a configuration, and the bottleneck.

#include <gmock/gmock.h>

#include "models/base/input_error.h"
#include "testbenches/system/bottleneck.h"

namespace stormsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(SystemConfig, PathMtuFollowsTheEthernetMtuAsOnLinux) {
    const std::pair<u64, u64> cases[] = {{576, 256},   {1119, 512},  {1120, 1024}, {1500, 1024},
                                         {4191, 2048}, {4200, 4096}, {9600, 4096}};
    for (const auto& [ethernet, path] : cases) {
        EXPECT_EQ(path_mtu({.link = {.mtu = Bytes(ethernet)}}).count(), path);
    }
    EXPECT_EQ(path_mtu({.roce = {.path_mtu = 256_B}}), 256_B);
    EXPECT_THAT([] { validate({.roce = {.path_mtu = 2_KiB}}); },
                testing::ThrowsMessage<InputError>(HasSubstr("a link.mtu of 1500 allows 1024")));
}

TEST(SystemConfig, WarnsOfWhatWillLoseOrRepeatFrames) {
    EXPECT_THAT(validate({}), ElementsAre());
    SystemConfig config{.link = {.delay = 100us}, .roce = {.ack_timeout = 150us}};
    config.nodes[0].chip.rx_buffer.size = 1_MiB;  // 200 us at 25 Gb/s are 625,000 bytes
    EXPECT_THAT(validate(config),
                ElementsAre(HasSubstr("node 1: rx_buffer.size"), HasSubstr("roce.ack_timeout")));
    EXPECT_THROW(validate({.workload = {.size_cdf = "absent.txt"}}), InputError);
}

TEST(SystemConfig, WarnsOfModerationWithoutInterrupts) {
    SystemConfig config;
    config.nodes[1].chip.interrupts = {.moderation_time = 5us, .moderation_count = 4};
    EXPECT_THAT(validate(config),
                ElementsAre("interrupts.moderation_time, interrupts.moderation_count have no "
                            "effect unless workload.notification is interrupts"));
    SystemConfig managed = config;
    managed.roce.connection_manager = true;
    EXPECT_THAT(validate(managed), ElementsAre());
    config.workload.notification = Notification::Interrupts;
    EXPECT_THAT(validate(config), ElementsAre());
    config.nodes[1].chip.interrupts.moderation_time = 0us;
    EXPECT_THAT(validate(config), ElementsAre(HasSubstr("unless interrupts.moderation_time is above 0")));
}

TEST(SystemConfig, AutomaticStallLimitOutlastsEveryRetry) {
    EXPECT_GT(stall_limit({}), 2 * 8 * RoceConfig{}.ack_timeout);
    EXPECT_GT(stall_limit({.roce = {.rnr_retries = 6, .rnr_timer = 0}}), 7 * 656ms);
    EXPECT_EQ(stall_limit({.limits = {.stall = 5us}}), 5us);
}

class BottleneckTest : public testing::Test {
  protected:
    [[nodiscard]] std::string verdict() const {
        const Bottleneck found = find_bottleneck(nodes);
        return found.block + " " + std::to_string(found.node);
    }

    std::array<ChipStatistics, 2> nodes{};
};

TEST_F(BottleneckTest, NothingNearSaturationIsTheWorkload) {
    nodes[1].mac.utilization = {0.85, 1};
    EXPECT_EQ(verdict(), "workload 0");
}

TEST_F(BottleneckTest, AFifoThatOverflowsIsToBlameThoughItIsMostlyIdle) {
    nodes[1].doorbell.dropped = 3;
    EXPECT_EQ(verdict(), "doorbell 1");
    nodes[0].mac.utilization = {0.97, 1};
    EXPECT_EQ(verdict(), "link 0");
}

TEST_F(BottleneckTest, HighestLoadWins) {
    nodes[0].mac.utilization = {0.91, 1};
    EXPECT_EQ(verdict(), "link 0");
    nodes[1].crc.utilization = {0.92, 1};
    EXPECT_EQ(verdict(), "crc 1");
    nodes[0].timers.waiting = {0.93, 1};
    EXPECT_EQ(verdict(), "timers 0");
    nodes[1].ustorm.busiest_object = {0.94, 1};
    EXPECT_EQ(verdict(), "ustorm 1");
    nodes[0].doorbell.utilization = {0.96, 1};
    EXPECT_EQ(verdict(), "doorbell 0");
}

TEST_F(BottleneckTest, SaturatedWireBeatsWhatWaitsBehindIt) {
    nodes[0].xstorm.thread_utilization = {1, 1};
    nodes[1].pcie.starved = {0.98, 1};
    EXPECT_EQ(verdict(), "pcie 1");
    nodes[0].mac.utilization = {0.97, 1};
    EXPECT_EQ(verdict(), "link 0");
}

TEST_F(BottleneckTest, PcieFullOfMissesIsTheCache) {
    nodes[0].pcie = {.utilization = {1, 1}, .context_share = {0.7, 1}, .hmc_share = {0.1, 1}};
    EXPECT_EQ(verdict(), "context_cache 0");
    std::swap(nodes[0].pcie.context_share, nodes[0].pcie.hmc_share);
    EXPECT_EQ(verdict(), "hmc 0");
}

TEST_F(BottleneckTest, AtomicsThatMostlyFindTheirLockTakenWaitForItAndNotForPcie) {
    nodes[1].ustorm = {.utilization = {0.2, 1}, .thread_utilization = {0.99, 1}, .ring_wait_share = {0.9, 1}};
    nodes[1].dma = {.atomics = 100, .lock_waits = 10};
    EXPECT_EQ(verdict(), "pcie 1");
    nodes[1].dma.lock_waits = 90;
    EXPECT_EQ(verdict(), "atomic_locks 1");
}

TEST_F(BottleneckTest, StormThatMostlyWaitsIsWhatItWaitsForUnlessItsCoresAreBusy) {
    StormStatistics& storm = nodes[0].xstorm;
    storm = {.utilization = {0.2, 1}, .thread_utilization = {0.99, 1}, .ring_wait_share = {0.25, 1}};
    EXPECT_EQ(verdict(), "xstorm 0");
    storm.hmc_wait_share = {0.3, 1};
    EXPECT_EQ(verdict(), "hmc 0");
    storm.ring_wait_share = {0.31, 1};
    EXPECT_EQ(verdict(), "pcie 0");
    storm.key_wait_share = {0.32, 1};
    EXPECT_EQ(verdict(), "context_cache 0");
    storm.utilization = {0.95, 1};
    EXPECT_EQ(verdict(), "xstorm 0");
    storm.lookup_share = {0.6, 1};
    EXPECT_EQ(verdict(), "context_cache 0");
}

TEST_F(BottleneckTest, StormThatIsBusyRefetchingAfterEvictionsIsTheCache) {
    nodes[0].xstorm = {.utilization = {1, 1}, .refetch_share = {0.5, 1}};
    EXPECT_EQ(verdict(), "xstorm 0") << "nothing was evicted";
    nodes[0].context_cache.write_backs = 100;
    EXPECT_EQ(verdict(), "context_cache 0");
}

TEST_F(BottleneckTest, PausedSenderIsNotToBlame) {
    nodes[0].scheduler.out_of_credit = {1, 1};
    nodes[0].mac.paused = {0.4, 1};
    EXPECT_EQ(verdict(), "rx_buffer 1");
    nodes[1].dma.utilization = {0.8, 1};
    EXPECT_EQ(verdict(), "dma 1");
}

TEST_F(BottleneckTest, FullQueueCountsOnlyIfNothingIsSaturated) {
    nodes[1].ustorm.blocked = {1, 1};
    EXPECT_EQ(verdict(), "ustorm 1");
    nodes[0].scheduler.out_of_credit = {1, 1};
    nodes[0].mac.utilization = {0.3, 1};
    EXPECT_EQ(verdict(), "scheduler 0");
    nodes[1].pcie.starved = {0.6, 1};
    EXPECT_EQ(verdict(), "pcie 1");
    nodes[0].pcie.utilization = {0.9, 1};
    EXPECT_EQ(verdict(), "pcie 0");
}

}  // namespace
}  // namespace stormsim
