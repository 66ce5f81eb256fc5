// The shape of the sweeps of docs/hmc.md, with smaller caches and fewer messages.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "testbenches/cli/program.h"

namespace stormsim {
namespace {

struct HmcCost {
    double gbps;
    nlohmann::json sender;
};

HmcCost hmc_cost(const std::string& scenario, const std::string& settings) {
    const auto result =
        Workspace().result("run '" STORMSIM_SOURCE_DIR "/vectors/scenarios/" + scenario + "' " + settings);
    return {result.at("goodput_gbps").get<double>(), result.at("nodes").at(0)};
}

TEST(HmcCosts, ThroughputFallsOnceThePageListsOutgrowTheCache) {
    // The cache holds the lists of two regions of 1 MiB.
    const auto with = [](const std::string& settings) {
        return hmc_cost("registered_memory.json",
                        "--set workload.depth=8 --set workload.messages=120 --set workload.warmup=60 "
                        "--set hmc.cache_size=4KiB " +
                            settings);
    };
    const HmcCost few = with("--set workload.regions=2");
    const HmcCost many = with("--set workload.regions=32");
    EXPECT_LT(many.gbps, 0.75 * few.gbps);
    EXPECT_GT(with("--set workload.regions=32 --set host.page_size=2MiB").gbps, few.gbps);
    EXPECT_GT(with("--set workload.regions=32 --set host.page_list_levels=0").gbps, few.gbps);
    EXPECT_LT(with("--set workload.regions=32 --set host.page_list_levels=2").gbps, many.gbps);

    const auto& lists = many.sender["hmc_page_address"];
    const double misses = lists["misses"];
    EXPECT_NEAR(misses / (misses + lists["hits"].get<double>()), 1 - 2.0 / 32, 0.06);
    EXPECT_EQ(lists["host_reads"], lists["misses"]);
    EXPECT_GT(many.sender["hmc_key"]["hits"], 0);
    EXPECT_EQ(many.sender["hmc_key"]["hits"].get<int>() + many.sender["hmc_qp"]["hits"].get<int>() +
                  many.sender["hmc_cq"]["hits"].get<int>(),
              many.sender["context_cache"]["hits"]);
}

TEST(HmcCosts, PagedSegmentsCostOnlyOnceTheirDescriptorsMiss) {
    const auto with = [](const std::string& settings) {
        return hmc_cost("paged_segments.json",
                        "--set workload.depth=128 --set workload.regions=32 --set workload.messages=800 "
                        "--set workload.warmup=400 --set hmc.cache_size=512 " +
                            settings);
    };
    const HmcCost direct = with("--set hmc.descriptors=direct");
    const HmcCost thrashing = with("--set hmc.descriptor_entries=2");
    EXPECT_NEAR(with("").gbps, direct.gbps, 0.01 * direct.gbps);
    EXPECT_LT(thrashing.gbps, 0.95 * direct.gbps);
    const auto& lists = thrashing.sender["hmc_page_address"];
    EXPECT_GT(lists["host_reads"].get<double>(), 1.3 * lists["misses"].get<double>());
}

}  // namespace
}  // namespace stormsim
