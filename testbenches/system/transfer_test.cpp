// Sends, Writes and Reads that succeed.

#include "testbenches/system/testing/transport.h"

namespace stormsim {
namespace {

using enum Operation;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::PrintToString;

TEST_P(Transport, MovesMessagesOfEverySizeAtEveryMtu) {
    config.link.mtu = 4200_B;
    for (NodeConfig& node : config.nodes) {
        node.chip.rx_buffer.size = std::max(node.chip.rx_buffer.size, 32_KiB);
    }
    run([&] {
        for (const u32 mtu_log2 : {8, 10, 12}) {
            End& end = connect([&](auto& settings) { settings.mtu_log2 = static_cast<u8>(mtu_log2); });
            const u32 mtu = 1U << mtu_log2;
            for (const Operation operation : kOperations) {
                for (const u32 bytes : {0U, 1U, 2U, 3U, mtu - 1, mtu, mtu + 1, 2 * mtu, 70'001U}) {
                    SCOPED_TRACE(PrintToString(std::tuple(operation, bytes, mtu)));
                    wire.reset();
                    transfer(end, {work(end, operation, bytes)});
                    const auto packets = wire.from(operation == Read ? 1 : 0);
                    ASSERT_EQ(packets.size(), std::max(divide_up(bytes, mtu), 1U));
                    EXPECT_EQ(packets.back().payload_bytes, bytes - (packets.size() - 1) * mtu);
                }
            }
        }
    });
}

// Linux sends the same packets in vectors/captures/rxe-ops.pcap.
TEST_P(Transport, SendsThePacketsThatLinuxSends) {
    run([&] {
        End& end = connect();
        Works works{work(end, Send, 5),     work(end, Send, 3001), work(end, Write, 1),
                    work(end, Write, 3002), work(end, Read, 3003), work(end, Read, 1)};
        works[0].solicited = true;
        for (const Work& each : works) {
            transfer(end, {each});
        }
        ASSERT_THAT(wire.names_from(0),
                    ElementsAre("SendOnly 0", "SendFirst 1", "SendMiddle 2", "SendLast 3", "WriteOnly 4",
                                "WriteFirst 5", "WriteMiddle 6", "WriteLast 7", "Read 8", "Read 11"));
        ASSERT_THAT(wire.names_from(1),
                    ElementsAre("Ack 0", "Ack 3", "Ack 4", "Ack 7", "ResponseFirst 8", "ResponseMiddle 9",
                                "ResponseLast 10", "ResponseOnly 11"));
        for (const auto& packet : wire.from(0)) {
            EXPECT_EQ(packet.solicited, packet.name == "SendOnly 0") << packet.name;
        }
        const auto write = wire.named("WriteFirst 5")[0];
        EXPECT_EQ(write.address, works[3].remote[0].address);
        EXPECT_EQ(write.key, works[3].remote[0].key);
        EXPECT_EQ(write.dma_bytes, 3002);
        u32 messages = 0;
        for (const char* name : {"Ack 0", "Ack 3", "Ack 4", "Ack 7", "ResponseLast 10", "ResponseOnly 11"}) {
            EXPECT_EQ(wire.named(name)[0].msn, ++messages) << name;
        }
    });
}

TEST_P(Transport, EmptyMessagesTakeAPsnAndNeedNoKey) {
    run([&] {
        End& end = connect();
        const Sge nowhere{VirtualAddress{0xdead0000}, 0, Key{0x123456}};
        transfer(end, {{Send, {}, {}}, {Write, {}, {nowhere}}, {Read, {}, {nowhere}}, work(end, Send, 8)});
        EXPECT_THAT(wire.names_from(0), ElementsAre("SendOnly 0", "WriteOnly 1", "Read 2", "SendOnly 3"));
        transfer(end,
                 {{Send, {nowhere}, {nowhere}}, {Write, {nowhere}, {nowhere}}, {Read, {nowhere}, {nowhere}}});
    });
}

TEST_P(Transport, GathersAndScattersOverKeys) {
    run([&] {
        End& end = connect();
        const auto regions = [&](u32 node, const std::vector<u32>& sizes) {
            std::vector<Sge> sges;
            sges.reserve(sizes.size());
            for (const u32 bytes : sizes) {
                sges.push_back(bytes == 0 ? Sge{} : region(node, bytes));
            }
            return sges;
        };
        const std::vector<std::vector<u32>> lists{{1, 1},          {kMtu, kMtu},         {700, 9000, 3},
                                                  {1, 2, 3, 4},    {0, 1500, 0, 77},     {kMtu, 0, 0, 1},
                                                  {5000, 1, 0, 0}, {300, 301, 302, 4097}};
        for (const std::vector<u32>& sizes : lists) {
            SCOPED_TRACE(PrintToString(sizes));
            const u32 total = Work{.local = regions(0, sizes)}.bytes();
            std::vector<u32> roomier(sizes.rbegin(), sizes.rend());
            roomier.back() += 100;
            transfer(end, {{Write, regions(0, sizes), {region(1, total)}},
                           {Read, regions(0, sizes), {region(1, total)}},
                           {Send, regions(0, sizes), regions(1, roomier)},
                           {Send, {region(0, total)}, regions(1, sizes)}});
        }
    });
}

TEST_P(Transport, InlineDataOfEveryLengthWrapsRoundTheRing) {
    run([&] {
        End& end = create_end(0, 3);
        connect(end, create_end(1, 3));
        const Sge source = region(0, 2 * kMostInlineBytes);
        const Sge sink = region(1, kMostInlineBytes);
        for (u32 bytes = 1; bytes <= kMostInlineBytes; ++bytes) {
            SCOPED_TRACE(bytes);
            const Sge keyless{source.address + bytes, bytes, Key{}};
            for (const Operation operation : {Send, Write}) {
                memory(1).fill(sink, 0);
                transfer(
                    end,
                    {{.operation = operation,
                      .local = {part(keyless, 0, bytes / 3), part(keyless, bytes / 3, bytes - bytes / 3)},
                      .remote = {sink},
                      .inline_data = true}});
            }
        }
    });
}

TEST_P(Transport, AQueueHoldsExactlyItsDepth) {
    run([&] {
        for (const u32 depth : {1, 3, 64, 100}) {
            SCOPED_TRACE(depth);
            End& end = create_end(0, depth, depth);
            connect(end, create_end(1, depth, depth));
            const Sge source = region(0, kMostInlineBytes);
            const Sge sink = region(1, 64);
            const Works works(depth, {.operation = Send,
                                      .local = {source},
                                      .remote = {sink, region(1, 64), region(1, 64), region(1, 64)},
                                      .inline_data = true});
            for (u32 lap = 0; lap < 3; ++lap) {
                start(end, works);
                EXPECT_EQ(try_post(end, {works[0]}).refusal, Refusal::QueueFull);
                EXPECT_EQ(try_post_receive(*end.peer, {sink}).refusal, Refusal::QueueFull);
                Testbed::sleep(kAckTimeout);
                finish(end, works);
            }
        }
    });
}

TEST_P(Transport, QueueCountersWrapAtSixteenBits) {
    constexpr u32 kBatch = 1000;
    lock_step = false;
    run([&] {
        End& end = create_end(0, kBatch, kBatch);
        connect(end, create_end(1, kBatch, kBatch));
        Works works(kBatch, {.operation = Send, .signalled = false});
        works.back().signalled = true;
        while (end.sends_posted < 0x10000 && !HasFailure()) {
            wire.reset();
            transfer(end, works);
        }
        verbs(0).move_to_error(end.qp);
        expect_error_state(end);
        verbs(1).move_to_error(end.peer->qp);
        expect_error_state(*end.peer);
    });
}

TEST_P(Transport, UnsignalledRequestsGiveNoCompletion) {
    run([&] {
        End& end = connect();
        Works works;
        for (u32 index = 0; index < 40; ++index) {
            works.push_back(work(end, kOperations.at(index % 3), 100 * index));
            works.back().signalled = index % 10 == 9;
        }
        // More than the queue's depth in all, so the later completions must have freed the silent ones.
        transfer(end, works);
        transfer(end, works);
    });
}

TEST_P(Transport, AFenceWaitsForEveryEarlierRead) {
    run([&] {
        End& end = connect();
        Works works{work(end, Read, 100), work(end, Read, 100), work(end, Send, 100)};
        works[2].local = works[1].local;
        works[2].fence = true;
        wire.lose("ResponseOnly 1");
        transfer(end, works);
        ASSERT_THAT(wire.names_from(0), ElementsAre("Read 0", "Read 1", "Read 1", "SendOnly 2"));
        EXPECT_GT(wire.from(0).back().time, wire.named("ResponseOnly 1").back().time);
    });
}

TEST_P(Transport, ReadsOutstandingReachTheLimitAndNoMore) {
    config.link.delay = 1ms;
    for (NodeConfig& node : config.nodes) {
        node.chip.rx_buffer.size = 16_MiB;  // Headroom for so long a cable
    }
    run([&] {
        for (const u32 limit : {1U, 2U, 9U, kMostReads}) {
            End& end = create_end(0, 128);
            connect(end, create_end(1), [&](auto& settings) {
                settings.outbound_read_limit = settings.inbound_read_limit = static_cast<u8>(limit);
            });
            Works works;
            while (works.size() < limit + 10) {
                works.push_back(work(end, Read, 10));
            }
            wire.reset();
            transfer(end, works);
            const auto requests = wire.from(0);
            const auto responses = wire.from(1);
            ASSERT_EQ(requests.size(), works.size());
            ASSERT_EQ(responses.size(), works.size());
            EXPECT_LT(requests[limit - 1].time, responses[0].time + config.link.delay);
            for (u32 index = limit; index < requests.size(); ++index) {
                EXPECT_GT(requests[index].time, responses[index - limit].time + config.link.delay);
            }
        }
    });
}

TEST_P(Transport, AcksAreCoalescedInEveryInterval) {
    config.roce.ack_interval = 20;
    run([&] {
        End& first = connect();
        End& second = connect([](auto& settings) { settings.send_psn = settings.receive_psn = Psn{1000}; });
        const Works works{work(first, Write, 105 * kMtu)};
        start(first, works);
        transfer(second, works);
        finish(first, works);
        EXPECT_THAT(wire.names_from(1),
                    testing::UnorderedElementsAre("Ack 19", "Ack 39", "Ack 59", "Ack 79", "Ack 99", "Ack 104",
                                                  "Ack 1019", "Ack 1039", "Ack 1059", "Ack 1079", "Ack 1099",
                                                  "Ack 1104"));
    });
}

TEST_P(Transport, PausingBothDirectionsLosesNothing) {
    for (NodeConfig& node : config.nodes) {
        // Placement is then far slower than fetching.
        node.chip.pcie.write_credits = 1;
        node.chip.pcie.tags = 64;
        node.chip.scheduler = {};
        node.chip.packet_builder = {};
        node.chip.rx_buffer.size = std::min(node.chip.rx_buffer.size, 32_KiB);
    }
    run([&] {
        std::vector<std::pair<End*, Works>> flows;
        for (const Operation operation : kOperations) {
            End& end = connect();
            for (End* side : {&end, end.peer}) {
                flows.emplace_back(side, Works(4, work(*side, operation, 60'000)));
            }
        }
        for (const auto& [end, works] : flows) {
            start(*end, works);
        }
        for (const auto& [end, works] : flows) {
            expect_success(*end, works);
            expect_moved(*end, works);
        }
        EXPECT_THAT(wire.naks(), IsEmpty());
        for (u32 node = 0; node < kNodes; ++node) {
            EXPECT_GT(testbed().statistics(node).mac.paused.value(), 0);
            EXPECT_EQ(testbed().statistics(node).packet_builder.retransmitted, 0);
        }
    });
}

}  // namespace
}  // namespace stormsim
