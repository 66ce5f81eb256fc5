#include "testbenches/cli/training.h"

#include <fmt/core.h>

#include <sstream>

#include "testbenches/scenario/scenario.h"

namespace stormsim {
namespace {

// Sizes and seeds differ from those of the accuracy tests, so that those check the table and do not
// merely recall it. Each of these runs with each operation.
constexpr const char* kForEachOperation[] = {
    // Sizes: nothing, part of a packet, then ever more packets and pages
    "size=0 messages=300",
    "size=3 messages=300 depth=1",
    "size=48 messages=2000",
    "size=200 messages=2000 depth=200",
    "size=1024 messages=1000 depth=3",
    "size=1900 messages=600",
    "size=3000 messages=600 depth=2",
    "size=4096 messages=600",
    "size=7777 messages=400",
    "size=20000 messages=200 depth=1",
    "size=48KiB messages=200",
    "size=300001 messages=30 depth=4",
    "size=3MiB messages=3",
    // Other packet and page sizes
    "size=2500 messages=300 link.mtu=600",
    "size=4096 messages=600 link.mtu=4200 link.rate=100Gb/s",
    "size=10001 messages=400 link.mtu=2200",
    "size=96KiB messages=200 link.mtu=4200 link.rate=100Gb/s qps=6",
    "size=150001 messages=100 link.mtu=9000",
    "size=80KiB messages=60 host.page_size=2MiB",
    // Forms of request
    "size=90 messages=400 sges=2",
    "size=3100 messages=400 sges=3",
    "size=41000 messages=100 sges=4",
    "size=120 messages=1000 depth=64 signal_interval=7",
    "size=9000 messages=300 signal_interval=4",
    "size=40 messages=600 notification=interrupts",
    "size=5000 messages=300 qps=5 cqs=3 depth=1 notification=interrupts",
    // Contention
    "size=100 messages=3000 qps=12 link.rate=100Gb/s",
    "size=72 messages=3000 qps=500 depth=4 cqs=20",
    "size=30000 messages=300 qps=40 depth=2",
    "size=6000 messages=300 qps=9 context_cache.entries=4 context_cache.key_entries=1 hmc.cache_size=64 "
    "hmc.descriptors=paged",
    "size=24KiB messages=100 storm.clock=150MHz scheduler.burst=1 roce.ack_interval=1",
    "size=56KiB messages=100 scheduler.burst=32",
    // Loss
    "size=150 messages=2000 qps=3 link.loss=0.02 roce.ack_timeout=200us",
    "size=40KiB messages=100 link.loss=0.007 roce.first_psn=0xffff00",
    "size=5000 messages=200 sges=2 link.loss=0.03 depth=2",
};

constexpr const char* kForOneOperation[] = {
    "op=send size=20 messages=300 receive_depth=1 roce.rnr_timer=1",
    "op=send size=9000 messages=100 receive_depth=2 qps=2 roce.rnr_timer=1",
    "op=read size=700 messages=400 roce.read_limit=2",
};

constexpr const char* kFailing[] = {
    "op=write size=2000 link.loss=1",
    "op=send size=100 receive_depth=1 roce.rnr_retries=0",
};

}  // namespace

SystemConfig TrainingWorkload::config() const {
    std::istringstream words(settings);
    std::vector<std::string> assignments;
    for (std::string word; words >> word;) {
        const bool is_whole_key = word.find('.') < word.find('=') || word.starts_with("seed=");
        assignments.push_back(is_whole_key ? word : "workload." + word);
    }
    Scenario scenario;
    scenario.set(assignments, "calibrate");
    return scenario.config();
}

std::vector<TrainingWorkload> training_workloads() {
    std::vector<TrainingWorkload> workloads;
    const auto add = [&](std::string_view settings, RunStatus expected = RunStatus::Pass) {
        workloads.push_back({fmt::format("{} seed={}", settings, 1000 + workloads.size()), expected});
    };
    for (const char* settings : kForEachOperation) {
        for (const char* operation : {"write", "read", "send"}) {
            add(fmt::format("op={} {}", operation, settings));
        }
    }
    for (const char* operation : {"write", "send"}) {
        for (const int size : {5, 30, 60, 100, 170, 256}) {
            add(fmt::format("op={} size={} inline_size=256 messages=300", operation, size));
        }
    }
    for (const char* settings : kForOneOperation) {
        add(settings);
    }
    for (const char* settings : kFailing) {
        add(settings, RunStatus::Fail);
    }
    return workloads;
}

}  // namespace stormsim
