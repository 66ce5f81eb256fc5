// What the installed headers promise, through nothing but them.

#include "examples/platform/newest_policy.h"
#include "testbenches/library/testing/foreign_platform.h"

namespace stormsim::foreign {
namespace {

template <class Error = std::runtime_error>
auto refuses_with(const char* text) {
    return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

TEST(NicSettings, RefuseBadInputByName) {
    EXPECT_THAT([] { NicSettings({"pcie.lane=8"}); }, refuses_with("the nearest is \"pcie.lanes\""));
    EXPECT_THAT([] { NicSettings({"context_cache.policy=newest"}); }, refuses_with("lru, fifo, random"));
    EXPECT_THAT([] { NicSettings({"personality=nes"}); }, refuses_with("nes"));
    EXPECT_THAT([] { NicSettings({}, "40g"); }, refuses_with("neither a file nor a preset"));
    EXPECT_THAT([] { Nic("nic", NicSettings(), 2); }, refuses_with("there is no node 2"));
}

// In tests, a warning is thrown.
TEST(NicSettings, WarnOfKeysThatOnlyTheProgramActsOn) {
    EXPECT_THAT([] { NicSettings({"link.loss=0.1"}); },
                refuses_with<sc_core::sc_report>("link.loss is set at"));
    EXPECT_THAT([] { NicSettings({}, STORMSIM_SOURCE_DIR "/vectors/scenarios/demo.json"); },
                refuses_with<sc_core::sc_report>("demo.json"));
    EXPECT_NO_THROW(NicSettings({"fabric.topology=star", "fabric.nodes=4", "nodes.3.pcie.gen=4"}, "100g"));
}

TEST(Nic, SendsAtTheRateOfItsSettingsAndCountsFromTheRestart) {
    TwoComputers computers(NicSettings({"link.rate=1Gb/s"}, "100g"));
    computers.run([&] {
        Ends near(computers.near, 1);
        Ends far(computers.far, 1);
        near.connect_to(far);
        for (int round = 0; round < 2; ++round) {
            computers.near.nic.restart_statistics();
            const sc_time start = sc_core::sc_time_stamp();
            ASSERT_TRUE(near.driver.post_send(
                near.qps[0],
                {1, NicDriver::Operation::Write, near.buffer(0, 1 << 20), Computer::kBuffers, far.key}));
            ASSERT_TRUE(near.next().ok());
            // Each 1,024 bytes take 58 more of headers and CRC, and 24 of FCS, preamble and gap.
            EXPECT_NEAR((sc_core::sc_time_stamp() - start) / nanoseconds(1024 * (1024 + 58 + 24) * 8), 1,
                        0.002);
            const auto statistics = computers.near.nic.statistics();
            EXPECT_EQ(statistics.at("mac.frames_sent"), 1024);
            EXPECT_NEAR(statistics.at("mac.utilization"), 1, 0.002);
            EXPECT_GT(statistics.at("pcie.bytes_read"), 1 << 20);
            EXPECT_GT(statistics.at("hmc_qp.hits"), 0);
        }
    });
}

TEST(NicDriver, SaysWhatIsWrongWithACall) {
    TwoComputers computers{NicSettings()};
    computers.run([&] {
        EXPECT_THAT([&] { computers.near.driver.create_cq(1); }, refuses_with("has not been started"));
        Ends near(computers.near, 1);
        Ends far(computers.far, 1);
        EXPECT_THAT([&] { near.driver.start(); }, refuses_with("already"));
        EXPECT_THAT([&] { return near.driver.post_send(near.qps[0], {}); }, refuses_with("not connected"));
        EXPECT_THAT([&] { near.connect_to(near); }, refuses_with("two different nodes"));
        EXPECT_THAT([&] { near.driver.create_cq(1 << 20); }, refuses_with("raise Placement::memory_bytes"));
        EXPECT_THROW(near.driver.poll(NicDriver::Cq{99}), std::runtime_error);
        for (int count = 0; count < 9; ++count) {
            EXPECT_EQ(far.driver.post_receive(far.qps[0], 0, far.buffer(0, 8)), count < 8);
        }
        const sc_time start = sc_core::sc_time_stamp();
        EXPECT_FALSE(near.driver.wait_for_completion(near.cq, nanoseconds(5000)));
        EXPECT_EQ(sc_core::sc_time_stamp() - start, nanoseconds(5000));
    });
}

TEST(Nic, WithLooseTimingHasCountsAndNoShares) {
    const auto statistics = Nic("nic", NicSettings({"timing.mode=loose"}), 0).statistics();
    EXPECT_TRUE(statistics.contains("xstorm.activations"));
    EXPECT_FALSE(statistics.contains("xstorm.utilization"));
}

TEST(NicDriver, RefusesMemoryThatItCannotUse) {
    const Nic nic("nic", NicSettings(), 0);
    std::vector<unsigned char> ram(8192);
    EXPECT_THAT(
        [&] {
            NicDriver("a", nic, {0, ram.data(), 8, ram.size()});
        },
        refuses_with<std::invalid_argument>("4 KiB"));
    EXPECT_THAT([&] { NicDriver("b", nic, {0, ram.data(), 0, ram.size()}); }, refuses_with("memory_bytes"));
}

TEST(NicDriver, ReportsABadKeyAndABusErrorInCompletions) {
    TwoComputers computers(NicSettings({"roce.ack_timeout=100us"}));
    computers.run([&] {
        Ends near(computers.near, 2);
        Ends far(computers.far, 2);
        near.connect_to(far);
        NicDriver::Request write{1, NicDriver::Operation::Write, near.buffer(0, 8), Computer::kBuffers,
                                 NicDriver::Key{0x7700}};
        ASSERT_TRUE(near.driver.post_send(near.qps[0], write));
        EXPECT_EQ(near.next().status, "remote_access");

        write.remote_key = far.key;
        write.local = {0x1000, 8, near.driver.register_memory(0x1000, 8)};
        ASSERT_TRUE(near.driver.post_send(near.qps[1], write));
        // The chip spoils the ICRC of a packet whose payload it could not read.
        EXPECT_EQ(near.next().status, "retry_exceeded");
    });
}

TEST(NicDriver, ReportsACqThatHasOverflowed) {
    TwoComputers computers{NicSettings()};
    computers.run([&] {
        Ends near(computers.near, 1, 2);
        Ends far(computers.far, 1);
        near.connect_to(far);
        for (int count = 0; count < 8; ++count) {
            ASSERT_TRUE(near.driver.post_send(near.qps[0], {.operation = NicDriver::Operation::Write}));
        }
        sc_core::wait(1, sc_core::SC_MS);
        EXPECT_THAT(
            [&] {
                while (near.driver.poll(near.cq)) {
                }
            },
            refuses_with("overflowed"));
    });
}

TEST(NicDriver, WakesEachThreadForItsOwnCq) {
    TwoComputers computers{NicSettings()};
    std::vector<std::uint64_t> woken;
    computers.run([&] {
        Ends near(computers.near, 0);
        Ends far(computers.far, 3);
        for (std::size_t index = 0; index < 3; ++index) {
            const NicDriver::Cq cq = near.driver.create_cq(4);
            near.qps.push_back(near.driver.create_qp(cq, 1));
            sc_core::sc_spawn([&, cq] {
                const std::uint64_t id =
                    computers.near.driver.wait_for_completion(cq, sc_core::sc_max_time()).value().id;
                woken.push_back(id);
            });
        }
        near.connect_to(far);
        for (const std::uint64_t index : {1, 2, 0}) {
            ASSERT_TRUE(near.driver.post_send(near.qps[index], {index, NicDriver::Operation::Write}));
            sc_core::wait(100, sc_core::SC_US);
        }
    });
    EXPECT_THAT(woken, testing::ElementsAre(1, 2, 0));
}

std::unique_ptr<CachePolicy> make_newest(std::uint32_t slots) {
    return std::make_unique<example::NewestPolicy>(slots);
}

TEST(CachePolicy, NeedsANewNameThatAScenarioCanSpell) {
    register_cache_policy("newest", make_newest);
    for (const char* name : {"newest", "lru", "", "Newest", "a b"}) {
        EXPECT_THROW(register_cache_policy(name, make_newest), std::invalid_argument) << name;
    }
    EXPECT_THAT([] { NicSettings({"context_cache.policy=oldest"}); }, refuses_with("random, newest"));
    EXPECT_THAT([] { NicSettings({"hmc.policy=newest"}); }, refuses_with("not supported"));
}

TEST(CachePolicy, HearsWhatEachPoolOfItsOwnNodeLoads) {
    using Kind = CachedContext::Kind;
    using Fill = std::tuple<std::uint32_t, Kind, std::uint32_t, std::uint32_t>;
    static std::vector<Fill> fills;
    struct Listener : example::NewestPolicy {
        explicit Listener(std::uint32_t slots) : NewestPolicy(slots), pool(slots) {}
        void filled(std::uint32_t entry, const CachedContext& context) override {
            fills.emplace_back(pool, context.kind, context.number, context.slots);
            NewestPolicy::filled(entry, context);
        }
        std::uint32_t pool;
    };
    register_cache_policy("listener", [](std::uint32_t slots) { return std::make_unique<Listener>(slots); });
    TwoComputers computers(
        NicSettings({"nodes.1.context_cache.policy=listener", "context_cache.key_entries=7"}));
    computers.run([&] {
        const Ends near(computers.near, 3);
        const Ends far(computers.far, 1);
        EXPECT_THAT(fills,
                    testing::ElementsAre(Fill{7, Kind::Key, static_cast<std::uint32_t>(far.key) >> 8, 1},
                                         Fill{320, Kind::Cq, static_cast<std::uint32_t>(far.cq), 1},
                                         Fill{320, Kind::Qp, static_cast<std::uint32_t>(far.qps[0]), 2}));
    });
}

TEST(CachePolicy, ThatEvictsNoCandidateStopsTheSimulation) {
    struct Wild : example::NewestPolicy {
        using NewestPolicy::NewestPolicy;
        std::uint32_t evict() override { return 2; }
    };
    register_cache_policy("wild", [](std::uint32_t slots) { return std::make_unique<Wild>(slots); });
    TwoComputers computers(NicSettings({"context_cache.policy=wild", "context_cache.entries=3"}));
    EXPECT_THAT([&] { computers.run([&] { Ends(computers.near, 2); }); },
                refuses_with<sc_core::sc_report>("evicts entry 2, which is not a candidate"));
}

}  // namespace
}  // namespace stormsim::foreign
