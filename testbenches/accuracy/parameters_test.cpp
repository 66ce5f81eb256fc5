// Every parameter changes what is simulated. The cases are in vectors/accuracy/parameters.json.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "models/io/scratch_folder.h"
#include "testbenches/accuracy/runs.h"
#include "testbenches/scenario/parameters.h"

namespace stormsim::accuracy {
namespace {

/// What counts as an effect. The rest of a result can repeat a setting without simulating it: in a hash, a
/// warning or `path_mtu`, or as the size that a block's share is divided by.
constexpr const char* kEffects[] = {"status",    "messages",   "completions",       "goodput_gbps",
                                    "window_ns", "latency_ns", "simulated_time_ns", "frames"};

/// It holds the date.
constexpr std::size_t kFstHeaderBytes = 330;

class Parameters : public ::testing::Test {
  protected:
    Parameters() {
        for (const auto& [name, contents] : data_.at("files").items()) {
            folder_.write(name, contents);
        }
        Json costs = Json::parse(std::ifstream(STORMSIM_SOURCE_DIR "/vectors/calibration/storm_costs.json"));
        for (Json& row : costs.at("rows")) {
            row.back() = 2 * row.back().get<u64>();
        }
        folder_.write("slower_costs.json", costs.dump());
    }

    [[nodiscard]] const Json& cases() const { return data_.at("cases"); }

    /// Those of a case's changes after which all is as it was.
    [[nodiscard]] Words idle_changes(const Json& entry) const {
        // The second run changes nothing, and shows that no difference comes by itself.
        Words changes = {"", ""};
        for (const Json& change : entry.at("changes")) {
            changes.push_back(change);
        }
        Words runs;
        for (const std::string& change : changes) {
            runs.push_back(fmt::format(
                "{} {} {} {}", entry.at("settings").get<std::string>(), change, entry.value("options", ""),
                entry.contains("output") ? fmt::format("--force -o out{}", runs.size()) : ""));
        }
        const std::vector<Json> results = run_all(runs, folder_ / "");
        const std::string usual = effects(entry, results, 0);
        EXPECT_EQ(results[0].at("status"), "pass") << runs[0];
        EXPECT_TRUE(effects(entry, results, 1) == usual) << runs[0] << " differs from itself";
        Words idle;
        for (std::size_t run = 2; run < runs.size(); ++run) {
            EXPECT_THAT(words_of(entry.value("ends", "pass")),
                        ::testing::Contains(results[run].at("status").get<std::string>()))
                << runs[run];
            if (effects(entry, results, run) == usual) {
                idle.push_back(changes[run]);
            }
        }
        return idle;
    }

  private:
    [[nodiscard]] std::string effects(const Json& entry, const std::vector<Json>& results,
                                      std::size_t run) const {
        if (const std::string output = entry.value("output", ""); !output.empty()) {
            return folder_.read(fmt::format("out{}/{}", run, output))
                .substr(output.ends_with(".fst") ? kFstHeaderBytes : 0);
        }
        std::string text;
        for (const char* key : kEffects) {
            text += results[run].value(key, Json()).dump() + '\n';
        }
        return text;
    }

    const Json data_ = read_data("parameters.json");
    const ScratchFolder folder_;
};

TEST_F(Parameters, EachHasACase) {
    std::set<std::string> changed;
    for (const Json& entry : cases()) {
        for (const Json& each : entry.at("changes")) {
            const std::string change = each;
            EXPECT_EQ(words_of(change).size(), 1) << change << " is not one setting";
            changed.insert(change.substr(0, change.find('=')));
        }
    }
    for (const Parameter& parameter : parameters()) {
        EXPECT_TRUE(changed.contains(parameter.key))
            << parameter.key << " needs a change in vectors/accuracy/parameters.json";
    }
}

TEST_F(Parameters, EachChangesAResult) {
    for (const auto& [name, entry] : cases().items()) {
        EXPECT_EQ(idle_changes(entry), Words{}) << "in the case " << name;
    }
}

TEST_F(Parameters, OneThatIsOnlyRepeatedInTheResultDoesNotCount) {
    const Words idle = {"tcp.window=8KiB", "roce.path_mtu=512", "rx_buffer.size=1MiB"};
    EXPECT_EQ(idle_changes({{"settings", "workload.size=64 workload.messages=4"}, {"changes", idle}}), idle);
}

}  // namespace
}  // namespace stormsim::accuracy
