#pragma once

#include "testbenches/conformance/bench.h"

namespace stormsim::conformance {

/// Opens connections to a listener on node 0 one segment at a time. Node 1's NIC hears nothing meanwhile.
class Caller {
  public:
    static constexpr TcpSequence kFirstSequence{0xfffffffe};

    explicit Caller(Bench& bench) : bench_(bench) {
        bench.testbed.set_tap([this](u32 node, Duration, std::span<u8> frame) {
            if (node == 0) {
                heard = parse_segment(frame);
            }
            return node != 0;
        });
        bench.connections().listen_and_accept(Testbed::kPort, bench.create_qp(), bench.setup.options,
                                              bench.setup.offer);
    }
    ~Caller() { bench_.testbed.set_tap({}); }
    Caller(const Caller&) = delete;
    Caller& operator=(const Caller&) = delete;

    void send(u16 port, const TcpHeaders& tcp, const TcpOptions& options = {},
              std::span<const u8> payload = {}) {
        const TcpPath path{.local = bench_.testbed.verbs(1).connections().address(),
                           .remote = bench_.connections().address(),
                           .remote_mac = bench_.verbs().route_to(bench_.qp).mac,
                           .local_port = port,
                           .remote_port = Testbed::kPort};
        const MacAddress mac = bench_.testbed.verbs(1).route_to(bench_.qp).mac;
        bench_.testbed.inject(1, segment_frame({path, mac, 0, tcp, options}, payload));
    }

    /// Returns the sequence number of the answer.
    TcpSequence syn(u16 port, const TcpOptions& options = {.mss = 1460}) {
        send(port, {.sequence = kFirstSequence, .window = 0xffff, .flags = TcpFlags::Syn}, options);
        Testbed::sleep(Bench::kSettle);
        EXPECT_EQ(heard.tcp.flags, TcpFlags::Syn | TcpFlags::Ack);
        EXPECT_EQ(heard.tcp.acknowledgement, kFirstSequence + 1);
        return heard.tcp.sequence;
    }

    void final_ack(u16 port, TcpSequence answer, std::span<const u8> payload) {
        send(port,
             {.sequence = kFirstSequence + 1,
              .acknowledgement = answer + 1,
              .window = 0xffff,
              .flags = TcpFlags::Ack},
             {}, payload);
        Testbed::sleep(Bench::kSettle);
    }

    /// Whether an MPA Request of revision 1 in the final ACK gets a connection.
    bool request(u16 port, TcpSequence answer) {
        constexpr u8 kRequest[21] = "MPA ID Req Frame\x40\x01";
        final_ack(port, answer, std::span(kRequest).first(20));
        const auto event = bench_.connections().wait_for_connection_event(0s);
        return event && event->step == ConnectionStep::Established;
    }

    ParsedSegment heard;

  private:
    Bench& bench_;
};

}  // namespace stormsim::conformance
