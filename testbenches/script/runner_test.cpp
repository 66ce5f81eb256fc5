#include "testbenches/script/runner.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "models/context/messages.h"
#include "testbenches/cli/program.h"
#include "testbenches/jobs/forked_job.h"
#include "testbenches/script/parser.h"
#include "tlm/storm/model_core.h"

namespace stormsim::script {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

TEST(Scripts, ThoseShippedPassInLockStep) {
    const Workspace here;
    u32 count = 0;
    for (const auto& file : std::filesystem::directory_iterator(STORMSIM_SOURCE_DIR "/vectors/scripts")) {
        const Exit exit = here.stormsim("cosim '" + file.path().string() + "'");
        EXPECT_EQ(exit.code, 0) << file.path() << '\n' << exit.out << exit.err;
        ++count;
    }
    EXPECT_GE(count, 10);
}

TEST(Scripts, CountWhatTheyMove) {
    const Workspace here;
    here.write("a.verbs",
               "write 1000 unsignalled\nread 24 node=1\nsend 5\nwait\nsend 1 local=bad_key expect=any");
    for (const char* command : {"run a.verbs", "run a.verbs --rtl storms"}) {
        const nlohmann::json result = here.result(command);
        EXPECT_EQ(result["messages"], 3);
        EXPECT_EQ(result["payload_bytes"], 1029);
        EXPECT_EQ(result["completions"]["local_protection"], 1);
    }
}

TEST(Scripts, FailWithTheLineOfWhatDidNotHold) {
    const std::pair<const char*, const char*> cases[] = {
        {"write 8\nwrite 8 remote=bad_key",
         "unexpected status: the write of line 2 ended with remote_access"},
        {"write 8 expect=flushed", "unexpected status: the write of line 1 ended with success"},
        {"send 8\nrecv 8 expect=none", "unexpected status: the recv of line 2"},
        {"write 8\nrecv 8", "receive never completed"},
        {"write 8\nexpect event access_violation", "missing event: line 2"},
        {"write 8\nexpect frames.sent > 2", "wrong count: frames.sent is 2, and line 2 expects at least 3"},
        {"write 8\ndrop frame 2",
         "fault never triggered: line 2 names frame 2 of node 0, but there were only 1"},
        {"write 8\ndelay dma_write 2 node=1 by=1us", "fault never triggered: line 2 names DMA write 2"},
        {"write 8 repeat=3\nwait count_frames\nwrite 8\ndrop frame 2",
         "fault never triggered: line 4 names frame 2 of node 0, but there were only 1"},
        {"write 8\ncorrupt frame 1 byte=500", "fault never triggered"},
        {"# nothing\npause 1us", "the script checked nothing"}};
    const Workspace here;
    for (const auto& [text, failure] : cases) {
        here.write("a.verbs", text);
        EXPECT_THAT(here.result("run a.verbs", 1)["failures"].at(0), StartsWith(failure));
    }
}

TEST(Scripts, SayWhichLineHangs) {
    const Workspace here;
    here.write("a.verbs", "set limits.stall=5ms\npause 20ms\nwrite 8\nsend 8 no_recv");
    const nlohmann::json result = here.result("run a.verbs", 3);
    EXPECT_EQ(result["messages"], 1);
    EXPECT_THAT(result["waiting"].at(1), HasSubstr("the send of line 4"));
}

TEST(Scripts, ADelayedTransferDelaysTheRunByAsMuch) {
    const Workspace here;
    const auto time_with = [&](const std::string& fault) {
        here.write("a.verbs", "write 8\n" + fault);
        return here.result("run a.verbs")["simulated_time_ns"].get<double>();
    };
    const double plain = time_with("");
    EXPECT_LT(plain, 1e6) << "the stopped ACK timer must not keep the simulation alive";
    EXPECT_NEAR(time_with("delay dma_read 1 by=70us") - plain, 70'000, 0.01);
    EXPECT_NEAR(time_with("delay dma_write 1 by=70us") - plain, 70'000, 1000);
}

TEST(Scripts, TheOutputFolderReproducesTheRun) {
    const Workspace here;
    here.write("in/base.json", R"({"link": {"mtu": 4200, "loss": 0.1}, "roce": {"ack_timeout": "1ms"}})");
    here.write("in/a.verbs", "extends base.json\nset link.mtu=2200\nset pcie.gen=4\nwrite 20000 repeat=4\n");
    const nlohmann::json first = here.result("run in/a.verbs --seed 5 --set pcie.gen=2 --pcap -o one");
    EXPECT_EQ(first["path_mtu"], 2048);
    EXPECT_GT(first["frames"]["dropped"], 0);
    EXPECT_EQ(nlohmann::json::parse(here.read("one/scenario.json"))["pcie"]["gen"], 2);
    EXPECT_GT(here.read("one/wire.pcap").size(), 80'000);

    here.write("named.json", R"({"seed": 5, "pcie": {"gen": 2}, "workload": {"script": "in/a.verbs"}})");
    EXPECT_EQ(here.result("run named.json"), first);
    std::filesystem::remove_all(here / "in");
    EXPECT_EQ(here.result("run one/scenario.json"), first);
}

TEST(Scripts, WhatTheProtocolOrAKeyRulesOutIsRefusedWithItsLine) {
    const std::pair<const char*, const char*> cases[] = {
        {"write 8\nclose", "a.verbs:2: a script has this only with protocol=iwarp"},
        {"wait count_frames\nwait count_frames", "a.verbs:2: only one wait can have count_frames"},
        {"set protocol=iwarp\nread 8+8", "a.verbs:2: a read has one SGE"},
        {"set protocol=iwarp\nsend 129 inline", "a.verbs:2: at most 128 bytes"},
        {"set protocol=iwarp\nset personality=i40iw\nsend 49 inline", "a.verbs:3: at most 48 bytes"},
        {"set protocol=iwarp\nset personality=i40iw\nsend 8 sges=4",
         "a.verbs:3: a request has at most 3 SGEs"},
        {"set protocol=iwarp\nset personality=nes\nsrq s\nrecv 8 srq=s", "a.verbs:4: there is no SRQ"},
        {"set protocol=iwarp\nreload", "a.verbs:2: there is no reload"},
        {"region m 8\nwindow w 9 in=m", "a.verbs:2: it must lie within region m"},
        {"region m 8\nwindow w 8 in=m\nregister w", "a.verbs:3: bind is for a window"},
        {"region m 8\nwindow w 8 in=m\nwrite 8 local=w", "a.verbs:3: a window is for the peer's"},
        {"srq s\nqp q srq=s\nrecv 8 qp=q", "a.verbs:3: this QP takes its receives from an SRQ"}};
    const Workspace here;
    for (const auto& [text, cause] : cases) {
        here.write("a.verbs", text);
        const Exit exit = here.stormsim("run a.verbs");
        EXPECT_EQ(exit.code, 2);
        EXPECT_THAT(exit.err, HasSubstr(cause));
    }
}

TEST(Scripts, BadSettingsAreRefusedWithTheirLine) {
    const Workspace here;
    here.write("a.verbs", "write 8\nset link.mut=1500");
    const Exit exit = here.stormsim("run a.verbs");
    EXPECT_EQ(exit.code, 2);
    EXPECT_THAT(exit.err, HasSubstr(R"(a.verbs:2: unknown key "link.mut"; the nearest is "link.mtu")"));
    here.write("b.verbs", "write 8");
    EXPECT_THAT(here.stormsim("run b.verbs --set workload.size=8").err, HasSubstr("has no effect"));
}

/// Changes each `Body` that the storms emit.
template <class Body>
class PlantedCore final : public StormCore {
  public:
    PlantedCore(std::unique_ptr<StormCore> core, void (*change)(Body&))
        : core_(std::move(core)), change_(change) {}

    ActivationCost run(const Activation& activation) override {
        const ActivationCost cost = core_->run(activation);
        activation.outbox.for_each([this](const Message& message) {
            if (is<Body>(message)) {
                change_(const_cast<Message&>(message).body<Body>());
            }
        });
        return cost;
    }

  private:
    std::unique_ptr<StormCore> core_;
    void (*change_)(Body&);
};

template <class Body>
std::string failures_with(const char* text, void (*change)(Body&)) {
    return ForkedJob([&] {
               const StormCoreFactory model = model_cores(CostTable::built_in());
               const RunResult result =
                   run(parse({"x.verbs", text}).script, {}, {.make_core = [&](NodeId node, StormId storm) {
                           return std::make_unique<PlantedCore<Body>>(model(node, storm), change);
                       }});
               return fmt::format("{}, {} data errors: {}", name_of(result.status), result.counts.data_errors,
                                  fmt::join(result.failures, "; "));
           })
        .wait();
}

TEST(PlantedFault, InAStormIsFoundByTheReference) {
    EXPECT_THAT(failures_with<PlacePayload>("write 100", [](PlacePayload&) {}), StartsWith("pass"));
    EXPECT_THAT(failures_with<PlacePayload>(
                    "write 100",
                    [](PlacePayload& place) { place.fragments[0].address = place.fragments[0].address + 1; }),
                testing::AllOf(StartsWith("fail, 2 data errors: wrong data after the write of line 1"),
                               HasSubstr("stray write: offset 100 ")));
    EXPECT_THAT(failures_with<UnlockWord>("fetch_add 1", [](UnlockWord& word) { ++word.value; }),
                HasSubstr("wrong atomic result"));
    EXPECT_THAT(failures_with<Completion>("send 100", [](Completion& done) { done.bytes += 4; }),
                HasSubstr("wrong byte count: the recv of line 1 reported 104, not 100"));
    EXPECT_THAT(
        failures_with<QpFault>("read 8 remote=bad_key expect=any", [](QpFault& fault) { fault.event = {}; }),
        HasSubstr("responder reported no error"));
    EXPECT_THAT(
        failures_with<RegisterRegion>("region a 8 access=none\nwrite 8 remote=a expect=any",
                                      [](RegisterRegion& command) { command.settings.access = Access::All; }),
        HasSubstr("illegal status: the write of line 2 ended with success"));
}

}  // namespace
}  // namespace stormsim::script
