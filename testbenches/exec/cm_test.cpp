// Programs that connect through librdmacm. Its ports are the simulation's own, so tests cannot collide.

#include <arpa/inet.h>
#include <rdma/rdma_cma.h>

#include <bit>

#include "testbenches/exec/testing.h"

namespace stormsim::exec {
namespace {

constexpr const char* kOnRoce = "";
constexpr const char* kOnIwarp = "--set protocol=iwarp";
constexpr const char* kOnI40iw = "--set protocol=iwarp --set personality=i40iw";

/// A channel with one id. Its objects last as long as the process.
struct CmEnd {
    static constexpr u16 kPort = 7471;

    CmEnd() { EXPECT_EQ(rdma_create_id(channel, &id, nullptr, RDMA_PS_TCP), 0); }

    static sockaddr address(const char* text) {
        return std::bit_cast<sockaddr>(sockaddr_in{AF_INET, htons(kPort), {inet_addr(text)}});
    }

    static std::string text_of(const sockaddr* address) {
        std::array<char, INET_ADDRSTRLEN> text{};
        const auto whole = std::bit_cast<sockaddr_in>(*address);
        return inet_ntop(AF_INET, &whole.sin_addr, text.data(), text.size());
    }

    /// Returns an errno, or zero.
    [[nodiscard]] int listen(const char* at) const {
        sockaddr own = address(at);
        return rdma_bind_addr(id, &own) == 0 && rdma_listen(id, 1) == 0 ? 0 : errno;
    }

    void expect(rdma_cm_event_type wanted) {
        rdma_cm_event* event = nullptr;
        ASSERT_EQ(rdma_get_cm_event(channel, &event), 0);
        EXPECT_STREQ(rdma_event_str(event->event), rdma_event_str(wanted));
        last = *event;
        const rdma_conn_param& heard = event->param.conn;
        greeting = heard.private_data_len > 0 ? static_cast<const char*>(heard.private_data) : "";
        rdma_ack_cm_event(event);
    }

    static void make_qp(rdma_cm_id* owner) {
        ibv_qp_init_attr wanted{.cap = {2, 2, 1, 1}, .qp_type = IBV_QPT_RC};
        ASSERT_EQ(rdma_create_qp(owner, nullptr, &wanted), 0);
    }

    void call(const char* to) {
        sockaddr peer = address(to);
        ASSERT_EQ(rdma_resolve_addr(id, nullptr, &peer, 1000), 0);
        expect(RDMA_CM_EVENT_ADDR_RESOLVED);
        ASSERT_EQ(rdma_resolve_route(id, 1000), 0);
        expect(RDMA_CM_EVENT_ROUTE_RESOLVED);
        make_qp(id);
        rdma_conn_param offer{
            .private_data = "hello", .private_data_len = 6, .responder_resources = 3, .initiator_depth = 5};
        ASSERT_EQ(rdma_connect(id, &offer), 0);
    }

    rdma_event_channel* channel = rdma_create_event_channel();
    rdma_cm_id* id = nullptr;
    rdma_cm_event last{};
    std::string greeting;  ///< The private data of `last`
};

class RdmaCm : public ExecTest, public testing::WithParamInterface<const char*> {
  protected:
    /// A RoCE rejection has the InfiniBand specification's reason, and an iWARP one an errno.
    static int rejection(int reason) { return std::string_view(GetParam()).empty() ? reason : -ECONNREFUSED; }
};

TEST_P(RdmaCm, RpingVerifiesItsBytesAfterAServerWasKilledOnItsPort) {
    const Exit exit = script(GetParam(), R"(
        rping -s -P &
        rping -c -a 192.0.2.1 -C 1 || exit
        kill -9 $!; wait $!
        rping -s -V -S 3000 -C 5 &
        rping -c -a 127.0.0.1 -V -v -S 3000 -C 5 && wait $!)");
    ASSERT_THAT(exit, Succeeded());
    EXPECT_THAT(exit.out, testing::HasSubstr("rdma-ping-4: "));
    EXPECT_GE(stored_result()["frames"]["sent"], 5 * 2 * 3)
        << "each ping is read and written, in three frames";
}

TEST_P(RdmaCm, CarriesWhatEachEndSaysThroughARejectionAndAConnection) {
    if (!is_inside(GetParam())) {
        return;
    }
    CmEnd server;
    CmEnd early;
    early.call("192.0.2.2");
    ASSERT_EQ(server.listen("0.0.0.0"), 0);
    EXPECT_EQ(CmEnd().listen("192.0.2.1"), EADDRINUSE);
    EXPECT_EQ(CmEnd().listen("192.0.2.9"), EADDRNOTAVAIL);
    server.expect(RDMA_CM_EVENT_CONNECT_REQUEST);
    ASSERT_EQ(rdma_reject(server.last.id, "busy", 5), 0);
    rdma_destroy_id(server.last.id);
    early.expect(RDMA_CM_EVENT_REJECTED);
    EXPECT_EQ(early.last.status, rejection(28));
    EXPECT_EQ(early.greeting, "busy");

    CmEnd client;
    client.call("192.0.2.1");
    server.expect(RDMA_CM_EVENT_CONNECT_REQUEST);
    rdma_cm_id* const accepted = server.last.id;
    EXPECT_EQ(server.greeting, "hello");
    EXPECT_EQ(server.last.param.conn.responder_resources, 5);
    EXPECT_EQ(server.last.param.conn.initiator_depth, 3);
    EXPECT_STREQ(accepted->verbs->device->name, "storm0");
    EXPECT_EQ(CmEnd::text_of(rdma_get_peer_addr(accepted)), "192.0.2.2");
    EXPECT_EQ(rdma_get_dst_port(accepted), rdma_get_src_port(client.id));
    CmEnd::make_qp(accepted);
    rdma_conn_param answer{
        .private_data = "welcome", .private_data_len = 8, .responder_resources = 4, .initiator_depth = 2};
    ASSERT_EQ(rdma_accept(accepted, &answer), 0);
    client.expect(RDMA_CM_EVENT_ESTABLISHED);
    EXPECT_EQ(client.greeting, "welcome");
    EXPECT_EQ(client.last.param.conn.initiator_depth, 4);
    server.expect(RDMA_CM_EVENT_ESTABLISHED);

    // As when the client is killed.
    rdma_destroy_event_channel(client.channel);
    server.expect(RDMA_CM_EVENT_DISCONNECTED);
    EXPECT_EQ(rdma_disconnect(accepted), 0);
}

INSTANTIATE_TEST_SUITE_P(Exec, RdmaCm, testing::Values(kOnRoce, kOnIwarp, kOnI40iw));

using CmPrograms = ExecTest;

TEST_F(CmPrograms, ACallToAPortWhereNothingListensIsRejectedOnTheWire) {
    const Exit exit = script(kOnRoce, "rping -c -a 192.0.2.2 -C 1");
    EXPECT_NE(exit.code, 0);
    EXPECT_THAT(exit.err, testing::HasSubstr("RDMA_CM_EVENT_REJECTED, error 8"));
    EXPECT_LT(stored_result()["simulated_time_ns"], 1e7) << "waiting for a listener takes none";
}

TEST_F(CmPrograms, PerftestConnectsTwiceOnOnePort) {
    EXPECT_THAT(script(kOnIwarp,
                       "ib_read_bw -R -F -n 5 -s 4096 & ib_read_bw -R -F -n 5 -s 4096 127.0.0.1 && wait $!"),
                Succeeded());
}

TEST_F(CmPrograms, IwarpQpsThatNameEachOtherAreConnected) {
    const Exit exit = pair(kOnIwarp, "ibv_rc_pingpong -c -e -n 5");
    ASSERT_THAT(exit, Succeeded());
    EXPECT_THAT(exit.out, testing::Not(testing::HasSubstr("invalid data")));
}

}  // namespace
}  // namespace stormsim::exec
