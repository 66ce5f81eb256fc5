// Passive opens, and what concerns the whole device.

#include "testbenches/conformance/caller.h"
#include "testbenches/conformance/cases.h"

namespace stormsim::conformance {
namespace {

void open_passively(Bench& bench, const char* mode, bool by_cookie) {
    Caller caller(bench);
    const TcpSequence answer = caller.syn(1000);
    EXPECT_EQ(answer != bench.setup.options.initial_sequence, by_cookie);
    EXPECT_TRUE(caller.request(1000, answer));
    EXPECT_EQ(std::ranges::count(bench.events, 53, [](const auto& each) { return each[3]; }),
              by_cookie ? 1 : 0);
    bench.measured[mode] =
        raw(bench.settings_of<everest::FunctionSetup>(everest::Command::InitFunction).forwarding);
}

/// A cookie outlives one change of the seed, and not two.
void change_seeds(Bench& bench) {
    Caller caller(bench);
    std::vector<TcpSequence> cookies;
    for (u16 port = 1000; port < 1003; ++port) {
        cookies.push_back(caller.syn(port));
        Testbed::sleep(1ms);
    }
    EXPECT_FALSE(caller.request(1000, cookies[0]));
    EXPECT_TRUE(caller.request(1001, cookies[1]));
}

/// The SYN is forwarded before the port closes, and its answer comes after.
void close_port(Bench& bench) {
    Caller caller(bench);
    caller.send(1000, {.flags = TcpFlags::Syn});
    bench.connections().close_port();
    Testbed::sleep(Bench::kSettle);
    const std::size_t events = bench.events.size();
    caller.send(1001, {.flags = TcpFlags::Syn});
    Testbed::sleep(Bench::kSettle);
    EXPECT_EQ(bench.events.size(), events);
    EXPECT_NE(caller.heard.verdict, SegmentVerdict::Tcp);
    EXPECT_THROW(bench.connections().close_port(), VerbsError);
}

/// All this happens before the host gets to its interrupt. The queue has one page.
void flood_event_queue(Bench& bench) {
    bench.connect();
    std::array<CqNumber, 64> unread{};
    for (CqNumber& cq : unread) {
        cq = bench.verbs().create_cq(4);
        const QpNumber flushed = bench.verbs().create_qp({bench.attributes.pd, cq, cq});
        const ReceiveRequest receive{};
        bench.verbs().post_recv(flushed, {&receive, 1});
        bench.verbs().move_to_error(flushed);
    }
    Testbed::sleep(1ms);
    while (bench.verbs().wait_for_async_event({})) {
    }
    const std::size_t before = bench.events.size();
    for (const CqNumber cq : unread) {
        bench.verbs().req_notify_cq(cq, false);
        Testbed::sleep(200ns);
    }
    Testbed::sleep(5us);
    const std::size_t after = bench.events.size();
    const auto finished = std::make_shared<int>(0);
    for (int ramrod = 0; ramrod < 8; ++ramrod) {
        bench.testbed.spawn([&bench, finished] {
            bench.verbs().create_cq(1);
            ++*finished;
        });
    }
    Testbed::sleep(40us);
    EXPECT_EQ(*finished, 0);
    EXPECT_EQ(bench.events.size(), after + 8);
    Testbed::sleep(1ms);
    EXPECT_EQ(*finished, 8);
    // The last event is the error, and an end of page may lie between the others.
    const std::size_t ends_of_page = (after - 2) / 63 - before / 63;
    bench.measured["RESERVED_EQ_ELEMENTS"] = static_cast<u32>(64 - (after - 1 - before) - ends_of_page);
}

}  // namespace

Cases port_cases() {
    const Fact syn_received = event("PCS_REQUEST1", 53);
    return {{"PassiveOpenByCookie",
             {constant("RDMA_FWD_MODE_RDMA", 1), syn_received, event("INIT_SEED_SUCCEEDED", 62),
              event("PCS_RESPONSE1_SUCCEEDED", 57), event("PCS_REQUEST2", 54),
              event("PCS_RESPONSE2_SUCCEEDED", 58)},
             [](Bench& bench) { open_passively(bench, "RDMA_FWD_MODE_RDMA", true); }},
            {"PassiveOpenByHost",
             {constant("RDMA_FWD_MODE_L2", 0), event("PCS_REQUEST4", 56)},
             [](Bench& bench) { open_passively(bench, "RDMA_FWD_MODE_L2", false); },
             [](SystemConfig& config) { config.nodes[0].everest.forwarding = everest::Forwarding::L2; }},
            {"FinalAckWithDdp",
             {event("PCS_REQUEST3", 55), event("PCS_RESPONSE3_SUCCEEDED", 59)},
             [](Bench& bench) {
                 Caller caller(bench);
                 std::vector<u8> fpdu;
                 append_fpdu(fpdu, ddp_header(RdmapOpcode::Send, RdmaVersion::Ietf), {}, {.crc = true});
                 caller.final_ack(1000, caller.syn(1000), fpdu);
             }},
            {"ArpIsForwardedAndAnswered",
             {event("PCS_REQUEST4", 56), event("PCS_RESPONSE4_SUCCEEDED", 60)},
             [](Bench& bench) {
                 Verbs& other = bench.testbed.verbs(1);
                 const CqNumber cq = other.create_cq(1);
                 other.connections().connect(
                     other.create_qp({.pd = other.allocate_pd(), .send_cq = cq, .receive_cq = cq}),
                     bench.connections().address(), 1, bench.setup.options, bench.setup.offer);
                 EXPECT_EQ(other.connections().wait_for_connection_event(1ms).value().cause,
                           Cause::ConnectionReset);
             }},
            {"SeedChanges",
             {event("UPDATE_SEED_SUCCEEDED", 63)},
             change_seeds,
             [](SystemConfig& config) { config.nodes[0].everest.seed_lifetime = 1ms; }},
            {"ClosePort",
             {{Kind::Ramrod, "CLOSE_PHY_PORT", 16},
              event("CLOSE_PHY_PORT_SUCCEEDED", 64),
              syn_received,
              event("PCS_RESPONSE_FAILED", 61),
              event("SLOW_PATH_COMPLETION_FAILED", 44)},
             close_port},
            {"ConnectionLimit",
             {event("CONNECTION_LIMIT_REACHED", 45)},
             [](Bench& bench) {
                 const QpNumber first = bench.create_qp();
                 bench.create_qp();
                 EXPECT_THROW(bench.create_qp(), VerbsError);
                 bench.verbs().destroy_qp(first);
                 EXPECT_NO_THROW(bench.create_qp());
             },
             [](SystemConfig& config) { config.nodes[0].everest.connections = 2; }},
            {"EventQueueOverflow",
             {event("RNIC_CATASTROPHIC_ERROR", 41),
              {Kind::Source, "RNIC", 0},
              term("RNIC_CATASTROPHIC_ERROR", 0x0208),
              constant("RESERVED_EQ_ELEMENTS", 10)},
             flood_event_queue,
             [](SystemConfig& config) {
                 config.nodes[0].everest.event_pages = 1;
                 config.nodes[0].host.interrupt_latency = 100us;
             }}};
}

}  // namespace stormsim::conformance
