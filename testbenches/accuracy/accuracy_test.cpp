// Keeps docs/accuracy.md true. `./dev accuracy` runs these tests, in this order, so as to rewrite it.

#include <gtest/gtest.h>

#include "testbenches/accuracy/held_out.h"
#include "testbenches/accuracy/published.h"
#include "testbenches/accuracy/runs.h"
#include "testbenches/accuracy/tables.h"
#include "testbenches/report/testing/generated_docs.h"
#include "testbenches/run/training.h"
#include "testbenches/scenario/scenario.h"

namespace stormsim::accuracy {
namespace {

std::vector<Reading> all_readings() {
    std::vector<Reading> all;
    const auto add = [&](const std::vector<Reading>& more) {
        all.insert(all.end(), more.begin(), more.end());
    };
    for (const char* list : {"workloads", "sensitive"}) {
        for (const HeldOut& workload : held_out(list)) {
            add(workload.readings());
        }
    }
    for (const PublishedTable& table : published_tables()) {
        add(table.readings());
    }
    return all;
}

TEST(Accuracy, TheStoredReadingsAreWhatRunsGive) {
    std::vector<Reading> wanted = all_readings();
    if (updating_docs()) {
        Readings::take(wanted).store();
        return;
    }
    std::erase_if(wanted, [](const Reading& reading) { return !reading.in_ci; });
    const Readings fresh = Readings::take(wanted);
    const Readings stored = Readings::stored();
    for (const Reading& reading : wanted) {
        ASSERT_EQ(fresh.at(reading).dump(), stored.at(reading).dump())
            << reading.key << " of `" << reading.run << "` has changed; run ./dev accuracy";
    }
}

TEST(Accuracy, TheModelIsWithinItsLimitsOfTheRtl) {
    const std::vector<HeldOut> workloads = held_out("workloads");
    const ErrorSummary summary = summarise(workloads, Readings::stored());
    EXPECT_GE(workloads.size(), 30);
    for (const double mean : summary.mean) {
        EXPECT_LT(mean, 0.02);
    }
    // Goodput and the two latencies
    for (const double worst : std::span(summary.worst).first(3)) {
        EXPECT_LT(worst, 0.05);
    }
}

// Another seed or length would not make a workload new to the cost table.
TEST(Accuracy, NoTrainingWorkloadHasTheSizeAndQpsOfOneThatIsHeldOut) {
    const auto shape = [](const WorkloadConfig& workload) {
        return std::tuple(workload.size_cdf.empty(), workload.size, workload.qps);
    };
    std::vector<std::pair<std::string, WorkloadConfig>> training;
    for (const TrainingWorkload& workload : training_workloads()) {
        training.emplace_back(workload.settings, workload.config().workload);
    }
    for (const HeldOut& workload : held_out("workloads")) {
        Scenario scenario;
        scenario.set(words_of(workload.settings));
        const auto own = shape(scenario.config().workload);
        for (const auto& [settings, trained] : training) {
            EXPECT_TRUE(shape(trained) != own) << workload.name << " is like " << settings;
        }
    }
}

TEST(Docs, AccuracyTablesMatchTheStoredReadings) {
    for (const auto& [name, table] : page_tables(Readings::stored())) {
        expect_generated("accuracy.md", name, table);
    }
}

}  // namespace
}  // namespace stormsim::accuracy
