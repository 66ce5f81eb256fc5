#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "testbenches/cli/program.h"

namespace stormsim {
namespace {

constexpr const char* kTwoSlots = " --set context_cache.entries=2 --set context_cache.key_entries=1";

TEST(ContextCacheRtl, AgreesWithTheModelOnRandomInputsUnderPressure) {
    const Workspace workspace;
    for (const std::string size : {"", kTwoSlots}) {
        for (const char* settings :
             {"lru --set rtl.initial_state=ones", "fifo --set context_cache.hit_latency=9",
              "random --set context_cache.outstanding_misses=2"}) {
            const auto result =
                workspace.result("exercise --rtl context_cache --set rtl.stall=0.3 --set rtl.resets=2" +
                                 size + " --set context_cache.policy=" + settings);
            EXPECT_GT(result["cosim"]["blocks"]["context_cache"]["compared"], 4000) << settings;
        }
    }
}

TEST(ContextCacheRtl, AThrashingCacheIsTheSameInLockStepAndCloseInTheLoop) {
    const Workspace workspace;
    const std::string load =
        " empty.json --set workload.qps=400 --set workload.size=64 --set workload.messages=1500"
        " --set workload.qp_choice=uniform --set workload.regions=500";
    const auto model = workspace.result("run" + load);
    const auto& cache = model["nodes"][0]["context_cache"];
    ASSERT_GT(cache["write_backs"], 500);
    EXPECT_EQ(workspace.result("cosim --rtl context_cache" + load)["nodes"], model["nodes"]);

    const auto loop = workspace.result("run --rtl context_cache" + load);
    for (const char* figure : {"/goodput_gbps", "/latency_ns/p50", "/nodes/0/context_cache/hits",
                               "/nodes/0/context_cache/misses"}) {
        const nlohmann::json::json_pointer place(figure);
        EXPECT_NEAR(loop[place].get<double>() / model[place].get<double>(), 1, 0.03) << figure;
    }
}

TEST(ContextCacheRtl, InTheLoopItTakesTheHitLatencyOfTheScenarioOnce) {
    const Workspace workspace;
    const auto latency = [&](const std::string& flags) {
        const auto result = workspace.result(
            "run empty.json --set workload.size=64 --set workload.depth=1 --set workload.messages=50 " +
            flags);
        return result["latency_ns"]["p50"].get<double>();
    };
    const double slow = latency("--rtl context_cache --set context_cache.hit_latency=379");
    EXPECT_GT(slow, latency("--rtl context_cache") + 2000) << "a microsecond more on each node, at least";
    EXPECT_NEAR(slow, latency("--set context_cache.hit_latency=379"), 20);
}

TEST(ContextCacheRtl, MoreLocksThanTagsDoNotDeadlock) {
    const Workspace workspace;
    const std::string load =
        " --rtl context_cache empty.json --set workload.qps=1200 --set workload.size=64 --set "
        "workload.depth=1"
        " --set workload.messages=1200 --set storm.cores=16 --set storm.threads=256 --set storm.queue=4096"
        " --set dma.queue=4096 --set packet_builder.queue=4096 --set scheduler.credit=16MiB";
    for (const std::string command : {"cosim", "run"}) {
        EXPECT_EQ(workspace.result(command + load + kTwoSlots)["status"], "pass");
    }
}

}  // namespace
}  // namespace stormsim
