// Goes just past the limits that docs/limits.md states, so that the page and the program cannot drift apart.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "models/io/input_file.h"
#include "testbenches/cli/program.h"

namespace stormsim {
namespace {

struct Probe {
    const char* row;      ///< How the page's row starts
    const char* prepare;  ///< For the shell, in which N is one more than the limit
    const char* arguments;
};

constexpr Probe kProbes[] = {
    {"Scenario, suite", "truncate -s $N f", "run f"},
    {"Scenario, suite", "truncate -s $N f", "regress f"},
    {"Scenario, suite", "truncate -s $N f", "rtl lint --rtl-manifest f"},
    {"Scenario, suite", "truncate -s $N f", "mutate --list --stimulus f"},
    {"Scenario, suite", R"(truncate -s $N f; echo '{"coverage": {"exclusions": "f"}}' >suite)",
     "regress suite"},
    {"Values in", R"(echo "{\"nodes\": [$(seq -s, 2 $N)]}" >f)", "run f"},
    {"Levels of nesting in such", R"(repeat '{"a":' >f)", "run f"},
    {"Characters of a key", R"(echo "{\"$(repeat a)\": 1}" >f)", "run f"},
    {"Files in a chain",
     R"(for i in $(seq $N); do echo "{\"extends\": \"./$((i + 1))\"}" >$i; done; echo {} >$N)", "run 1"},
    {"Size distribution", "truncate -s $N f", "run empty.json --set workload.size_cdf=f"},
    {"Size distribution", "truncate -s $N f", "run empty.json --set storm.cost_table=f"},
    {"Script, topology", "truncate -s $N f.verbs", "run f.verbs"},
    {"Script, topology", "truncate -s $N f", "run empty.json --set fabric.topology_file=f"},
    {"Script, topology", "truncate -s $N f", "cosim empty.json --microcode f"},
    {"Flow file", "truncate -s $N f", "run empty.json --set workload.flow_file=f"},
    {"Flow file", R"(truncate -s $N f.sv; echo '{"block": "crc", "top": "crc", "sources": ["f.sv"]}' >f)",
     "rtl lint --rtl-manifest f"},
    {"Result that", "truncate -s $N result.json", "report ."},
    {"Levels of nesting in a result", "repeat [ >result.json", "report ."},
    {"Levels of nesting in a result", "repeat [ >stormsim.job.json", "merge . -o merged"},
    {"Levels of nesting in a result", "repeat [ >f", "run empty.json --set storm.cost_table=f"},
    {"Levels of nesting in a result", R"((repeat '{"a":'; echo 1 $(repeat })) >f)", "replay f"},
    {"Capture", "truncate -s $N f.pcap", "replay f.pcap"},
    {"Bytes in a line of a trace", "truncate -s $N f", "replay f"},
    {"Bytes of data in a record",
     R"(echo '{"format": "stormsim-trace", "version": 1, "nodes": [0], "channels": ["frame_in"]}' >f;)"
     R"(echo "{\"time_ps\": 0, \"channel\": \"frame_in\", \"data\": \"$(repeat 00)\"}" >>f)",
     "trace show f"},
    {"Window of", "echo {} | zstd --long=28 >f", "replay f"},
    {"Nodes", "", "run empty.json --set fabric.topology=star --set fabric.nodes=$N"},
    {"Switches", "echo 2048 $N 1 >f", "run empty.json --set fabric.topology_file=f"},
    {"Cables", "echo 3 1 $N >f", "run empty.json --set fabric.topology_file=f"},
    {"`hmc.cache_size`", "", "run star.json --set fabric.nodes=257 --set hmc.cache_size=256MiB"},
    {"`hmc.descriptor_entries`", "",
     "run star.json --set fabric.nodes=257 --set hmc.descriptor_entries=2097152"},
    {"QPs on a node", "",
     "run star.json --set workload.pattern=incast --set fabric.nodes=4 --set workload.qps=$((N / 3))"},
    {"Connections of all", "",
     "run star.json --set workload.pattern=permutation --set fabric.nodes=128 --set workload.qps=8193"},
    {"`qps` × `depth`", "", "run empty.json --set workload.qps=32768 --set workload.depth=129"},
    {"`qps` × `receive_depth`", "",
     "run empty.json --set workload.op=send --set workload.qps=32768 --set workload.receive_depth=257"},
    {"Requests and receives", "",
     "run star.json --set workload.pattern=permutation --set fabric.nodes=128 --set workload.qps=8192 "
     "--set workload.depth=33"},
    {"Keys on a node", "",
     "run empty.json --set workload.bidirectional=true --set workload.mix.read=1 --set workload.mix.write=1 "
     "--set workload.regions=32768"},
    {"Keys on all", "",
     "run star.json --set workload.pattern=permutation --set fabric.nodes=257 --set workload.regions=32768"},
    {"Registered memory", "", "run empty.json --set workload.size=1GiB --set workload.depth=65"},
    {"Payload that awaits", "", "run empty.json --set workload.size=1GiB --set workload.signal_interval=9"},
    {"`messages` with", "", "run empty.json --set workload.qp_choice=zipf --set workload.messages=$N"},
    {"Seconds of an open loop", R"(printf '1\n0 1 3 50 %s' $N >f)",
     "run empty.json --set workload.flow_file=f"},
    {"Bytes in a line of a script", "repeat '#' >f.verbs", "run f.verbs"},
    {"Steps", "echo write 0 repeat=$N >f.verbs", "run f.verbs"},
    {"Faults", R"(printf 'write 8\ndrop frame 1 repeat=%s' $N >f.verbs)", "run f.verbs"},
    {"Requests outstanding", "echo write 0 repeat=$N >f.verbs", "run f.verbs"},
    {"QPs, and", "seq -f 'qp q%g' $N >f.verbs", "run f.verbs"},
    {"QPs, and", "seq -f 'srq s%g node=0' $N >f.verbs", "run f.verbs"},
    {"Regions, and", "seq -f 'region r%g 1 node=0' $N >f.verbs", "run f.verbs"},
    {"All buffers", "echo region r $N >f.verbs", "run f.verbs"},
    {"Seconds of one pause", "echo pause ${N}s >f.verbs", "run f.verbs"},
    {"Largest `size`",
     R"(echo '{"cases": [{"name": "a", "random": {"size": "1MiB", "messages": 33, "qps": 1}}]}' >f)",
     "regress f"},
    {"Runs of a sweep", "", "sweep empty.json --vary seed=1..$N"},
    {"Runs of a sweep", R"(echo '{"cases": [{"name": "a", "random": {}}]}' >f)", "regress f --seeds $N"},
    {"Shards", "", "regress empty.json --shard 1/$N"},
    {"Bytes in the name", R"(echo "{\"cases\": [{\"name\": \"$(repeat a)\", \"random\": {}}]}" >f)",
     "regress f"},
    {"Folders in a report", "", "report $(seq $N)"},
};

std::string without_commas_and_spaces(std::string text) {
    std::erase_if(text, [](char letter) { return letter == ',' || letter == ' '; });
    return text;
}

/// As in `4MiB` or `65536`.
std::string figure_of(const std::string& row) {
    static const std::string kPage = InputFile::read(STORMSIM_SOURCE_DIR "/docs/limits.md", 1_MiB).contents;
    const std::size_t start = kPage.find("\n| " + row);
    if (start == std::string::npos) {
        throw std::runtime_error("docs/limits.md has no row that starts with " + row);
    }
    const std::size_t cell = kPage.find(" | ", start) + 3;
    return without_commas_and_spaces(kPage.substr(cell, kPage.find(" |", cell) - cell));
}

TEST(Limits, InputJustPastThoseOfThePageIsRefusedWithTheirFigure) {
    for (const Probe& probe : kProbes) {
        SCOPED_TRACE(fmt::format("{}: {}", probe.row, probe.arguments));
        const std::string figure = figure_of(probe.row);
        const u64 past = (std::stoull(figure) << (figure.ends_with("MiB") ? 20U : 0U)) + 1;
        const Workspace folder;
        folder.write("star.json", R"({"fabric": {"topology": "star"}})");
        const Exit exit =
            folder.shell(fmt::format(R"(N={}; repeat() {{ yes "$1" | head -n $N | tr -d '\n'; }})"
                                     "\n{}\ntimeout 60 '{}' {}",
                                     past, probe.prepare, STORMSIM_PROGRAM, probe.arguments));
        EXPECT_EQ(exit.code, 2);
        EXPECT_THAT(without_commas_and_spaces(exit.err),
                    ::testing::ContainsRegex("[^0-9]" + figure + "[^0-9]"));
    }
}

TEST(Limits, WhatIsReadTwiceCannotBeAPipe) {
    const Workspace folder;
    ASSERT_EQ(folder.shell("mkfifo pipe").code, 0);
    for (const char* arguments : {"sweep pipe --seeds 2", "correlate pipe", "trace show pipe",
                                  "run empty.json --set workload.size_cdf=pipe"}) {
        const Exit exit = folder.shell(fmt::format("timeout 60 '{}' {}", STORMSIM_PROGRAM, arguments));
        EXPECT_EQ(exit.code, 2) << arguments;
        EXPECT_THAT(exit.err, ::testing::HasSubstr("pipe: cannot read the file: it is not a regular file"));
    }
}

}  // namespace
}  // namespace stormsim
