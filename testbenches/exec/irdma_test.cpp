// Debian's libirdma on i40iw.

#include <arpa/inet.h>
#include <rdma/rdma_verbs.h>

#include <bit>
#include <thread>

#include "testbenches/exec/testing.h"

namespace stormsim::exec {
namespace {

class Irdma : public ExecTest {
  protected:
    const std::string i40iw = "--set protocol=iwarp --set personality=i40iw";
};

/// A QP with one SGE and no inline data, and a buffer. They last as long as the process.
class IrdmaEnd {
  public:
    explicit IrdmaEnd(rdma_cm_id* id) : id_(id) {
        ibv_qp_init_attr wanted{.cap = {4, 4, 1, 1, 0}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1};
        EXPECT_EQ(rdma_create_qp(id, nullptr, &wanted), 0);
        EXPECT_EQ(wanted.cap.max_send_sge, 1) << "with more, the library takes its ring to be twice as long";
        region_ = rdma_reg_msgs(id, buffer_.data(), buffer_.size());
    }

    void send(u32 bytes) { EXPECT_EQ(rdma_post_send(id_, nullptr, buffer_.data(), bytes, region_, 0), 0); }
    void receive(u32 bytes) { EXPECT_EQ(rdma_post_recv(id_, nullptr, buffer_.data(), bytes, region_), 0); }

    [[nodiscard]] ibv_wc_status next_status(ibv_cq* cq) const {
        ibv_wc completion{};
        while (ibv_poll_cq(cq, 1, &completion) == 0) {
            std::this_thread::yield();
        }
        EXPECT_EQ(completion.qp_num, id_->qp->qp_num);
        return completion.status;
    }

  private:
    rdma_cm_id* id_;
    std::array<char, 64> buffer_{};
    ibv_mr* region_ = nullptr;
};

TEST_F(Irdma, KnowsTheDevice) {
    const Exit exit = stormsim("exec " + i40iw + " -- ibv_devinfo -v");
    ASSERT_THAT(exit, Succeeded());
    for (const char* line :
         {"hca_id:.storm1", "transport:\\s+iWARP", "vendor_id:\\s+0x8086", "max_sge:\\s+3"}) {
        EXPECT_THAT(exit.out, testing::ContainsRegex(line));
    }
}

// Its receive rings and its CQs wrap.
TEST_F(Irdma, ATraceOfRpingReplaysAgainstTheRtl) {
    ASSERT_THAT(script(i40iw + " --trace", "rping -s -V -C 20 & rping -c -a 192.0.2.2 -V -C 20 && wait $!"),
                Succeeded());
    EXPECT_GE(stored_result()["frames"]["data"], 20 * 6) << "four Sends, a Read and a Write for each ping";
    EXPECT_THAT(stormsim("cosim out/trace.jsonl.zst"), Succeeded());
}

// Each WQE has two quanta, so 300 wrap the send ring of 512.
TEST_F(Irdma, PerftestSendsInline) {
    ASSERT_THAT(
        script(i40iw, "run='ib_send_bw -R -F -I 48 -s 48 -t 64 -n 300'\n$run & $run 192.0.2.2 && wait $!"),
        Succeeded());
    EXPECT_GE(stored_result()["frames"]["data"], 300);
}

TEST_F(Irdma, ReadsWhyAReceiveFailedAndHasLatePostsFlushed) {
    if (!is_inside(i40iw)) {
        return;
    }
    auto address = std::bit_cast<sockaddr>(sockaddr_in{AF_INET, htons(7174), {inet_addr("192.0.2.2")}});
    rdma_cm_id* listener = nullptr;
    rdma_cm_id* active = nullptr;
    rdma_cm_id* passive = nullptr;
    ASSERT_EQ(rdma_create_id(nullptr, &listener, nullptr, RDMA_PS_TCP), 0);
    ASSERT_EQ(rdma_bind_addr(listener, &address), 0);
    ASSERT_EQ(rdma_listen(listener, 1), 0);
    ASSERT_EQ(rdma_create_id(nullptr, &active, nullptr, RDMA_PS_TCP), 0);
    ASSERT_EQ(rdma_resolve_addr(active, nullptr, &address, 2000), 0);
    ASSERT_EQ(rdma_resolve_route(active, 2000), 0);
    IrdmaEnd sender(active);
    const std::jthread client([&] {
        EXPECT_EQ(rdma_connect(active, nullptr), 0);
        sender.send(8);
        sender.send(64);
    });
    ASSERT_EQ(rdma_get_request(listener, &passive), 0);
    IrdmaEnd receiver(passive);
    for (u32 posted = 0; posted < 3; ++posted) {
        receiver.receive(8);
    }
    ASSERT_EQ(rdma_accept(passive, nullptr), 0);
    for (const ibv_wc_status status : {IBV_WC_SUCCESS, IBV_WC_LOC_LEN_ERR, IBV_WC_WR_FLUSH_ERR}) {
        EXPECT_EQ(receiver.next_status(passive->recv_cq), status);
    }

    ibv_qp_attr change{.qp_state = IBV_QPS_ERR};
    ASSERT_EQ(ibv_modify_qp(passive->qp, &change, IBV_QP_STATE), 0);
    // The first round might live on a CQE that is left from the failure.
    for (u32 round = 0; round < 2; ++round) {
        receiver.receive(8);
        EXPECT_EQ(receiver.next_status(passive->recv_cq), IBV_WC_WR_FLUSH_ERR);
        receiver.send(8);
        EXPECT_EQ(receiver.next_status(passive->send_cq), IBV_WC_WR_FLUSH_ERR);
    }
}

}  // namespace
}  // namespace stormsim::exec
