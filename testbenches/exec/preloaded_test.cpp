// What the preloaded library adds to a program: UD QPs, the simulated clock, and servers on loopback.

#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <sys/time.h>

#include <numeric>
#include <sstream>
#include <thread>

#include "testbenches/exec/testing.h"

namespace stormsim::exec {
namespace {

class Preloaded : public ExecTest {
  protected:
    /// A column of the row of figures that perftest prints last.
    static double figure(const Exit& exit, u32 column) {
        std::istringstream row(exit.out.substr(exit.out.find('\n', exit.out.rfind("#bytes"))));
        double value = 0;
        for (u32 each = 0; each <= column; ++each) {
            row >> value;
        }
        return value;
    }
};

/// A device with one CQ and one region. Its objects last as long as the process.
struct DatagramPort {
    static constexpr u32 kQueueKey = 0x1234;

    explicit DatagramPort(const std::string& name) {
        for (ibv_device** device = ibv_get_device_list(nullptr); *device != nullptr; ++device) {
            context = ibv_get_device_name(*device) == name ? ibv_open_device(*device) : context;
        }
        pd = ibv_alloc_pd(context);
        cq = ibv_create_cq(context, 16, nullptr, nullptr, 0);
        key = (ibv_reg_mr)(pd, bytes.data(), bytes.size(), IBV_ACCESS_LOCAL_WRITE)->lkey;
    }

    static int move(ibv_qp* qp, ibv_qp_state state, int mask = 0) {
        ibv_qp_attr change{.qp_state = state, .qkey = kQueueKey, .port_num = 1};
        return ibv_modify_qp(qp, &change, IBV_QP_STATE | mask);
    }

    static void make_ready(ibv_qp* qp) {
        EXPECT_EQ(move(qp, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY), 0);
        EXPECT_EQ(move(qp, IBV_QPS_RTR), 0);
        EXPECT_EQ(move(qp, IBV_QPS_RTS, IBV_QP_SQ_PSN), 0);
    }

    [[nodiscard]] ibv_qp* new_qp() const {
        ibv_qp_init_attr wanted{
            .send_cq = cq, .recv_cq = cq, .cap = {2, 4, 1, 1}, .qp_type = IBV_QPT_UD, .sq_sig_all = 1};
        ibv_qp* const qp = ibv_create_qp(pd, &wanted);
        make_ready(qp);
        return qp;
    }

    [[nodiscard]] ibv_sge sge(u32 offset, u32 length) const {
        return {reinterpret_cast<u64>(&bytes[offset]), length, key};
    }

    [[nodiscard]] std::vector<ibv_wc> collect(int count) const {
        std::vector<ibv_wc> done(count);
        for (int polled = 0; polled < count; std::this_thread::yield()) {
            polled += ibv_poll_cq(cq, count - polled, &done[polled]);
        }
        return done;
    }

    std::array<u8, 2048> bytes{};
    ibv_context* context = nullptr;
    ibv_pd* pd = nullptr;
    ibv_cq* cq = nullptr;
    u32 key = 0;
};

TEST_F(Preloaded, UdPingPongPassesAndItsTraceReplays) {
    for (const char* flags : {"-s 1000", "-s 200 -e"}) {
        const Exit exit = pair("--trace", fmt::format("ibv_ud_pingpong -g 0 -c -n 10 {}", flags));
        ASSERT_THAT(exit, Succeeded());
        EXPECT_THAT(exit.out, testing::Not(testing::HasSubstr("invalid data")));
        EXPECT_EQ(stored_result()["frames"]["sent"], 2 * 10) << "nothing is acknowledged";
        EXPECT_EQ(result("replay out/trace.jsonl.zst")["status"], "pass");
    }
}

TEST_F(Preloaded, EachDatagramArrivesWithItsSource) {
    if (!is_inside("--set host.direct_packets=both")) {
        return;
    }
    DatagramPort from("storm0");
    DatagramPort to("storm1");
    std::iota(from.bytes.begin(), from.bytes.end(), 1);
    ibv_qp* const senders[] = {from.new_qp(), from.new_qp()};
    ibv_qp* const receiver = to.new_qp();
    ibv_ah_attr address{.is_global = 1, .port_num = 1};
    EXPECT_EQ(ibv_create_ah(from.pd, &address), nullptr) << "no NIC has that GID";
    ibv_query_gid(to.context, 1, 0, &address.grh.dgid);
    ibv_sge piece{};
    ibv_send_wr send{.sg_list = &piece, .num_sge = 1, .opcode = IBV_WR_SEND_WITH_IMM};
    send.wr.ud = {ibv_create_ah(from.pd, &address), receiver->qp_num, DatagramPort::kQueueKey};
    ibv_send_wr* refused = nullptr;
    // So many that every ring wraps round.
    for (u32 round = 0; round < 70; ++round) {
        if (round == 33) {
            EXPECT_EQ(DatagramPort::move(senders[1], IBV_QPS_ERR), 0);
            EXPECT_EQ(DatagramPort::move(senders[1], IBV_QPS_RESET), 0);
            DatagramPort::make_ready(senders[1]);
        }
        const u32 length = 240 - round;
        for (const u32 each : {0, 1}) {
            ibv_sge room = to.sge(each * 1024, 1024);
            ibv_recv_wr receive{.sg_list = &room, .num_sge = 1};
            ibv_recv_wr* unposted = nullptr;
            ASSERT_EQ(ibv_post_recv(receiver, &receive, &unposted), 0);
            ibv_port_attr port{};
            ibv_query_port(to.context, 1, &port);  // It is answered after the doorbell has rung
            piece = from.sge(round, length);
            send.wr_id = round;
            send.imm_data = htonl(round);
            send.send_flags = each == 0 ? 0 : IBV_SEND_INLINE;
            ASSERT_EQ(ibv_post_send(senders[each], &send, &refused), 0);
            const ibv_wc sent = from.collect(1)[0];
            ASSERT_EQ(std::tie(sent.status, sent.wr_id), std::tuple(IBV_WC_SUCCESS, round));
        }
        std::vector<ibv_wc> arrived = to.collect(2);
        for (const u32 each : {0, 1}) {
            ibv_wc& got = arrived[each];
            ASSERT_EQ(std::tuple(got.status, got.src_qp, got.byte_len, ntohl(got.imm_data), got.wc_flags),
                      std::tuple(IBV_WC_SUCCESS, senders[each]->qp_num, 40 + length, round,
                                 IBV_WC_GRH | IBV_WC_WITH_IMM));
            ASSERT_EQ(std::memcmp(&to.bytes[each * 1024 + 40], &from.bytes[round], length), 0);
        }
    }
    piece.length = 241;
    EXPECT_EQ(ibv_post_send(senders[0], &send, &refused), EINVAL);
    EXPECT_EQ(refused, &send);

    piece = from.sge(0, 1025);
    send.send_flags = 0;
    ASSERT_EQ(ibv_post_send(senders[0], &send, &refused), 0);
    EXPECT_EQ(from.collect(1)[0].status, IBV_WC_LOC_LEN_ERR) << "it is longer than the path MTU";
    EXPECT_EQ(DatagramPort::move(senders[0], IBV_QPS_RTS), EINVAL);
    EXPECT_EQ(ibv_destroy_ah(send.wr.ud.ah), 0);
}

TEST_F(Preloaded, AVerbsProgramsTcpServerStaysOnLoopback) {
    if (!is_inside("")) {
        return;
    }
    sockaddr_in address{.sin_family = AF_INET};
    socklen_t bytes = sizeof address;
    const int server = socket(AF_INET, SOCK_STREAM, 0);
    ASSERT_EQ(bind(server, reinterpret_cast<sockaddr*>(&address), bytes), 0);
    getsockname(server, reinterpret_cast<sockaddr*>(&address), &bytes);
    EXPECT_EQ(ntohl(address.sin_addr.s_addr), INADDR_LOOPBACK);
}

TEST_F(Preloaded, OnlyTheCounterAndTheTimeOfDayAreSimulated) {
    if (!is_inside("--simulated-clock")) {
        return;
    }
    const DatagramPort port("storm0");
    const auto real_start = std::chrono::steady_clock::now();
    const u64 start = __builtin_ia32_rdtsc();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    EXPECT_LT(__builtin_ia32_rdtsc() - start, 1'000'000);
    EXPECT_GE(std::chrono::steady_clock::now() - real_start, std::chrono::milliseconds(20));
    EXPECT_EQ(shell("true").code, 0) << "a child does not inherit the trap";
}

TEST_F(Preloaded, PerftestMeasuresTheLinkByTheSimulatedClock) {
    // A packet of 1,024 bytes has 82 more on the wire. The link is so slow that the
    // chip's own delays, and a late program, hardly count.
    const Exit exit = pair("--simulated-clock --set link.rate=1Gb/s", "ib_write_bw -F --report_gbits -n 8");
    ASSERT_THAT(exit, Succeeded());
    EXPECT_NEAR(figure(exit, 3), 1024.0 / (1024 + 82), 0.1);
}

}  // namespace
}  // namespace stormsim::exec
