// How iWARP connections start and end, between two whole chips.

#include "models/wire/segment.h"
#include "testbenches/system/testing/transport.h"

namespace stormsim {
namespace {

using testing::HasSubstr;

class Connecting : public Transport {
  protected:
    using Setups = std::array<StreamSetup, kNodes>;
    using Outcomes = std::array<ConnectionEvent, kNodes>;

    Connecting() {
        config.protocol = Protocol::Iwarp;
        config.tcp.initial_rto = config.tcp.min_rto = 3ms;
        config.tcp.max_rto = config.tcp.close_timeout = 10ms;
        config.tcp.retries = 4;
        lock_step = false;
    }

    /// Without the wire log, which is for RoCE.
    void run(const Testbed::Software& software) {
        Transport::run([&] {
            testbed().set_tap({});
            software();
        });
    }

    /// Makes `near` and `far` anew.
    Setups create_ends(u32 depth = 8) {
        near = &create_end(0, depth);
        far = &create_end(1, depth);
        near->peer = far;
        far->peer = near;
        return {testbed().stream_setup(0, near->qp), testbed().stream_setup(1, far->qp)};
    }

    Outcomes attempt(const Setups& setups) { return testbed().try_connect(near->qp, far->qp, setups); }

    void establish(u32 depth = 8) {
        create_ends(depth);
        testbed().connect(near->qp, far->qp);
    }

    /// The initiator goes first, as it must without an RTR.
    void exchange() {
        transfer(*near, {work(*near, Operation::Send, 700), work(*near, Operation::Read, 1600)});
        transfer(*far, {work(*far, Operation::Write, 1600)});
    }

    Connections& manager(u32 node) { return verbs(node).connections(); }

    ConnectionEvent next_step(u32 node) {
        return manager(node).wait_for_connection_event(1s).value_or(
            ConnectionEvent{.step = ConnectionStep::Failed, .reason = "no event"});
    }

    AsyncReport next_report(u32 node) { return verbs(node).wait_for_async_event(1s).value_or(AsyncReport{}); }

    /// Shows each frame to `pass`, which may change the payload of a segment.
    void tap(std::function<bool(u32 node, const ParsedSegment&, std::span<u8> payload)> pass) {
        testbed().set_tap([pass = std::move(pass)](u32 node, Duration, std::span<u8> frame) {
            const ParsedSegment seen = parse_segment(frame);
            const std::span<u8> payload = frame.subspan(seen.payload_offset, seen.payload_bytes);
            const bool passes = pass(node, seen, payload);
            if (!payload.empty()) {
                // The checksum is the ninth word of the TCP header, which follows IPv4's in these tests.
                const std::span<u8> packet = frame.subspan(34, seen.payload_offset - 34 + seen.payload_bytes);
                packet[16] = packet[17] = 0;
                const u16 sum = transport_checksum(seen.path.remote, seen.path.local, 6, packet);
                packet[16] = static_cast<u8>(sum >> 8U);
                packet[17] = static_cast<u8>(sum);
            }
            return passes;
        });
    }

    End* near = nullptr;
    End* far = nullptr;
};

TEST_P(Connecting, CrcNeedsOneEndAndMarkersGoToTheEndThatAsks) {
    run([&] {
        for (u32 bits = 0; bits < 16; ++bits) {
            SCOPED_TRACE(bits);
            Setups setups = create_ends();
            for (u32 node = 0; node < kNodes; ++node) {
                setups[node].offer.crc = (bits >> node & 1U) != 0;
                setups[node].offer.markers = (bits >> node & 4U) != 0;
            }
            const Outcomes outcomes = attempt(setups);
            std::array<std::vector<u8>, kNodes> first;
            tap([&](u32 node, const ParsedSegment&, std::span<u8> payload) {
                if (first[node].size() < 600) {
                    first[node].assign(payload.begin(), payload.end());
                }
                return true;
            });
            exchange();
            testbed().set_tap({});
            for (u32 node = 0; node < kNodes; ++node) {
                ASSERT_EQ(outcomes[node].step, ConnectionStep::Established) << outcomes[node].reason;
                // The first long FPDU: markers make it longer than its length field says.
                const std::vector<u8>& fpdu = first[node];
                EXPECT_EQ(fpdu.size() > fpdu_bytes(fpdu.at(0) * 256U + fpdu.at(1)),
                          setups[1 - node].offer.markers);
                EXPECT_EQ(std::count(fpdu.end() - 4, fpdu.end(), 0) < 4, bits % 4 != 0);
            }
        }
    });
}

TEST_P(Connecting, EveryRevisionAndRtrStartsOverIpv6OnAVlan) {
    config.ip = {IpVersion::V6, 100};
    lock_step = true;
    run([&] {
        for (const auto& [revision, rtr] :
             {std::pair{1, Rtr::None}, {2, Rtr::None}, {2, Rtr::Send}, {2, Rtr::Write}, {2, Rtr::Read}}) {
            Setups setups = create_ends();
            MpaOffer& offer = setups[0].offer;
            offer.revision = static_cast<u8>(revision);
            offer.rtrs.assign(rtr == Rtr::None ? 0 : 1, rtr);
            offer.inbound_reads = 3;
            offer.private_data.assign(revision == 1 ? 512 : 508, 0x5a);
            setups[1].offer = {.inbound_reads = 5, .private_data = {1, 2, 3}};
            setups[0].options.tcp.mss = 200;  // The Request takes three segments
            const auto [initiator, responder] = attempt(setups);
            ASSERT_EQ(initiator.step, ConnectionStep::Established) << initiator.reason;
            ASSERT_EQ(responder.step, ConnectionStep::Established) << responder.reason;
            EXPECT_EQ(initiator.peer.private_data, setups[1].offer.private_data);
            EXPECT_EQ(responder.peer.private_data, offer.private_data);
            EXPECT_EQ(initiator.agreed.outbound_read_limit, revision == 1 ? 32 : 5);
            EXPECT_EQ(responder.agreed.outbound_read_limit, revision == 1 ? 32 : 3);
            EXPECT_EQ(initiator.agreed.rtr, rtr);
            // Only an RTR lets the responder go first.
            End& first = rtr == Rtr::None ? *near : *far;
            transfer(first, {work(first, Operation::Send, 300)});
        }
    });
}

TEST_P(Connecting, SurvivesTheLossOfAnyOneFrame) {
    run([&] {
        u32 seen = 0;
        for (u32 victim = 0; victim == 0 || victim <= seen; ++victim) {
            SCOPED_TRACE(victim);
            const u32 host = 10 + victim;  // New addresses, so that ARP is needed each time
            for (u32 node = 0; node < kNodes; ++node) {
                manager(node).set_interface(
                    {MacAddress{0x020000000001U + node}, mapped(Ipv4Address{0xc0000200 + 2 * host + node})});
            }
            seen = 0;
            tap([&](u32, const ParsedSegment& frame, std::span<u8>) {
                return (frame.verdict != SegmentVerdict::Tcp || frame.path.local.low % 256 / 2 == host)
                           ? seen++ != victim
                           : true;
            });
            establish();
            testbed().set_tap({});
            transfer(*far, {work(*far, Operation::Send, 8)});
        }
        EXPECT_GE(seen, 8);  // ARP, TCP and MPA take seven frames, and the RTR one more
    });
}

TEST_P(Connecting, QpsPairUpOverADisorderlyLink) {
    config.link.loss = config.link.reorder = config.link.duplicate = 0.1;
    config.tcp.retries = 15;
    run([&] {
        Setups refused = create_ends();
        refused[0].offer.revision = 3;
        EXPECT_THROW(attempt(refused), VerbsError);
        for (u32 count = 0; count < 50; ++count) {
            establish();
            transfer(*far, {work(*far, Operation::Send, 8)});
        }
        Testbed::sleep(100ms);  // For the last retransmissions
    });
}

TEST_P(Connecting, FailuresNameTheirCauseAndFlushTheQp) {
    run([&] {
        const auto fails = [&](const IpAddress& peer, const char* reason) {
            const Setups setups = create_ends();
            post_receive(*near, {});
            manager(0).connect(near->qp, peer, 9, setups[0].options, setups[0].offer);
            EXPECT_THAT(next_step(0).reason, HasSubstr(reason));
            expect_receives(*near, {Status::Flushed});
            expect_error_state(*near);
        };
        u32 frames = 0;
        tap([&](u32, const ParsedSegment&, std::span<u8>) { return ++frames > 0; });
        fails(mapped(Ipv4Address{0xc0000263}), "no neighbour");
        EXPECT_EQ(frames, config.tcp.retries + 1);
        fails(manager(1).address(), "refused");
        tap([](u32, const ParsedSegment&, std::span<u8>) { return false; });
        fails(manager(1).address(), "did not answer");
        EXPECT_THROW(manager(0).listen(9, near->qp, {}), VerbsError);
    });
}

TEST_P(Connecting, RejectionCarriesPrivateData) {
    run([&] {
        const Setups setups = create_ends();
        post_receive(*near, {});
        manager(1).listen(9, far->qp, setups[1].options);
        manager(0).connect(near->qp, manager(1).address(), 9, setups[0].options, {.private_data = {4}});
        const ConnectionEvent request = next_step(1);
        ASSERT_EQ(request.step, ConnectionStep::Requested);
        EXPECT_THAT(request.peer.private_data, testing::ElementsAre(4));
        EXPECT_THAT(testbed().waiting(), testing::Contains(HasSubstr("accept or reject")));
        EXPECT_THROW(manager(1).reject(far->qp, {.private_data = std::vector<u8>(509)}), VerbsError);
        manager(1).reject(far->qp, {.private_data = {5, 6}});
        const ConnectionEvent answer = next_step(0);
        EXPECT_EQ(answer.step, ConnectionStep::Rejected);
        EXPECT_THAT(answer.peer.private_data, testing::ElementsAre(5, 6));
        EXPECT_EQ(next_step(1).step, ConnectionStep::Rejected);
        expect_receives(*near, {Status::Flushed});
    });
}

TEST_P(Connecting, BadStartupFrameEndsBothEnds) {
    struct Case {
        u32 sender;
        u32 offset;
        u8 value;
        const char* reason;  ///< At the other end
        u16 terminate;
    };
    run([&] {
        for (const Case& each : {Case{0, 3, 'x', "key", 0},
                                 {0, 17, 3, "revision", 0},
                                 {1, 9, 'q', "key", 0},
                                 {1, 19, 5, "too long", 0},  // Its last byte never comes
                                 {1, 16, 0x40, "enhanced", 0x2005},
                                 {1, 23, 65, "Reads", 0x2006},
                                 {1, 20, 0, "ready-to-receive", 0x2007},  // Flag A is missing
                                 {1, 22, 0x40, "ready-to-receive", 0x2007}}) {
            SCOPED_TRACE(testing::PrintToString(std::pair(each.sender, each.offset)));
            tap([&](u32 node, const ParsedSegment&, std::span<u8> payload) {
                if (node == each.sender && payload.size() == 24 && payload[0] == 'M') {
                    payload[each.offset] = each.value;
                }
                return true;
            });
            Setups setups = create_ends();
            setups[0].options.startup_timeout = 2ms;
            const Outcomes outcomes = attempt(setups);
            EXPECT_THAT(outcomes[1 - each.sender].reason, HasSubstr(each.reason));
            for (const ConnectionEvent& outcome : outcomes) {
                EXPECT_EQ(outcome.step, ConnectionStep::Failed);
                EXPECT_EQ(raw(outcome.terminate.value_or(TerminateCode{})), each.terminate);
            }
            testbed().set_tap({});
        }
    });
}

TEST_P(Connecting, GracefulCloseFlushesOnlyWhatHasNotSucceeded) {
    run([&] {
        establish();
        Works sends{work(*near, Operation::Send, 8), work(*near, Operation::Send, 8)};
        sends[1].signalled = false;
        transfer(*near, sends);
        post_receive(*near, {});
        post_receive(*far, {});
        Testbed::sleep(kSettleTime);
        manager(0).close(near->qp);
        for (End* end : {near, far}) {
            EXPECT_EQ(next_report(end->node).event, AsyncEvent::Closed);
            expect_receives(*end, {Status::Flushed});
            expect_error_state(*end);
        }
    });
}

TEST_P(Connecting, AbortFlushesUnsignalledRequestsAndResetsThePeer) {
    run([&] {
        establish();
        tap([](u32, const ParsedSegment& segment, std::span<u8> payload) {
            return payload.empty() || has_any(segment.tcp.flags, TcpFlags::Rst);
        });
        Works sends(3, work(*near, Operation::Send, 8));
        sends[0].signalled = sends[1].signalled = false;
        start(*near, sends);
        Testbed::sleep(kSettleTime / 4);
        verbs(0).move_to_error(near->qp);
        expect_sends(*near, std::vector(3, Status::Flushed));
        const AsyncReport report = next_report(1);
        EXPECT_EQ(report.event, AsyncEvent::QpError);
        EXPECT_EQ(report.cause, Cause::ConnectionReset);
        expect_receives(*far, std::vector(3, Status::Flushed));
    });
}

TEST_P(Connecting, SegmentForADestroyedQpIsAnsweredWithAReset) {
    run([&] {
        establish();
        tap([](u32, const ParsedSegment&, std::span<u8>) { return false; });
        verbs(1).destroy_qp(far->qp);
        Testbed::sleep(kSettleTime);
        testbed().set_tap({});
        post(*near, {work(*near, Operation::Write, 8)});
        EXPECT_EQ(next_report(0).cause, Cause::ConnectionReset);
        expect_sends(*near, {Status::Flushed});
    });
}

TEST_P(Connecting, TerminateReachesThePeersSoftware) {
    lock_step = true;
    run([&] {
        establish();
        manager(0).terminate(near->qp, TerminateCode{0x02ff});
        const AsyncReport report = next_report(1);
        EXPECT_EQ(report.event, AsyncEvent::TerminateReceived);
        EXPECT_THAT(report.terminate, testing::ElementsAre(0x02, 0xff, 0, 0));
        for (u32 node = 0; node < kNodes; ++node) {
            AsyncEvent last{};
            while (const auto next = verbs(node).wait_for_async_event(kSettleTime)) {
                last = next->event;
            }
            EXPECT_EQ(last, AsyncEvent::Closed);
        }
    });
}

TEST_P(Connecting, AdvertisedDepthFitsOverThreeLaps) {
    run([&] {
        for (const u32 depth : {1, 3, 64, 100}) {
            establish(depth);
            const Works sends(depth, work(*near, Operation::Send, 8));
            for (u32 lap = 0; lap < 3; ++lap) {
                start(*near, sends);
                EXPECT_EQ(try_post(*near, {sends[0]}).refusal, Refusal::QueueFull);
                EXPECT_EQ(try_post_receive(*far, {}).refusal, Refusal::QueueFull);
                finish(*near, sends);
            }
        }
    });
}

TEST_P(Connecting, FullRawQueueDropsSynsAndTheyComeAgain) {
    constexpr u32 kConnections = 600;
    config.nodes[1].host.interrupt_latency = 50ms;  // Longer than the smallest chip takes to send them all
    config.tcp.initial_rto = config.tcp.max_rto = 200ms;
    config.tcp.retries = 15;
    run([&] {
        const Setups setups = create_ends();
        std::vector<QpNumber> qps[kNodes];
        u32 created = 0;
        // A thread for each, so that the slow interrupts overlap.
        for (u32 thread = 0; thread < 2 * kConnections / 20; ++thread) {
            testbed().spawn([&, node = thread % 2] {
                const CqNumber cq = (node == 0 ? near : far)->send_cq;
                for (u32 count = 0; count < 20; ++count, ++created) {
                    const QpNumber qp = verbs(node).create_qp({.send_cq = cq, .receive_cq = cq});
                    qps[node].push_back(qp);
                }
            });
        }
        while (created < 2 * kConnections) {
            Testbed::sleep(10ms);
        }
        u32 syns = 0;
        tap([&](u32, const ParsedSegment& segment, std::span<u8>) {
            syns += segment.tcp.flags == TcpFlags::Syn ? 1 : 0;
            return true;
        });
        for (const QpNumber qp : qps[1]) {
            manager(1).listen_and_accept(9, qp, setups[1].options, setups[1].offer);
        }
        Testbed::sleep(1s);  // Until node 1's driver has no reason to look at its events
        for (const QpNumber qp : qps[0]) {
            manager(0).connect(qp, manager(1).address(), 9, setups[0].options, setups[0].offer);
        }
        for (u32 event = 0; event < 2 * kConnections; ++event) {
            ASSERT_EQ(next_step(event % 2).step, ConnectionStep::Established);
        }
        EXPECT_GT(syns, kConnections);
        testbed().set_tap({});
    });
}

INSTANTIATE_TEST_SUITE_P(, Connecting, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
