#include "testbenches/script/parser.h"

#include <gmock/gmock.h>

#include "models/base/input_error.h"

namespace stormsim::script {
namespace {

using testing::HasSubstr;

ScriptFile parsed(const std::string& text) { return parse({"x.verbs", text}); }

std::string refusal_of(const std::string& text) {
    try {
        parsed(text);
    } catch (const InputError& error) {
        return error.what();
    }
    return "accepted";
}

TEST(Parser, SuppliesAQpBuffersAReceiveAndAFinalWait) {
    const Script script = parsed("send 100 sges=3 repeat=2").script;
    std::vector<Action> actions;
    for (const Step& step : script.steps) {
        actions.push_back(step.action);
    }
    using enum Action;
    EXPECT_EQ(actions, (std::vector{Receive, Send, Receive, Send, Wait}));
    EXPECT_EQ(script.steps[0].node, 1);
    EXPECT_EQ(script.steps[0].bytes(), 100);
    const std::vector<Span>& sges = script.steps[1].local;
    ASSERT_EQ(sges.size(), 3);
    EXPECT_EQ(sges[2].bytes, 34);
    EXPECT_GT(sges[1].offset, sges[0].offset + sges[0].bytes);
    EXPECT_GT(script.steps[3].local[0].offset, sges[2].offset + sges[2].bytes);
    EXPECT_EQ(script.connections.at(0).ends[0].send_depth, 2);
}

TEST(Parser, SuppliesNoReceiveWhereTheScriptPostsItsOwn) {
    EXPECT_EQ(parsed("send 8\nrecv 8").script.steps.size(), 3);
    EXPECT_EQ(parsed("send 8 no_recv").script.steps.size(), 2);
    EXPECT_EQ(parsed("send 8\nrecv 8 node=0").script.steps.size(), 4);
}

TEST(Parser, ReadsWhatPeopleTypeAsTheCleanForm) {
    for (const char* text :
         {"set link.mtu=4200\nregion a 8KiB\nwrite 1KiB+8 local=a+4KiB,a-1 node=1 unsignalled\n",
          "\ufeffSET link.mtu = \"4200\" # jumbo\r\nRegion\tA 8 KiB\r\n"
          "  Write node = 1 unsignaled 1 kib + 8\u00a0local=a + 4 KiB, a-1#x",
          "set link.mtu=4200\rregion a 8192\rwrite 1024+8 local=a+4096,a-1 node=1 unsignalled"}) {
        SCOPED_TRACE(text);
        const ScriptFile file = parsed(text);
        EXPECT_EQ(file.settings.at(0).key + '=' + file.settings.at(0).text, "link.mtu=4200");
        const Step& step = file.script.steps.at(0);
        EXPECT_EQ(std::tuple(step.line, step.node, step.signalled, step.bytes()),
                  std::tuple(3, 1, false, 1032));
        EXPECT_EQ(std::pair(step.local.at(0).offset, step.local.at(1).offset),
                  (std::pair<i64, i64>(4096, -1)));
        EXPECT_EQ(file.script.regions.at(step.local[0].region).bytes, 8192);
    }
}

TEST(Parser, TurnsComparisonsIntoRanges) {
    const Script script =
        parsed("expect frames.sent>3\nexpect frames.sent < 3\nexpect frames.sent == 3").script;
    EXPECT_EQ(script.counts.at(0).min, 4);
    EXPECT_EQ(script.counts.at(1).max, 2);
    EXPECT_EQ(std::tuple(script.counts.at(2).min, script.counts.at(2).max), std::tuple(3, 3));
}

TEST(Parser, NamesTheLineAndTheCause) {
    const std::pair<std::string, const char*> cases[] = {
        {"\n# c\nwirte 8", R"(x.verbs:3: unknown statement "wirte"; the nearest is "write")"},
        {"write 8 fenced", R"(unknown option "fenced"; the nearest is "fence")"},
        {"write 8 repaet=2", R"(the nearest is "repeat=")"},
        {"write 8 expect=remote_acces", R"(the nearest is "remote_access")"},
        {"write 8 expect=none", "unknown status"},
        {"write", "the size is missing"},
        {"write 64K", "ambiguous"},
        {"write 8 node=2", "node=2 is out of range"},
        {"write 8 node=0 node=1", "node= is given twice"},
        {"write 8 qp=mian", R"(unknown QP "mian"; the nearest is "main")"},
        {"region buffer 8\nread 8 local=bufer", R"(the nearest is "buffer")"},
        {"region a 8 node=0\nwrite 8 remote=a", "needs one on node 1"},
        {"region a 8\nregion a 8", "has a region a already"},
        {"region auto 8", "a meaning of its own"},
        {"region <b> 8", "a name starts with a letter"},
        {"region a 8 access=remote_write", "only together with local_write"},
        {"write 8\nqp main pd=1", "declared or used already"},
        {"write 1+2+3+4+5", "at most 4 SGEs"},
        {"write 1+2 sges=3", "disagree"},
        {"write 257 inline", "up to 256 bytes"},
        {"region a 8\nwrite 8 local=a+1MiB inline", "must lie in its region"},
        {"region a 8\nderegister a\nderegister a", "deregistered already"},
        {"qp main type=uc\nread 8", "only RC and XRC have Reads"},
        {"qp main type=ud\nwrite 8", "a UD QP has no write"},
        {"qp main type=ud\nsend 241 inline", "at most 240 bytes"},
        {"qp main type=xrc\nwrite 8", "must name an SRQ"},
        {"qp main type=uc node=0\nqp main node=1", "the same type="},
        {"send 8 bad_qkey", "only a UD QP has a Q_Key"},
        {"send 8 immediate=0x100000000", "not a whole number from 0 to 0xffffffff"},
        {"compare_swap 1", "the value to swap in is missing"},
        {"drain\nwait", "needs a resume"},
        {"resume", "has not been drained"},
        {"write 8\nreconnect", "needs an idle QP"},
        {"drop 3", "unknown target"},
        {"drop frame 0", "out of range"},
        {"drop frame 2 repeat=2\ncorrupt frame 3", "line 1 has a fault for number 3"},
        {"delay dma_read 1", "as in by=10us"},
        {"pause 10", "unit"},
        {"wait 5us", R"(unknown option "5us")"},
        {"expect frames.retransmited > 1", R"(the nearest is "frames.retransmitted")"},
        {"expect frames.sent", "an event or a comparison"},
        {"set workload.size=8", "has no effect"},
        {"set seed=1\nset seed=2", "set on line 1 already"},
        {"version 2\nwarp 9", "version 2 is not supported"},
        {std::string("w\0r\0", 4), "UTF-16"},
        {std::string(5000, 'x'), "longer than 4096"},
        {"write 0 repeat=30000\nwrite 0 repeat=3000", "x.verbs:2: more than 32767 are outstanding"},
        {"pause 1ns\nwrite 0 repeat=100000", "more than 100000 steps"},
        {"write 100MiB repeat=2", "buffers take more than 256MiB"},
        {"region a 1MiB\nwrite 1MiB local=a remote=a repeat=257", "moves more than 256MiB"},
        {"write 1 remote=past_end repeat=5000", "more than 4096 regions"}};
    for (const auto& [text, cause] : cases) {
        EXPECT_THAT(refusal_of(text), testing::AllOf(testing::StartsWith("x.verbs:"), HasSubstr(cause)));
    }
}

}  // namespace
}  // namespace stormsim::script
