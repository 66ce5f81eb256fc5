// Programs that nobody here wrote, on qed with RoCE, and the command itself.

#include <infiniband/verbs.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <csignal>

#include "testbenches/exec/preload/store_decoder.h"
#include "testbenches/exec/testing.h"

namespace stormsim::exec {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

using Exec = ExecTest;

TEST_F(Exec, ShowsEachNodeAsADevice) {
    const Exit exit = stormsim("exec --set link.mtu=4200 -- ibv_devinfo -v");
    ASSERT_THAT(exit, Succeeded());
    for (const char* line : {"hca_id:.storm0", "hca_id:.storm1", "PORT_ACTIVE", "active_mtu:\\s+4096",
                             "::ffff:192.0.2.2, RoCE v2", "25.0 Gbps"}) {
        EXPECT_THAT(exit.out, ContainsRegex(line));
    }
}

class PingPong : public ExecTest, public testing::WithParamInterface<const char*> {};

TEST_P(PingPong, CarriesItsBytesOverTheLink) {
    const Exit exit = pair("", fmt::format("{} -g 0 -c -s 5000 -n 20", GetParam()));
    ASSERT_THAT(exit, Succeeded());
    EXPECT_THAT(exit.out, Not(HasSubstr("invalid data")));
    EXPECT_EQ(stored_result()["frames"]["data"], 2 * 20 * 5) << "five packets of 1,024 bytes, each way";
}

INSTANTIATE_TEST_SUITE_P(Exec, PingPong,
                         testing::Values("ibv_rc_pingpong", "ibv_rc_pingpong -e",
                                         "ibv_srq_pingpong -q 1 -e"));

class Perftest : public ExecTest, public testing::WithParamInterface<const char*> {};

TEST_P(Perftest, Passes) {
    ASSERT_THAT(pair("", fmt::format("{} -F -n 10", GetParam())), Succeeded());
    EXPECT_GE(stored_result()["frames"]["sent"], 20);
}

INSTANTIATE_TEST_SUITE_P(Exec, Perftest, testing::Values("ib_write_lat", "ib_read_bw", "ib_atomic_lat"));

TEST_F(Exec, ATraceReplaysAgainstTheRtl) {
    ASSERT_THAT(pair("--trace --pcap --set link.loss=10% --set host.direct_packets=legacy",
                     "ibv_rc_pingpong -g 0 -e -n 10"),
                Succeeded());
    EXPECT_GT(stored_result()["frames"]["retransmitted"], 0);
    const nlohmann::json checked = result("cosim out/trace.jsonl.zst");
    EXPECT_GT(checked["cosim"]["blocks"]["xstorm"]["compared"], 20);
}

TEST_F(Exec, ADirectPacketArrivesWholeHoweverSlowlyItIsStored) {
    ASSERT_THAT(pair("--set host.direct_packets=enhanced", "ib_send_lat -F -n 10 -s 200"), Succeeded());
    const nlohmann::json doorbell = stored_result()["nodes"][0]["doorbell"];
    EXPECT_GT(doorbell["direct_packets"], 0);
    EXPECT_EQ(doorbell["direct_assembled"], doorbell["direct_packets"]);
}

TEST_F(Exec, RunsWithRtlInTheLoop) {
    ASSERT_THAT(pair("--rtl all", "ibv_rc_pingpong -g 0 -e -n 5"), Succeeded());
    EXPECT_GT(stored_result()["rtl"]["tstorm"]["activations"], 40);
}

TEST_F(Exec, TimeStandsStillWhileTheChipsAreIdle) {
    ASSERT_THAT(script("", "ibv_devinfo; sleep 0.3; ibv_devinfo"), Succeeded());
    EXPECT_LT(stored_result()["simulated_time_ns"], 1e6);
}

TEST_F(Exec, FreesTheObjectsOfAProgramThatIsKilled) {
    // The server prints its QP's number, and then waits for a client.
    const Exit exit = script("", fmt::format(R"(
        for run in first second; do
            stdbuf -oL ibv_rc_pingpong -g 0 -p {} > $run &
            until grep -q QPN $run; do sleep 0.02; done
            kill -9 $!; wait $!
            sleep 0.1; ibv_devinfo > /dev/null
        done
        grep -ho 'QPN 0x[0-9a-f]*' first second | uniq | wc -l)",
                                             10000 + getpid() % 20000));
    ASSERT_THAT(exit, Succeeded());
    EXPECT_EQ(exit.out, "1\n") << "the second gets the number of the first";
}

TEST_F(Exec, NothingOutlivesIt) {
    const Exit exit = script("", R"sh(
        setsid sleep 1000 &
        echo $! > pid
        dirname "$STORMSIM_SOCKET" > folder
        stat -c %a "$(cat folder)")sh");
    ASSERT_THAT(exit, Succeeded());
    EXPECT_EQ(exit.out, "700\n");
    EXPECT_NE(kill(std::stoi(read("pid")), 0), 0);
    EXPECT_NE(shell("test -e \"$(cat folder)\"").code, 0);
}

TEST_F(Exec, ReapsOrphansAndLeavesAloneWhatItInherited) {
    EXPECT_THAT(script("", "(sleep 0.01 & echo $! > pid); while kill -0 $(cat pid); do sleep 0.02; done"),
                Succeeded());
    write("inherits.sh",
          "sleep 100 > /dev/null 2>&1 & echo $! > pid; exec '" STORMSIM_PROGRAM "' exec -- true");
    EXPECT_THAT(shell("sh inherits.sh"), Succeeded());
    EXPECT_EQ(kill(std::stoi(read("pid")), SIGKILL), 0);
}

TEST_F(Exec, KeepsNoClosedChannelAndRegistersNoMemoryThatTheProgramCannotUse) {
    if (!is_inside("")) {
        return;
    }
    ibv_context* const context = ibv_open_device(*ibv_get_device_list(nullptr));
    ibv_comp_channel* const kept = ibv_create_comp_channel(context);
    for (int channel = 0; channel < 200; ++channel) {
        ASSERT_EQ(ibv_destroy_comp_channel(ibv_create_comp_channel(context)), 0);
    }
    EXPECT_NE(ibv_create_cq(context, 4, nullptr, kept, 0), nullptr);
    ucred stormsim{};
    socklen_t size = sizeof stormsim;
    getsockopt(kept->fd, SOL_SOCKET, SO_PEERCRED, &stormsim, &size);
    EXPECT_LT(
        std::ranges::distance(std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", stormsim.pid))),
        100);

    ibv_pd* const pd = ibv_alloc_pd(context);
    constexpr std::size_t kPage = 4096;
    auto* const pages = static_cast<u8*>(
        mmap(nullptr, 3 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(pages + kPage, kPage, PROT_READ);
    EXPECT_NE((ibv_reg_mr)(pd, pages, 3 * kPage, IBV_ACCESS_REMOTE_READ), nullptr);
    EXPECT_NE((ibv_reg_mr)(pd, pages, kPage, IBV_ACCESS_LOCAL_WRITE), nullptr);
    EXPECT_EQ((ibv_reg_mr)(pd, pages, 3 * kPage, IBV_ACCESS_LOCAL_WRITE), nullptr);
    EXPECT_EQ(errno, EFAULT);
}

TEST_F(Exec, ExitsAsItsProgramDoesOrWith125) {
    EXPECT_EQ(script("", "exit 7").code, 7);
    EXPECT_EQ(stored_result()["status"], "fail");
    EXPECT_EQ(stored_result()["exit_code"], 7);
    EXPECT_EQ(stormsim("exec -- sh -c 'kill -SEGV $$'").code, 128 + SIGSEGV);
    EXPECT_EQ(stormsim("exec -- no-such-program").code, 127);
    for (const char* own :
         {"", "--json -- true", "--set no.such=1 -- true", "--set doorbell.overflow=drop -- true",
          "--set protocol=iwarp --set personality=nes -- true", "--rtl tstorm -- true"}) {
        EXPECT_EQ(stormsim(std::string("exec ") + own).code, 125) << own;
    }
    EXPECT_THAT(stormsim("exec --set workload.qps=2 -- true").err, HasSubstr("the program chooses that"));
}

/// The bytes are the GNU assembler's.
TEST(StoreDecoder, KnowsEveryWayToAddressAStore) {
    using Shape = std::tuple<u32, u32, int>;
    const auto shape = [](std::vector<u8> code) {
        code.resize(16);
        const std::optional<preload::Store> store = preload::decode_store(code.data());
        return store ? Shape(store->length, store->bytes, store->source.value_or(store->constant)) : Shape();
    };
    EXPECT_EQ(shape({0x89, 0x10}), Shape(2, 4, 2)) << "mov %edx,(%rax)";
    EXPECT_EQ(shape({0x4c, 0x89, 0x7d, 0x08}), Shape(4, 8, 15)) << "mov %r15,8(%rbp)";
    EXPECT_EQ(shape({0x41, 0x89, 0x04, 0x24}), Shape(4, 4, 0)) << "mov %eax,(%r12)";
    EXPECT_EQ(shape({0x48, 0x89, 0x8c, 0xd8, 0, 1, 0, 0}), Shape(8, 8, 1)) << "mov %rcx,256(%rax,%rbx,8)";
    EXPECT_EQ(shape({0x89, 0x34, 0x85, 0, 1, 0, 0}), Shape(7, 4, 6)) << "mov %esi,256(,%rax,4)";
    EXPECT_EQ(shape({0xc7, 0x40, 0x04, 0x34, 0x12, 0, 0}), Shape(7, 4, 0x1234)) << "movl $0x1234,4(%rax)";
    EXPECT_EQ(shape({0x48, 0x0f, 0xc3, 0x17}), Shape(4, 8, 2)) << "movnti %rdx,(%rdi)";
    EXPECT_EQ(shape({0x66, 0x89, 0x10}), Shape()) << "mov %dx,(%rax)";
    EXPECT_EQ(shape({0x8b, 0x10}), Shape()) << "mov (%rax),%edx";
}

}  // namespace
}  // namespace stormsim::exec
