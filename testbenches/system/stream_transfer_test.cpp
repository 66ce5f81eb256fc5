// iWARP between two whole chips, over a link that misbehaves.

#include "models/wire/segment.h"
#include "testbenches/system/testing/transport.h"

namespace stormsim {
namespace {

class Streams : public Transport {
  protected:
    Streams() {
        config.protocol = Protocol::Iwarp;
        config.tcp.initial_rto = config.tcp.min_rto = 2ms;
        config.tcp.max_rto = 8ms;
    }

    End& establish(const std::function<void(StreamSetup&)>& adjust, u32 depth = 64) {
        End& near = create_end(0, depth);
        End& far = create_end(1, depth);
        near.peer = &far;
        far.peer = &near;
        std::array setups{testbed().stream_setup(0, near.qp), testbed().stream_setup(1, far.qp)};
        adjust(setups[0]);
        adjust(setups[1]);
        for (const ConnectionEvent& outcome : testbed().try_connect(near.qp, far.qp, setups)) {
            EXPECT_EQ(outcome.step, ConnectionStep::Established) << outcome.reason;
        }
        return near;
    }

    void forget_frames() {
        testbed().set_tap([](u32, Duration, std::span<u8>) { return true; });
    }
};

TEST_P(Streams, EveryByteArrivesOnceInBothDirectionsWhateverTheOptions) {
    config.link.loss = config.link.reorder = config.link.duplicate = 0.02;
    config.tcp.first_sequence = 0xffff0000;
    const std::function<void(StreamSetup&)> adjustments[] = {
        [](StreamSetup&) {},
        [](StreamSetup& setup) {
            setup.options.tcp.sack = setup.options.tcp.timestamps = setup.offer.crc = false;
        },
        [](StreamSetup& setup) { setup.options.tcp.nagle = setup.offer.markers = true; },
        [](StreamSetup& setup) { setup.offer.mulpdu = 9000; },
        [](StreamSetup& setup) { setup.options.tcp.receive_window = 1001; },
    };
    run([&] {
        forget_frames();
        Random random(11, Random::Stream::Test, 0);
        for (const auto& adjust : adjustments) {
            End& near = establish(adjust);
            std::array<Works, kNodes> works;
            for (const End* end : {&near, near.peer}) {
                for (u32 count = 0; count < 18; ++count) {
                    const auto bytes = static_cast<u32>(random.below(count % 2 == 0 ? 200 : 20000));
                    works[end->node].push_back(work(*end, kOperations[count % 3], bytes));
                }
            }
            for (End* end : {&near, near.peer}) {
                for (const Work& each : works[end->node]) {
                    if (each.operation == Operation::Send) {
                        post_receive(*end->peer, each.remote);
                    }
                }
            }
            Testbed::sleep(kSettleTime);
            for (End* end : {&near, near.peer}) {
                post(*end, works[end->node]);
                expect_moved(*end, works[end->node]);
            }
            expect_success(near, works[0]);
            expect_success(*near.peer, works[1]);
        }
        EXPECT_GT(testbed().statistics(1).stream_engine.spilled_segments, 0);
        EXPECT_GT(testbed().statistics(1).packet_builder.retransmitted, 0);
        Testbed::sleep(100ms);
    });
}

// The lost segment spans two SGEs and a page, and its WQE, lap after lap, the end of the send queue.
TEST_P(Streams, SecondConnectionResendsItsOwnBytes) {
    run([&] {
        forget_frames();
        End& first = establish([](StreamSetup&) {}, 2);
        End& second = establish([](StreamSetup&) {}, 2);
        std::vector<std::vector<u8>> copies;
        testbed().set_tap([&](u32 node, Duration, std::span<u8> frame) {
            const ParsedSegment seen = parse_segment(frame);
            const auto payload = frame.subspan(seen.payload_offset, seen.payload_bytes);
            if (node != 0 || payload.size() != 1020) {
                return true;
            }
            copies.emplace_back(payload.begin(), payload.end());
            return copies.size() % 2 == 0;
        });
        for (u32 lap = 0; lap < 12; ++lap) {
            Work lost = work(second, Operation::Write, 1000);
            lost.local = {region(0, 300), region(0, 700)};
            const Works others{work(first, Operation::Write, 3000)};
            start(second, {lost});
            transfer(first, others);
            finish(second, {lost});
            ASSERT_EQ(copies.size(), 2 * (lap + 1));
            EXPECT_EQ(copies.back(), copies[2 * lap]);
        }
    });
}

// Each Terminate waits for the window, which only an ACK from the other terminating end can open.
TEST_P(Streams, BothEndsTerminateWhileTheirWindowsAreFull) {
    config.link.delay = 100us;
    run([&] {
        forget_frames();
        End& near = establish([](StreamSetup& setup) { setup.options.tcp.receive_window = 2000; });
        for (End* end : {&near, near.peer}) {
            Work refused = work(*end, Operation::Write, 20000);
            refused.remote = {region(1 - end->node, 20000, Access::LocalWrite)};
            post(*end, {refused});
        }
        Testbed::sleep(kSettleTime);
        for (End* end : {&near, near.peer}) {
            std::vector<AsyncEvent> events;
            while (const auto report = verbs(end->node).wait_for_async_event(0s)) {
                events.push_back(report->event);
            }
            EXPECT_THAT(events, testing::ElementsAre(AsyncEvent::QpError, AsyncEvent::Closed));
            expect_sends(*end, {Status::Flushed});
        }
    });
}

TEST_P(Streams, CloseWaitsForTheResponseToTheReadyToReceiveRead) {
    config.link.delay = 200us;
    run([&] {
        forget_frames();
        const End& near = create_end(0);
        const End& far = create_end(1);
        StreamSetup setup = testbed().stream_setup(0, near.qp);
        StreamSetup passive = testbed().stream_setup(1, far.qp);
        setup.offer.rtrs = passive.offer.rtrs = {Rtr::Read};
        verbs(1).connections().listen_and_accept(4000, far.qp, passive.options, passive.offer);
        Connections& connections = verbs(0).connections();
        connections.connect(near.qp, verbs(1).connections().address(), 4000, setup.options, setup.offer);
        ASSERT_EQ(connections.wait_for_connection_event(1s).value_or(ConnectionEvent{}).step,
                  ConnectionStep::Established);
        connections.close(near.qp);
        for (u32 node = 0; node < kNodes; ++node) {
            EXPECT_EQ(verbs(node).wait_for_async_event(1s).value_or(AsyncReport{}).event, AsyncEvent::Closed);
        }
    });
}

// RFC 9293 figure 7. Both ends then send an MPA Request, which each must get whole to refuse it.
TEST_P(Streams, SimultaneousOpenGetsAsFarAsMpa) {
    config.link.delay = 200us;
    run([&] {
        u32 syn_acks = 0;
        u32 requests = 0;
        testbed().set_tap([&](u32, Duration, std::span<u8> frame) {
            const ParsedSegment seen = parse_segment(frame);
            syn_acks += seen.tcp.flags == (TcpFlags::Syn | TcpFlags::Ack) ? 1 : 0;
            requests += seen.payload_bytes > 0 ? 1 : 0;
            return true;
        });
        const std::array qps{create_end(0).qp, create_end(1).qp};
        for (u32 node = 0; node < kNodes; ++node) {
            StreamSetup setup = testbed().stream_setup(node, qps[node]);
            setup.options.local_port = 4000;
            verbs(node).connections().connect(qps[node], verbs(1 - node).connections().address(), 4000,
                                              setup.options, setup.offer);
        }
        for (u32 node = 0; node < kNodes; ++node) {
            EXPECT_EQ(
                verbs(node).connections().wait_for_connection_event(1s).value_or(ConnectionEvent{}).step,
                ConnectionStep::Failed);
        }
        EXPECT_EQ(syn_acks, 2);
        EXPECT_EQ(requests, 2);
    });
}

INSTANTIATE_TEST_SUITE_P(, Streams, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
