// Connections that the host opens itself, and their suspension.

#include "models/wire/segment.h"
#include "testbenches/system/testing/transport.h"

namespace stormsim {
namespace {

class HostOpening : public Transport {
  protected:
    static constexpr Duration kTimeout = 2ms;
    using Setups = std::array<StreamSetup, kNodes>;

    void with(Personality first, Personality second, const Testbed::Software& software) {
        config.protocol = Protocol::Iwarp;
        config.nodes[0].personality = first;
        config.nodes[1].personality = second;
        config.tcp.initial_rto = config.tcp.min_rto = kTimeout;
        config.tcp.max_rto = 4 * kTimeout;
        run([&] {
            testbed().set_tap([this](u32 node, Duration time, std::span<u8> frame) {
                const ParsedSegment segment = parse_segment(frame);
                if (segment.verdict != SegmentVerdict::Tcp) {
                    return true;
                }
                sent.push_back({node, time, segment.tcp.flags, segment.payload_bytes});
                return !loses || !loses(sent.size() - 1);
            });
            software();
        });
    }

    Setups new_ends() {
        Testbed::sleep(10 * kTimeout);
        sent.clear();
        near = &create_end(0);
        far = &create_end(1);
        near->peer = far;
        far->peer = near;
        return {testbed().stream_setup(0, near->qp), testbed().stream_setup(1, far->qp)};
    }

    void expect_connects(const Setups& setups) {
        const auto events = testbed().try_connect(near->qp, far->qp, setups);
        for (u32 node = 0; node < kNodes; ++node) {
            ASSERT_EQ(events[node].step, ConnectionStep::Established) << events[node].reason;
            EXPECT_EQ(events[node].peer.private_data, setups[1 - node].offer.private_data);
        }
        transfer(*far, {work(*far, Operation::Write, 3000)});
        transfer(*near, {work(*near, Operation::Read, 3000)});
    }

    ConnectionEvent next_event(u32 node) {
        return verbs(node).connections().wait_for_connection_event(1s).value();
    }

    void begin(const Setups& setups) {
        verbs(0).connections().connect(near->qp, verbs(1).connections().address(), Testbed::kPort,
                                       setups[0].options, setups[0].offer);
    }

    void survives_any_loss() {
        for (std::size_t lost = 0; lost < 18; ++lost) {
            SCOPED_TRACE(lost);
            Setups setups = new_ends();
            loses = [=](std::size_t number) { return number >= lost / 2 && number <= lost / 2 + lost % 2; };
            for (StreamSetup& setup : setups) {
                setup.offer.rtrs = {lost % 3 == 0 ? Rtr::Read : Rtr::Write};
                setup.offer.markers = lost % 4 == 1;
                setup.offer.private_data.assign(lost, 7);
            }
            expect_connects(setups);
        }
    }

    void takes_segmented_frames() {
        for (u32 round = 0; round < 8; ++round) {
            Setups setups = new_ends();
            for (u32 node = 0; node < kNodes; ++node) {
                setups[node].options.tcp.mss = 152;
                setups[node].options.tcp.receive_window = round % 2 == 0 ? 300 : 100'000;
                for (u32 index = 0; index < 508; ++index) {
                    setups[node].offer.private_data.push_back(static_cast<u8>(index * 7 + node));
                }
            }
            expect_connects(setups);
        }
    }

    void tells_how_it_failed() {
        Setups setups = new_ends();
        post_receive(*near, {});
        begin(setups);
        EXPECT_EQ(next_event(0).cause, Cause::ConnectionReset);
        expect_receives(*near, {Status::Flushed});

        setups = new_ends();
        loses = [](std::size_t) { return true; };
        setups[0].options.tcp.retries = 4;
        begin(setups);
        EXPECT_EQ(next_event(0).cause, Cause::ConnectionLost);
        std::vector<Duration::rep> times;
        for (const Sent& each : sent) {
            times.push_back((each.time - sent[0].time + kTimeout / 2) / kTimeout);
        }
        EXPECT_THAT(times, testing::ElementsAre(0, 1, 3, 7, 11));

        setups = new_ends();
        loses = [](std::size_t number) { return number == 5 || number == 6; };
        setups[1].offer.private_data = {1, 2, 3};
        verbs(1).connections().listen(Testbed::kPort, far->qp, setups[1].options);
        begin(setups);
        EXPECT_EQ(next_event(1).step, ConnectionStep::Requested);
        verbs(1).connections().reject(far->qp, setups[1].offer);
        EXPECT_EQ(next_event(1).step, ConnectionStep::Rejected);
        const ConnectionEvent rejected = next_event(0);
        EXPECT_EQ(rejected.step, ConnectionStep::Rejected);
        EXPECT_EQ(rejected.peer.private_data, setups[1].offer.private_data);
        Testbed::sleep(10 * kTimeout);
        for (u32 node = 0; node < kNodes; ++node) {
            EXPECT_TRUE(std::ranges::any_of(sent, [&](const Sent& each) {
                return each.node == node && has_any(each.flags, TcpFlags::Fin);
            }));
        }
        expect_error_state(*far);

        setups = new_ends();
        loses = {};
        verbs(1).connections().listen(Testbed::kPort, far->qp, setups[1].options);
        begin(setups);
        EXPECT_EQ(next_event(1).step, ConnectionStep::Requested);
        verbs(0).move_to_error(near->qp);
        EXPECT_EQ(next_event(0).cause, Cause::Requested);
        EXPECT_EQ(next_event(1).cause, Cause::ConnectionReset);

        setups = new_ends();
        setups[0].offer.rtrs = {Rtr::Send};
        EXPECT_THROW(begin(setups), VerbsError);
    }

    /// The responder's Write follows its Reply so closely that it reaches the initiator's host.
    void recovers_early_fpdus() {
        Setups setups = new_ends();
        setups[1].offer.may_send_first = true;
        setups[0].offer.rtrs.clear();
        const Works works{work(*far, Operation::Write, 100)};
        verbs(1).connections().listen_and_accept(Testbed::kPort, far->qp, setups[1].options, setups[1].offer);
        begin(setups);
        EXPECT_EQ(next_event(1).step, ConnectionStep::Established);
        const Duration start = Testbed::now();
        post(*far, works);
        EXPECT_EQ(next_event(0).step, ConnectionStep::Established);
        finish(*far, works);
        EXPECT_LT(Testbed::now() - start, kTimeout / 2);
        EXPECT_EQ(testbed().statistics(1).packet_builder.retransmitted, 0);
    }

    void reloads_in_mid_transfer() {
        new_ends();
        testbed().connect(near->qp, far->qp);
        std::array<Works, kNodes> works;
        for (End* end : {near, far}) {
            for (u32 count = 0; count < 9; ++count) {
                works[end->node].push_back(work(*end, kOperations[count % 3], 40'001));
                if (count % 3 == 2) {
                    post_receive(*end->peer, works[end->node].back().remote);
                }
            }
        }
        Testbed::sleep(kTimeout);
        post(*near, works[0]);
        post(*far, works[1]);
        std::vector<u8> last;
        u32 changes = 0;
        for (u32 round = 0; round < 8; ++round) {
            const End& end = round % 2 == 0 ? *near : *far;
            Connections& connections = verbs(end.node).connections();
            const std::size_t before = sent.size();
            while (sent.size() < before + 10) {
                Testbed::sleep(5us);
            }
            connections.suspend(end.qp);
            const std::vector<u8> context = connections.upload_context(end.qp);
            changes += end.node == 0 && std::exchange(last, context) != context ? 1 : 0;
            Testbed::sleep(round % 4 * kTimeout);
            connections.reload_context(end.qp, context);
            connections.resume(end.qp);
        }
        EXPECT_EQ(changes, 4);
        expect_success(*near, works[0]);
        expect_moved(*near, works[0]);
        finish(*far, works[1]);
        EXPECT_GT(testbed().frames_lost_on_link(), 0);
    }

    struct Sent {
        u32 node;
        Duration time;
        TcpFlags flags;
        u32 bytes;
    };
    std::vector<Sent> sent;
    std::function<bool(std::size_t)> loses;
    End* near = nullptr;
    End* far = nullptr;
};

TEST_P(HostOpening, SurvivesTheLossOfAnySegment) {
    with(Personality::Nes, Personality::I40iw, [&] { survives_any_loss(); });
}

TEST_P(HostOpening, TakesStartupFramesInPiecesOutOfOrderAndTwice) {
    config.link.reorder = config.link.duplicate = 0.15;
    config.link.loss = 0.05;
    with(Personality::I40iw, Personality::Nes, [&] { takes_segmented_frames(); });
}

TEST_P(HostOpening, TellsOfRefusalsSilenceRejectionsAndResets) {
    with(Personality::Nes, Personality::Nes, [&] { tells_how_it_failed(); });
}

TEST_P(HostOpening, PassesOnFpdusThatCameTooEarly) {
    config.nodes[0].host.interrupt_latency = 50us;
    with(Personality::Nes, Personality::Qed, [&] { recovers_early_fpdus(); });
}

TEST_P(HostOpening, ReloadsANesContextInMidTransfer) {
    config.link.loss = 0.02;
    with(Personality::Nes, Personality::Nes, [&] { reloads_in_mid_transfer(); });
}

TEST_P(HostOpening, ReloadsAnI40iwContextInMidTransfer) {
    config.link.loss = 0.02;
    with(Personality::I40iw, Personality::I40iw, [&] { reloads_in_mid_transfer(); });
}

INSTANTIATE_TEST_SUITE_P(, HostOpening, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
