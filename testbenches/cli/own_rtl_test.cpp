// Another team's RTL, attached by manifest.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "rtl_bridge/testing/wave_span.h"
#include "testbenches/cli/program.h"

namespace stormsim {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class OwnRtl : public ::testing::Test, public Workspace {
  protected:
    OwnRtl() {
        std::filesystem::create_directory(*this / "their rtl");
        for (const std::string source :
             {"rtl/crc/crc_accumulator.sv", "rtl/crc/crc.sv", "testing/faulty_crc.sv"}) {
            const std::filesystem::path path = STORMSIM_SOURCE_DIR "/rtl_bridge/" + source;
            std::filesystem::copy_file(path, *this / "their rtl" / path.filename());
        }
        write("their rtl/faulty_crc.svh", "`define CRC_MASK 0\n");
        write("their rtl/rom.hex", "0\n");
        write("small.json", R"({"crc": {"width": 8}, "workload": {"size": 1500, "messages": 100}})");
    }

    /// The flag for a manifest with that fault, and with `changes` merged into it.
    std::string attach(int fault, const std::string& changes = "{}") const {
        auto manifest = nlohmann::json::parse(R"({
            "block": "crc", "top": "faulty_crc", "sources": ["crc_accumulator.sv", "crc.sv", "faulty_crc.sv"],
            "clock": "clk", "reset": {"port": "rst", "active": "high"}, "compiler_flags": ["-O0"],
            "ports": {"idle": "quiet",
                      "frame": {"valid": "s_tvalid", "ready": "s_tready", "data": "s_tdata", "keep": "s_tkeep",
                                "last": "s_tlast", "start": "s_start", "stop": "s_stop", "kind": "s_kind"},
                      "result": {"valid": "m_valid", "ready": "m_ready", "crc": "m_crc", "good": "m_good"}},
            "data": ["rom.hex"], "narrow": ["frame.start"]})");
        manifest["tie"]["fault"] = fault;
        manifest.merge_patch(nlohmann::json::parse(changes));
        write("their rtl/crc.json", manifest.dump());
        return " small.json --rtl-manifest 'their rtl/crc.json' ";
    }

    nlohmann::json mismatch(const std::string& arguments, int code = 1) const {
        return result(arguments, code).at("cosim").at("first_mismatch");
    }
};

TEST_F(OwnRtl, RunsInLockStepAndInTheLoopWithAnIdlePortOrWithout) {
    for (const char* changes : {"{}", R"({"ports": {"idle": null}, "settle_cycles": 3})"}) {
        const auto checked = result("cosim" + attach(0, changes) + "--set rtl.stall=0.3 --set rtl.resets=3");
        EXPECT_EQ(checked["cosim"]["blocks"].size(), 1);
        EXPECT_EQ(checked["cosim"]["blocks"]["crc"]["compared"], 2 * checked["frames"]["sent"].get<int>());
        EXPECT_GE(checked["rtl"]["crc"]["resets"], 8);
        EXPECT_TRUE(checked["input_sha256"].contains("crc_manifest"));
        const double goodput = result("run small.json")["goodput_gbps"];
        EXPECT_NEAR(result("run" + attach(0, changes))["goodput_gbps"], goodput, 0.03 * goodput) << changes;
    }
    EXPECT_THAT(stormsim("cosim" + attach(0)).err, HasSubstr("crc.0.transmit: first result\n"));
}

TEST_F(OwnRtl, EachKindOfFailureIsAReportAndAnExitCode) {
    EXPECT_EQ(mismatch("cosim" + attach(1))["field"], "result.crc");
    for (const std::string command : {"cosim", "run"}) {
        const auto cause = [&](int fault, int code = 1, const std::string& flags = "") {
            return mismatch(command + attach(fault) + flags, code).at("rtl").get<std::string>();
        };
        EXPECT_THAT(cause(2), AllOf(HasSubstr("Assertion failed in"), HasSubstr("FewFrames"),
                                    HasSubstr("(faulty_crc.sv:")));
        EXPECT_THAT(cause(3), HasSubstr("too many frames: 100"));
        EXPECT_THAT(cause(4, 3, "--set rtl.watchdog=500"), HasSubstr("watchdog: busy for 500 cycles"));
        EXPECT_EQ(cause(5, 1, "--set rtl.stall=0.3"), "handshake: on result, valid fell before ready rose");
        EXPECT_THAT(cause(8), HasSubstr("stopped: $finish"));
        EXPECT_THAT(cause(10), HasSubstr("frames at the end"));
    }
    EXPECT_THAT(result("cosim" + attach(9))["warnings"].dump(), HasSubstr("OneBytePerCycle"));
}

TEST_F(OwnRtl, PressureFindsWhatACalmRunMisses) {
    result("cosim" + attach(5));
    result("cosim" + attach(6));
    EXPECT_EQ(mismatch("cosim" + attach(6) + "--set rtl.resets=3")["field"], "after_reset");
    result("cosim" + attach(7) + "--set rtl.initial_state=zero");
    EXPECT_EQ(mismatch("cosim" + attach(7))["field"], "result.crc");
}

TEST_F(OwnRtl, AWindowHoldsOnlyTheCyclesBeforeTheMismatch) {
    const auto found = mismatch("cosim" + attach(1) + "--waves-window 400 -o bad");
    const testing::WaveSpan waves = testing::read_wave_span(*this / "bad/waves.fst");
    EXPECT_GT(waves.first_cycle, 1000);
    EXPECT_EQ(waves.last_cycle - waves.first_cycle, 399);
    EXPECT_THAT(found["wave_cycle"].get<u64>(),
                AllOf(::testing::Gt(waves.first_cycle), ::testing::Lt(waves.last_cycle)));

    result("cosim" + attach(0) + "--waves-window 400 -o good");
    EXPECT_FALSE(std::filesystem::exists(*this / "good/waves.fst"));
}

TEST_F(OwnRtl, IsBuiltAgainOnlyWhenAFileThatItIncludesChanges) {
    const std::string before = result("cosim" + attach(0))["rtl"]["crc"]["sha256"];
    EXPECT_THAT(stormsim("cosim" + attach(0)).err, Not(HasSubstr("building")));
    write("their rtl/faulty_crc.svh", "`define CRC_MASK 2\n");
    EXPECT_NE(result("cosim" + attach(0), 1)["rtl"]["crc"]["sha256"], before);

    write("their rtl/faulty_crc.svh", "`define CRC_MASK 0\n");
    EXPECT_EQ(shell("PATH=/nowhere '" STORMSIM_PROGRAM "' cosim" + attach(0)).code, 0)
        << "a machine without tools";
}

TEST_F(OwnRtl, IsBuiltAgainWhenAnotherFileWouldBeIncluded) {
    std::filesystem::create_directories(*this / "their rtl/first");
    write("their rtl/right/faulty_crc.svh", "`define CRC_MASK 0\n");
    write("their rtl/wrong/faulty_crc.svh", "`define CRC_MASK 4\n");
    write("their rtl/files.f", "+incdir+first\n+incdir+${TREE}\n");
    std::filesystem::remove(*this / "their rtl/faulty_crc.svh");
    const std::string run =
        " '" STORMSIM_PROGRAM "' cosim" + attach(0, R"({"verilator_flags": ["-f", "files.f"]})");
    EXPECT_EQ(shell("TREE=right" + run).code, 0);
    EXPECT_EQ(shell("TREE=wrong" + run).code, 1);
    write("their rtl/first/faulty_crc.svh", "`define CRC_MASK 0\n");
    EXPECT_EQ(shell("TREE=wrong" + run).code, 0);
}

TEST_F(OwnRtl, ThatBreaksTheChipFromTheLoopFailsTheRun) {
    ASSERT_EQ(stormsim("rtl export -o rtl").code, 0);
    std::string decoder = read("rtl/doorbell/doorbell_qed_decoder.sv");
    const std::string producer = "KindControlDoorbell, 4, 128'(low";
    write("rtl/doorbell/doorbell_qed_decoder.sv",
          decoder.insert(decoder.find(producer) + producer.size(), " + 1"));
    const auto broken = result("run empty.json --rtl-manifest rtl/doorbell/manifest.json -o out", 1);
    EXPECT_THAT(broken["failures"].dump(), HasSubstr("in the loop, the chip ended ramrod"));
    EXPECT_EQ(mismatch("cosim empty.json --rtl-manifest rtl/doorbell/manifest.json").at("block"), "doorbell");
}

TEST_F(OwnRtl, WhatDoesNotFitIsNamedBeforeAnythingRuns) {
    const auto refusal = [&](const std::string& arguments) {
        const Exit exit = stormsim("cosim" + arguments + " -o out");
        EXPECT_EQ(exit.code, 2) << exit.err;
        EXPECT_FALSE(std::filesystem::exists(*this / "out"));
        return exit.err;
    };
    EXPECT_THAT(refusal(attach(0) + "--set crc.width=64"),
                HasSubstr("port s_tdata has width 64, and frame.data needs 512"));
    EXPECT_THAT(refusal(attach(0, R"({"clock": "clock"})")), HasSubstr("no port \"clock\" for clock"));
    EXPECT_THAT(refusal(attach(0, R"({"settings": {"crc.width": "16 B"}})")),
                HasSubstr("and this RTL has 16B"));
    write("their rtl/crc.sv", "\nmodule crc(;\n");
    EXPECT_THAT(refusal(attach(0)), AllOf(HasSubstr("Verilator refuses"), HasSubstr("crc.sv:2:")));
}

TEST_F(OwnRtl, AnInstalledProgramRunsItsOwnRtlWithoutToolsAndExportsIt) {
    ASSERT_EQ(shell("cmake --install \"$(dirname '" STORMSIM_PROGRAM "')/..\" --prefix installed").code, 0);
    const std::string program = "PATH=/nowhere installed/bin/stormsim ";
    const std::string run = "cosim empty.json --set workload.messages=2 --cache-dir none ";
    EXPECT_EQ(shell(program + run).code, 0);
    EXPECT_EQ(shell(program + "rtl export -o rtl").code, 0);
    EXPECT_EQ(shell(program + run + "--rtl-manifest rtl/crc/manifest.json").code, 0);

    const Exit other_size = shell(program + run + "--set crc.width=8");
    EXPECT_EQ(other_size.code, 4);
    EXPECT_THAT(other_size.err, HasSubstr("verilator is not in PATH"));
}

}  // namespace
}  // namespace stormsim
