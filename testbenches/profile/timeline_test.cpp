#include "testbenches/profile/timeline.h"

#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "testbenches/cli/program.h"
#include "testbenches/system/simulation.h"
#include "tlm/kernel/time.h"
#include "tlm/soc/soc.h"
#include "tlm/storm/model_core.h"

namespace stormsim {
namespace {

using testing::HasSubstr;

/// A timeline as a viewer reads it. Loading checks the format.
struct LoadedTimeline {
    using Track = std::pair<u32, std::string>;  ///< Node and name

    explicit LoadedTimeline(const std::filesystem::path& file)
        : json(nlohmann::json::parse(std::ifstream(file))) {
        for (const nlohmann::json& event : json.at("traceEvents")) {
            const std::string phase = event.at("ph");
            const u32 node = event.at("pid").get<u32>() - 1;
            if (phase == "M" && event.at("name") == "thread_name") {
                EXPECT_TRUE(tracks.emplace(event.at("tid"), Track{node, event.at("args").at("name")}).second);
            } else if (phase == "X") {
                add_slice(event);
            } else if (phase == "b") {
                EXPECT_TRUE(open.insert(event.at("id2").dump()).second);
                async_slices[event.at("name")].push_back(event);
            } else if (phase == "e") {
                EXPECT_EQ(open.erase(event.at("id2").dump()), 1);
            } else if (phase == "C") {
                fullest = std::max(fullest, event.at("args").at("bytes").get<u64>());
            }
            events += phase == "M" ? 0 : 1;
        }
        EXPECT_THAT(open, testing::IsEmpty());
    }

    void add_slice(const nlohmann::json& event) {
        const Track& track = tracks.at(event.at("tid"));
        const double start = event.at("ts");
        const double length = event.at("dur");
        // In whole nanoseconds, as Perfetto's importer has them.
        EXPECT_GE(std::llround(start * 1e3), free_at[track]) << event;
        free_at[track] = std::llround(start * 1e3) + std::llround(length * 1e3);
        const Duration exact(std::llround(length * 1e6) + event.at("args").value("trimmed_ps", 0));
        slices[track].push_back({Duration(std::llround(start * 1e6)), exact, event.at("name")});
    }

    struct Slice {
        Duration start;
        Duration length;
        std::string name;
    };

    /// Of all the tracks whose names start so.
    [[nodiscard]] std::vector<Slice> on(u32 node, std::string_view block) const {
        std::vector<Slice> found;
        for (const auto& [track, its_slices] : slices) {
            if (track.first == node && track.second.starts_with(block)) {
                found.insert(found.end(), its_slices.begin(), its_slices.end());
            }
        }
        return found;
    }

    [[nodiscard]] double busy(u32 node, std::string_view block, Duration until) const {
        Duration total{};
        for (const Slice& slice : on(node, block)) {
            total += std::clamp(until - slice.start, Duration{}, slice.length);
        }
        return static_cast<double>(total.count());
    }

    nlohmann::json json;
    std::map<u32, Track> tracks;
    std::map<Track, std::vector<Slice>> slices;
    std::map<Track, i64> free_at;
    std::map<std::string, std::vector<nlohmann::json>> async_slices;
    std::set<std::string> open;
    u64 fullest = 0;
    u64 events = 0;
};

/// Keeps the statistics, from time zero, as of the last completion.
struct LastSample : Attachment, RequestObserver {
    void attach(NodeId /*node*/, Soc& chip, ChipPorts& /*ports*/) override { chips.push_back(&chip); }
    void posting(const PostedRequest& /*request*/) override {}
    void completed(NodeId /*node*/, QpNumber /*qp*/, u32 /*number*/) override {
        time = now();
        statistics = {chips[0]->statistics(), chips[1]->statistics()};
    }

    std::vector<Soc*> chips;
    Duration time{};
    std::array<ChipStatistics, 2> statistics;
};

TEST(Timeline, BusyTimeIsThatOfTheStatisticsToThePicosecond) {
    const ScratchFolder folder;
    Timeline timeline({.file = folder / "t.json"});
    LastSample sample;
    SystemConfig config{
        .workload = {.op = Operation::Send, .size = 2500_B, .qps = 6, .depth = 2, .messages = 24}};
    config.nodes[0].chip.context_cache.entries = config.nodes[1].chip.context_cache.entries = 6;
    RunOptions options{.make_core = model_cores(CostTable::built_in()), .attachments = {&timeline, &sample}};
    options.observer = &sample;
    ASSERT_EQ(simulate(config, options).status, RunStatus::Pass);
    EXPECT_EQ(timeline.close(), std::nullopt);

    const LoadedTimeline loaded(folder / "t.json");
    for (u32 node = 0; node < 2; ++node) {
        const ChipStatistics& chip = sample.statistics.at(node);
        const std::map<std::string, Ratio> utilization = {
            {"pcie upstream", chip.pcie.upstream_utilization},
            {"pcie downstream", chip.pcie.downstream_utilization},
            {"doorbell", chip.doorbell.utilization},
            {"xstorm core", chip.xstorm.utilization},
            {"tstorm core", chip.tstorm.utilization},
            {"ustorm core", chip.ustorm.utilization},
            {"cstorm core", chip.cstorm.utilization},
            {"crc transmit", chip.crc.transmit_utilization},
            {"crc receive", chip.crc.receive_utilization},
            {"mac", chip.mac.utilization}};
        for (const auto& [block, share] : utilization) {
            EXPECT_GT(share.part, 0) << block;
            EXPECT_EQ(loaded.busy(node, block, sample.time), share.part) << block;
        }
        EXPECT_THAT(loaded.on(node, "xstorm core 4"), testing::IsEmpty());
        EXPECT_EQ(loaded.on(node, "parser").size(), chip.parser.packets);
    }
    const ContextCacheStatistics& cache = sample.statistics[1].context_cache;
    EXPECT_GT(cache.write_backs, 0);
    EXPECT_EQ(loaded.on(1, "context_cache").size(), cache.misses + cache.write_backs);
}

TEST(Timeline, StopsAtItsLimitAndSaysSo) {
    const ScratchFolder folder;
    Timeline timeline({.file = folder / "t.json", .from_first_post = true, .most_events = 300});
    RunOptions options{.make_core = model_cores(CostTable::built_in()), .attachments = {&timeline}};
    options.observer = &timeline;
    ASSERT_EQ(simulate({.workload = {.messages = 20}}, options).status, RunStatus::Pass);
    EXPECT_THAT(timeline.close().value_or(""), HasSubstr("cut at its limit of 300 events"));
    const LoadedTimeline loaded(folder / "t.json");
    EXPECT_THAT(loaded.events, testing::AnyOf(299, 300));
    EXPECT_EQ(loaded.json["otherData"]["cut"], true);
}

TEST(Timeline, CountsItsStartFromZeroWithoutAnObserver) {
    const ScratchFolder folder;
    Timeline timeline({.file = folder / "t.json", .start = 100us});
    simulate({.workload = {.messages = 4}},
             {.make_core = model_cores(CostTable::built_in()), .attachments = {&timeline}});
    EXPECT_EQ(timeline.close(), std::nullopt);
    EXPECT_EQ(LoadedTimeline(folder / "t.json").on(0, "mac").at(0).start, 100us);
}

TEST(Timeline, ReportsAFullDisk) {
    Timeline timeline({.file = "/dev/full"});
    EXPECT_THROW(timeline.close(), std::system_error);
}

const std::string kShortRun = "run empty.json --set workload.size=2KiB --set workload.messages=20 ";

TEST(Timeline, ChangesNoResultAndIsTheSameEveryTime) {
    const Workspace workspace;
    const std::string run =
        kShortRun + "--set link.loss=0.1 --set roce.ack_timeout=20us --set workload.depth=2 ";
    for (const char* flags : {"-o plain", "-o one --timeline", "-o two --timeline"}) {
        ASSERT_EQ(workspace.stormsim(run + flags).code, 0);
    }
    EXPECT_EQ(workspace.read("one/result.json"), workspace.read("plain/result.json"));
    EXPECT_TRUE(workspace.read("one/timeline.json") == workspace.read("two/timeline.json"));

    const LoadedTimeline loaded(workspace / "one/timeline.json");
    EXPECT_EQ(loaded.async_slices.at("host Write").size(), 20);
    EXPECT_GT(loaded.fullest, 1024);
    for (const char* block : {"scheduler", "xstorm waits", "packet_builder", "dma", "hmc", "timers"}) {
        EXPECT_THAT(loaded.on(0, block), testing::Not(testing::IsEmpty())) << block;
    }
    EXPECT_THAT(workspace.read("one/timeline.json"), testing::Not(HasSubstr("create_qp")));
}

TEST(Timeline, CanStartLater) {
    const Workspace workspace;
    ASSERT_EQ(workspace.stormsim(kShortRun + "-o all --timeline").code, 0);
    ASSERT_EQ(workspace.stormsim(kShortRun + "-o late --timeline --timeline-start 5us").code, 0);
    // The first requests were posted at once, and are clipped to the start.
    const auto start = [&](const char* file) {
        return LoadedTimeline(workspace / file).async_slices.at("host Write").at(15).at("ts").get<double>();
    };
    EXPECT_NEAR(start("late/timeline.json"), start("all/timeline.json") + 5, 1e-7);
    EXPECT_THAT(workspace.stormsim(kShortRun + "-o never --timeline --timeline-start 1s").out,
                HasSubstr("the timeline is empty"));
    const Exit refused = workspace.stormsim(kShortRun + "-o bad --timeline --timeline-start 5KiB");
    EXPECT_EQ(refused.code, 2);
    EXPECT_THAT(refused.err, HasSubstr("--timeline-start"));
}

TEST(Timeline, IsWholeAfterAFailureOrAHang) {
    const Workspace workspace;
    const std::string dead_link = kShortRun + "--set link.loss=1 --set roce.retries=0 --timeline ";
    EXPECT_EQ(workspace.stormsim(dead_link + "-o failed").code, 1);
    EXPECT_EQ(workspace.stormsim(dead_link + "-o hung --set limits.stall=1ms").code, 3);
    for (const char* file : {"failed/timeline.json", "hung/timeline.json"}) {
        const std::vector<nlohmann::json> requests =
            LoadedTimeline(workspace / file).async_slices.at("host Write");
        ASSERT_EQ(requests.size(), 16);
        EXPECT_EQ(requests[0]["args"]["succeeded"], false);
    }
}

}  // namespace
}  // namespace stormsim
