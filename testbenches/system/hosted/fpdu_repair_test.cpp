// Segments that i40iw's chip leaves to the host, and the FPDUs that come back through the IEQ.

#include <numeric>

#include "testbenches/system/hosted/uda_fixture.h"

namespace stormsim {
namespace {

class HostRepair : public WithUdaQueues {
  protected:
    /// The ends of so many Writes, which are added to the peer's stream.
    std::vector<u32> add_writes(u32 count, u32 bytes) {
        const Sge target = region(0, count * bytes);
        std::vector<u32> ends{static_cast<u32>(peer->stream.size())};
        for (u32 index = 0; index < count; ++index) {
            add_write(part(target, index * bytes, bytes), index);
            ends.push_back(static_cast<u32>(peer->stream.size()));
        }
        return ends;
    }

    /// The peer ignores pause frames, and the smallest chip has room for few segments.
    void send_paced(u32 from, u32 to) {
        peer->send(from, to);
        Testbed::sleep(GetParam() == ChipSize::Smallest ? 50us : 0us);
    }

    void expect_all_placed(Duration time = kSettleTime) {
        settle(time);
        EXPECT_EQ(peer->acknowledged(), peer->stream.size());
        check_memory();
    }

    u64 cstorm_activations() { return testbed().statistics(0).cstorm.activations; }

    /// Only a CQE would wake Cstorm, and a Write has none unless it passes through the IEQ.
    void expect_direct_way() {
        const std::vector<u32> ends = add_writes(1, 64);
        settle();
        const u64 before = cstorm_activations();
        send_paced(ends[0], ends[1]);
        expect_all_placed();
        EXPECT_EQ(cstorm_activations(), before);
    }
};

// Shows: I40IWQPC_Q2ADDR, I40IWQPC_RCVMARKERS, I40IWQPC_RCVMARKOFFSET
TEST_P(HostRepair, AStreamMayBeCutAtEveryOffset) {
    with_peer([&] {
        for (const auto& [markers, crc] : {std::pair(false, true), {true, true}, {true, false}}) {
            open({.initial_sequence = TcpSequence{0xffff'fc01}, .crc = crc}, [&](StreamSetup& setup) {
                setup.offer.markers = markers;
                setup.offer.crc = crc;
            });
            // Pairs of FPDUs of 32 bytes, each cut a byte later than the last. Markers fall among them.
            const std::vector<u32> ends = add_writes(2 * 66, 11);
            for (u32 pair = 0; pair < 66; ++pair) {
                const u32 cut = std::min(ends[2 * pair] + pair + 1, ends[2 * pair + 2] - 1);
                send_paced(ends[2 * pair], cut);
                send_paced(cut, ends[2 * pair + 2]);
                Testbed::sleep(pair % 4 == 0 ? kAWhile : 0us);
            }
            expect_all_placed(3 * kSettleTime);
            expect_direct_way();
        }
    });
}

TEST_P(HostRepair, SegmentsMayComeInAnyOrderAndOverlap) {
    with_peer([&] {
        Random random(6, Random::Stream::Test);
        for (const bool aligned : {true, false}) {
            open({}, [&](StreamSetup& setup) { setup.offer.markers = !aligned; });
            const std::vector<u32> ends = add_writes(40, 300);
            // More gaps than the chip remembers. What it does not acknowledge goes again.
            for (u32 round = 0; round < 20 && peer->acknowledged() != ends.back(); ++round) {
                std::vector<u32> order(40);
                std::iota(order.begin(), order.end(), 0);
                for (u32 index = 0; index < order.size(); ++index) {
                    std::swap(order[index], order[random.below(index + 1)]);
                }
                for (const u32 index : order) {
                    const u32 more = aligned ? 0 : static_cast<u32>(random.below(200));
                    if (ends[index + 1] > peer->acknowledged() && random.below(8) != 0) {
                        send_paced(ends[index], std::min(ends[index + 1] + more, ends.back()));
                    }
                }
                settle(kSettleTime);
            }
            expect_all_placed();
            expect_direct_way();
        }
    });
}

TEST_P(HostRepair, APeerThatKeepsSendingGetsBackToTheDirectWayAfterALoss) {
    config.tcp.min_rto = config.tcp.initial_rto = 100ms;
    run([&] {
        End& near = connect_nodes();
        u32 frames = 0;
        testbed().set_tap([&](u32 node, Duration, std::span<u8>) { return node == 0 || ++frames != 20; });
        const u64 woken = cstorm_activations();
        transfer(*near.peer, {work(*near.peer, Operation::Write, 600 * kWritePayload)});
        EXPECT_EQ(testbed().statistics(1).packet_builder.retransmitted, 1);
        // Each FPDU that the host repairs costs two CQEs.
        EXPECT_THAT(cstorm_activations() - woken, testing::AllOf(testing::Gt(6), testing::Lt(600)));
        testbed().set_tap({});
    });
}

// Shows: I40IWQPC_EXCEPTION_LAN_QUEUE
TEST_P(HostRepair, WhatAnIeqHasNoBufferForIsNotAcknowledged) {
    with_peer([&] {
        open();
        Uda& ieq = make_uda({4, 4, 2048});
        i40iw::FpduRepair repair(bus(), ieq.queue);
        const auto use_ieq = [&](u32 id) {
            change_context(*end, [&](u8* context) {
                i40iw::cqp::RdmaContext::exception_qp.set(context, id);
                repair.add(0, i40iw::cqp::read_connection(context, {}), i40iw::cqp::read_q2(context) + 64);
            });
        };
        const std::vector<u32> ends = add_writes(10, 80);
        const auto send_the_rest = [&] {
            for (u32 from = peer->acknowledged(); from < ends.back(); from += 70) {
                send_paced(from, std::min(from + 70, ends.back()));
            }
            settle();
        };
        use_ieq(ieq.id + 1);
        send_the_rest();
        EXPECT_EQ(peer->acknowledged(), 0) << "with an IEQ that does not exist";
        use_ieq(ieq.id);
        for (u32 round = 1; round <= 4; ++round) {
            send_the_rest();
            EXPECT_EQ(peer->acknowledged(), std::min(round * 4 * 70, ends.back()));
            for (u32 count = 0; count < 2; ++count) {
                repair.serve();
                settle();
            }
        }
        expect_all_placed();
        expect_direct_way();
    });
}

TEST_P(HostRepair, AConnectionMayBeUploadedWhileSegmentsAreOnTheirWayToTheHost) {
    with_peer([&] {
        open();
        const u32 total = add_writes(30, 1000).back();
        const auto send_the_rest = [&] {
            for (u32 from = peer->acknowledged(); from < total; from += 70) {
                send_paced(from, std::min(from + 70, total));
            }
        };
        testbed().spawn(send_the_rest);
        change_context(*end, [](u8*) {});
        settle(15 * kSettleTime);
        send_the_rest();
        expect_all_placed();
    });
}

TEST_P(HostRepair, AFinWaitsForTheFpdusBeforeIt) {
    with_peer([&] {
        open();
        const std::vector<u32> ends = add_writes(2, 500);
        send_paced(0, 100);
        send_paced(100, ends[2]);
        peer->close();
        EXPECT_EQ(next_report(kSettleTime).event, AsyncEvent::Closed);
        EXPECT_THAT(peer->terminate(), testing::IsEmpty());
    });
}

TEST_P(HostRepair, AnFpduThatCannotBeRepairedEndsItsConnection) {
    with_peer([&] {
        for (const auto& [bytes, cause] :
             {std::pair(3000U, Cause::BadCrc), {11000U, Cause::BadSegmentSize}}) {
            open();
            add_writes(1, 9000);
            const Sge target = region(0, bytes);
            peer->add(peer->header(RdmapOpcode::Write, target.key, target.address), pattern(bytes));
            peer->stream.back() ^= 1U;
            const auto total = static_cast<u32>(peer->stream.size());
            for (u32 from = 0; from < total; from += kMss) {
                send_paced(from, std::min(from + kMss, total));
            }
            EXPECT_EQ(next_report(kSettleTime).cause, cause);
            EXPECT_EQ(next_report(kSettleTime).event, AsyncEvent::Closed);
            EXPECT_THAT(peer->terminate(), testing::Not(testing::IsEmpty()));
        }
    });
}

TEST_P(HostRepair, OnlyItsOwnIeqCanHandAConnectionFpdus) {
    with_peer([&] {
        open();
        const Sge target = region(0, 100);
        peer->add(peer->header(RdmapOpcode::Write, target.key, target.address), pattern(100));
        // As a segment from the link it is refused for want of the ACK flag. A repaired one is not screened.
        make_uda().queue.send(segment_frame(peer->segment_at(0, TcpFlags::None), peer->stream), true);
        settle();
        EXPECT_EQ(peer->acknowledged(), 0);
    });
}

INSTANTIATE_TEST_SUITE_P(, HostRepair, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
