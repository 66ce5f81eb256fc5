// Loose timing against approximate timing.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "models/base/random.h"
#include "testbenches/cli/program.h"
#include "testbenches/jobs/forked_job.h"
#include "testbenches/system/testbed.h"
#include "tlm/storm/model_core.h"

namespace stormsim {
namespace {

/// Node 0 posts Writes, Reads and Sends of random places in one buffer on each node. They overlap, so the
/// outcome depends on their order.
class OverlappingTraffic {
  public:
    explicit OverlappingTraffic(const SystemConfig& config)
        : testbed_(config, model_cores(CostTable::built_in())) {}

    /// Every completion, and then both buffers.
    std::string run() {
        std::string seen;
        const auto software = [&] {
            set_up();
            const std::array<u32, 2> due{kRequests, post()};
            for (const u32 node : {0, 1}) {
                for (const auto& done : testbed_.collect(node, ends_[node].cq, due[node])) {
                    seen += fmt::format("{} {} {} {}\n", done.id, raw(done.kind), name_of(done.status),
                                        done.bytes);
                }
            }
            Testbed::sleep(1ms);
        };
        EXPECT_EQ(testbed_.run(software), Testbed::Outcome::Finished);
        for (const u32 node : {0, 1}) {
            std::vector<u8> bytes(kBytes);
            testbed_.memory(node).read(ends_[node].buffer, bytes);
            seen.append(bytes.begin(), bytes.end());
        }
        return seen;
    }

    static constexpr u32 kRequests = 200;

  private:
    static constexpr u32 kBytes = 1 << 17;
    static constexpr u32 kLargest = 9000;

    struct End {
        VirtualAddress buffer;
        Key key;
        CqNumber cq;
        QpNumber qp;
    };

    void set_up() {
        for (const u32 node : {0, 1}) {
            Verbs& verbs = testbed_.verbs(node);
            End& end = ends_[node];
            std::vector<u8> bytes(kBytes);
            std::ranges::generate(bytes, [&] { return static_cast<u8>(random_.below(256)); });
            testbed_.memory(node).write(end.buffer = testbed_.memory(node).allocate(kBytes), bytes);
            const PdNumber pd = verbs.allocate_pd();
            end.key = verbs.register_region(pd, end.buffer, kBytes, Access::All);
            end.cq = verbs.create_cq(2 * kRequests);
            end.qp = verbs.create_qp({pd, end.cq, end.cq, kRequests, kRequests});
        }
        testbed_.connect(ends_[0].qp, ends_[1].qp);
    }

    /// Each node reads only from its lower half, since nothing orders a Read's data against a later Write.
    VirtualAddress place(u32 node, bool is_written) {
        return ends_[node].buffer + (is_written ? kBytes / 2 : 0) + random_.below(kBytes / 2 - kLargest);
    }

    /// Returns how many are Sends.
    u32 post() {
        u32 sends = 0;
        for (u32 id = 0; id < kRequests; ++id) {
            const auto opcode = static_cast<SendOpcode>(random_.below(3));
            const bool reads = opcode == SendOpcode::Read;
            const auto bytes = static_cast<u32>(1 + random_.below(kLargest));
            const Sge local{.address = place(0, reads), .bytes = bytes, .key = ends_[0].key};
            const Sge remote{.address = place(1, !reads), .bytes = bytes, .key = ends_[1].key};
            if (opcode == SendOpcode::Send) {
                const verbs_api::ReceiveRequest receive{sends++, {&remote, 1}};
                EXPECT_TRUE(testbed_.verbs(1).post_recv(ends_[1].qp, {&receive, 1}).ok());
            }
            const verbs_api::SendRequest request{id, opcode, {&local, 1}, remote.address, remote.key};
            EXPECT_TRUE(testbed_.verbs(0).post_send(ends_[0].qp, {&request, 1}).ok());
        }
        return sends;
    }

    Testbed testbed_;
    Random random_{1, Random::Stream::LinkLoss, 9};
    std::array<End, 2> ends_{};
};

class LooseTiming : public testing::TestWithParam<std::pair<Protocol, Personality>> {};

TEST_P(LooseTiming, GivesTheSameMemoryAndCompletions) {
    const auto outcome = [](const TimingConfig& timing) {
        SystemConfig config{.protocol = GetParam().first, .timing = timing};
        config.nodes[0].personality = config.nodes[1].personality = GetParam().second;
        return ForkedJob([&] { return OverlappingTraffic(config).run(); }).wait();
    };
    const std::string approximate = outcome({});
    EXPECT_THAT(approximate, testing::ContainsRegex("\n199 [0-2] success"));
    for (const Duration quantum : {0us, 10us, 1000us}) {
        EXPECT_TRUE(outcome({TimingMode::Loose, quantum}) == approximate) << quantum.count();
    }
}

INSTANTIATE_TEST_SUITE_P(Personalities, LooseTiming,
                         testing::Values(std::pair(Protocol::Roce, Personality::Qed),
                                         std::pair(Protocol::Iwarp, Personality::Qed),
                                         std::pair(Protocol::Iwarp, Personality::Everest),
                                         std::pair(Protocol::Iwarp, Personality::I40iw),
                                         std::pair(Protocol::Iwarp, Personality::Nes)));

TEST(LooseResult, HasCountsAndNothingThatDependsOnTime) {
    const nlohmann::json result =
        Workspace().result("run empty.json --set timing.mode=loose --set workload.messages=10");
    EXPECT_EQ(result["timing"], "loose");
    EXPECT_EQ(result["payload_bytes"], 10 * 65536);
    EXPECT_EQ(result["frames"]["data"], 640);
    EXPECT_TRUE(result["warnings"].empty());
    for (const char* key : {"goodput_gbps", "latency_ns", "bottleneck", "latency_breakdown_ns"}) {
        EXPECT_FALSE(result.contains(key)) << key;
    }
    EXPECT_TRUE(result["nodes"][0]["xstorm"].contains("activations"));
    EXPECT_FALSE(result["nodes"][0]["xstorm"].contains("utilization"));
}

TEST(LooseResult, SaysWhatHasNoMeaning) {
    const Workspace folder;
    const Exit run = folder.stormsim(
        "run empty.json --set timing.mode=loose --set workload.messages=2 --set fabric.topology=star "
        "--set pcie.lanes=1 --set storm.clock=10MHz");
    EXPECT_THAT(run.out, testing::HasSubstr("pcie.lanes, storm.clock have no effect unless timing.mode is"));
    EXPECT_THAT(run.out, testing::Not(testing::HasSubstr("Switches")));
    EXPECT_THAT(folder.stormsim("run empty.json --set timing.quantum=1ms --set workload.messages=2").out,
                testing::HasSubstr("timing.quantum has no effect"));
    EXPECT_EQ(folder.stormsim("correlate empty.json --set timing.mode=loose").code, 2);
}

}  // namespace
}  // namespace stormsim
