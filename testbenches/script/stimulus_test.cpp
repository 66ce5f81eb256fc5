#include "testbenches/script/stimulus.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "models/base/input_error.h"
#include "testbenches/cli/program.h"
#include "testbenches/script/parser.h"

namespace stormsim::script {
namespace {

using testing::HasSubstr;

Constraints constraints_of(const std::string& json) {
    return read_constraints(json_entries({"s.json", R"({"other": 1, "random": )" + json + "}"}), "random");
}

/// Runs the seeds from 1, each of which must pass.
std::vector<nlohmann::json> results_of(const std::string& command, const std::string& constraints,
                                       u64 seeds) {
    const Workspace here;
    std::vector<nlohmann::json> results;
    for (u64 seed = 1; seed <= seeds; ++seed) {
        const std::string name = std::to_string(seed) + ".verbs";
        here.write(name, random_script(constraints_of(constraints), seed));
        results.push_back(here.result(command + ' ' + name));
    }
    return results;
}

u64 total_of(const std::vector<nlohmann::json>& results, const std::string& pointer) {
    u64 total = 0;
    for (const nlohmann::json& result : results) {
        total += result.at(nlohmann::json::json_pointer(pointer)).get<u64>();
    }
    return total;
}

TEST(Stimulus, PassesAndReachesEveryRecovery) {
    const auto results = results_of("run", "{}", 60);
    for (const char* key :
         {"/frames/dropped", "/frames/retransmitted", "/frames/pause", "/nodes/1/packet_builder/naks",
          "/nodes/1/packet_builder/rnr_naks", "/nodes/0/timers/expired", "/nodes/0/context_cache/write_backs",
          "/nodes/0/hmc/host_writes", "/nodes/1/dma/atomics", "/nodes/0/dcqcn/cuts",
          "/nodes/0/doorbell/direct_assembled", "/nodes/0/doorbell/recoveries", "/nodes/0/interrupts/held"}) {
        EXPECT_GT(total_of(results, key), 0) << key;
    }
}

TEST(Stimulus, PassesAndReachesEveryError) {
    const auto results = results_of("run", R"({"errors": 0.8, "qps": 12, "size": "0..3000"})", 15);
    for (const std::string status :
         {"success", "local_length", "local_protection", "remote_invalid_request", "remote_access",
          "remote_operation", "rnr_retry_exceeded", "retry_exceeded", "flushed"}) {
        EXPECT_GT(total_of(results, "/completions/" + status), 0) << status;
    }
}

TEST(Stimulus, PassesInLockStepUnderHeavyLoss) {
    const auto results =
        results_of("cosim", R"({"loss": "5%", "errors": 0, "leases": 0, "messages": 60})", 6);
    EXPECT_EQ(total_of(results, "/messages"), 6 * 60);
    EXPECT_GT(total_of(results, "/frames/dropped"), 50);
}

TEST(Stimulus, PassesOverIwarpAndReachesItsErrors) {
    const auto results = results_of("run", R"({"protocol": "iwarp", "errors": 0.5, "size": "0..6000"})", 30);
    for (const char* key :
         {"/frames/retransmitted", "/nodes/1/stream_engine/fpdus", "/nodes/0/timers/expired",
          "/completions/remote_termination", "/completions/local_protection", "/completions/flushed"}) {
        EXPECT_GT(total_of(results, key), 0) << key;
    }
    std::string all;
    for (u64 seed = 1; seed <= 30; ++seed) {
        all += random_script({.protocols = {Protocol::Iwarp}}, seed);
    }
    for (const char* word : {"\nregister ", "\nbind ", "\ninvalidate ", " invalidate=", " srq=", "\nclose ",
                             "=everest", "=i40iw", "=nes", "\nreload "}) {
        EXPECT_NE(all.find(word), std::string::npos) << word;
    }
}

// If frames counted from the first step, each of these would hold back the last keep-alive of an early wait.
TEST(Stimulus, AimsItsFaultsPastEarlyKeepAlives) {
    const Workspace here;
    for (const u64 seed : {202612310000, 202612310779, 202612310840}) {
        const std::string text =
            random_script(constraints_of(R"({"protocol": "iwarp", "more_sizes": true})"), seed);
        ASSERT_THAT(text, testing::AllOf(HasSubstr("set tcp.keep_alive="), HasSubstr("\nreorder frame")));
        here.write("a.verbs", text);
        EXPECT_EQ(here.result("run a.verbs")["status"], "pass") << seed;
    }
}

TEST(Stimulus, UsesTheWholeLanguage) {
    std::string all;
    for (u64 seed = 1; seed <= 100; ++seed) {
        all += random_script({}, seed);
    }
    for (const char* word : {"\ndrop ",        "\nduplicate ",    "\nreorder ",
                             "\ncorrupt ",     "delay dma_read",  "delay dma_write",
                             " inline",        " fence",          " unsignalled",
                             "\nto_error",     "deregister dead", "deregister dying",
                             "=past_end",      "bad_key",         "unknown_key",
                             "other_pd",       "no_right",        "\nwrite 0 ",
                             "\nread 1 ",      "first_psn=1677",  "context_cache.entries=2\n",
                             "page_size=1GiB", "\nfetch_add ",    "\ncompare_swap ",
                             " immediate=",    "type=uc",         "type=ud",
                             "type=xrc",       "srq=shared",      "srq=alien",
                             "bad_qkey",       "\ndrain ",        "\nrestart ",
                             " passive=",      " invalidate=",    "=ipv6",
                             "ip.vlan",        "=leaf_spine"}) {
        EXPECT_NE(all.find(word), std::string::npos) << word;
    }
    EXPECT_EQ(random_script({}, 7), random_script({}, 7));
}

TEST(Stimulus, KeepsToItsConstraints) {
    const Constraints constraints = constraints_of(R"({
        "operations": {"write": 3, "read": 1}, "size": "100..1KiB", "sges": "2..3", "qps": 2, "messages": 200,
        "faults": 0, "loss": 0, "errors": 0, "inline": 0, "fence": 1, "unsignalled": 0, "reverse": 0,
        "services": ["rc"], "immediate": 0, "leases": 0, "states": 0,
        "vary_chip": false, "parameters": {"context_cache": {"entries": [2, 8]}, "nodes.1.pcie.gen": 4}})");
    std::set<std::string> settings;
    u64 writes = 0;
    for (u64 seed = 1; seed <= 10; ++seed) {
        const ScriptFile file = parse({"x.verbs", random_script(constraints, seed)});
        for (const Entry& entry : file.settings) {
            if (entry.key != "seed" && entry.key != "roce.ack_timeout") {
                settings.insert(entry.key + '=' + entry.text);
            }
        }
        EXPECT_EQ(file.script.connections.size(), 2);
        EXPECT_TRUE(file.script.faults.empty());
        EXPECT_EQ(std::ranges::count_if(file.script.steps, &Step::is_posted), 200);
        for (const Step& step : file.script.steps) {
            writes += step.action == Action::Write ? 1 : 0;
            EXPECT_TRUE(!step.is_posted() ||
                        (step.action <= Action::Read && step.bytes() >= 100 && step.bytes() <= 1024 &&
                         step.local.size() / 2 == 1 && step.node == 0 && step.fence && step.signalled &&
                         !step.inline_data && !step.expected.any));
        }
    }
    EXPECT_NEAR(static_cast<double>(writes), 1500, 80);  // Four standard deviations
    EXPECT_THAT(settings, testing::ElementsAre("context_cache.entries=2", "context_cache.entries=8",
                                               "nodes.1.pcie.gen=4"));
    EXPECT_EQ(constraints_of(R"({"operations": ["send", "read"]})").operations,
              (std::array<u64, 4>{0, 1, 1, 0}));
    EXPECT_EQ(constraints_of(R"({"loss": [0, "1%"]})").loss, (std::vector{0.0, 0.01}));
}

TEST(Stimulus, RefusesBadConstraintsWithTheirPlace) {
    const std::pair<const char*, const char*> cases[] = {
        {R"({"mesages": 5})",
         R"(s.json:1: random.mesages: unknown key "mesages"; the nearest is "messages")"},
        {R"({"qps": "8..2"})", "out of range"},
        {R"({"qps": [1, 2]})", "a range is written"},
        {R"({"loss": 0.5})", "from 0 to 0.05"},
        {R"({"loss": []})", "the list is empty"},
        {R"({"operations": ["wirte"]})", R"(the nearest is "write")"},
        {R"({"operations": {"write": 0}})", "no operation has a weight"},
        {R"({"operations": ["read"], "services": ["uc"]})", "no service with a weight can carry"},
        {R"({"protocol": "iwarp", "services": ["ud"]})", "iWARP needs the service rc"},
        {R"({"size": "1MiB", "messages": 100})", "at most 32MiB"},
        {R"({"parameters": {"pcie.gen": [3, 9]}})", "pcie.gen"},
        {R"({"parameters": {"pcie.gne": 3}})", R"(the nearest is "pcie.gen")"},
        {R"({"parameters": {"link.loss": 0.5}})", R"(give "loss")"},
        {"true", "takes an object"}};
    for (const auto& [json, cause] : cases) {
        EXPECT_THAT([json = json] { constraints_of(json); },
                    testing::ThrowsMessage<InputError>(HasSubstr(cause)));
    }
}

}  // namespace
}  // namespace stormsim::script
