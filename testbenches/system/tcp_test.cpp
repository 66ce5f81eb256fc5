// TCP as the wire shows it. Expected values are worked out from the RFCs' rules.

#include "testbenches/system/testing/stream_fixture.h"

namespace stormsim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class Tcp : public AgainstAPeer {
  protected:
    static PeerTerms without_sack() {
        PeerTerms terms;
        terms.syn.sack_permitted = false;
        return terms;
    }

    /// Opens a connection on which the peer acknowledges nothing by itself, and posts so many full segments.
    void write(u32 segments, const PeerTerms& terms = {}) {
        open(terms);
        peer->answers = false;
        post(*end, {request(Operation::Write, segments * kWritePayload)});
    }

    void finish_write() {
        peer->answers = true;
        peer->acknowledge(static_cast<u32>(peer->heard.size()));
        expect_sends(*end, {Status::Success});
    }

    static std::vector<u32> segments(u32 first, u32 count) {
        std::vector<u32> offsets;
        for (u32 index = first; index < first + count; ++index) {
            offsets.push_back(index * kMss);
        }
        return offsets;
    }

    /// Has the peer add so many Writes of one full segment each.
    void add_segments(u32 count) {
        for (u32 index = 0; index < count; ++index) {
            add_write(region(0, kWritePayload), index);
        }
    }
};

// RFC 5681: three segments at first, and then one more for each ACK.
TEST_P(Tcp, SlowStartsAgainAfterIdling) {
    with_peer([&] {
        write(12);
        EXPECT_EQ(data_sent(), segments(0, 3));
        peer->acknowledge(kMss);
        EXPECT_EQ(data_sent(), segments(3, 2));
        peer->acknowledge(5 * kMss);
        EXPECT_EQ(data_sent(), segments(5, 5));
        finish_write();
        settle(2 * kRto);
        peer->answers = false;
        post(*end, {request(Operation::Write, 12 * kWritePayload)});
        EXPECT_EQ(data_sent(), segments(12, 3));
        finish_write();
    });
}

TEST_P(Tcp, OnlyPureDuplicatesStartOneFastRetransmit) {
    config.tcp.initial_window = 10;
    with_peer([&] {
        write(10, without_sack());
        EXPECT_EQ(data_sent(), segments(0, 10));
        add_segments(3);
        peer->flush();
        EXPECT_THAT(data_sent(), IsEmpty());
        peer->acknowledge(0);
        peer->acknowledge(0);
        EXPECT_THAT(data_sent(), IsEmpty());
        for (int count = 0; count < 4; ++count) {
            peer->acknowledge(0);
        }
        EXPECT_EQ(data_sent(), segments(0, 1));
        // RFC 6582: a partial ACK names the next loss.
        peer->acknowledge(4 * kMss);
        EXPECT_EQ(data_sent(), segments(4, 1));
        finish_write();
    });
}

TEST_P(Tcp, RecoveryHalvesTheWindowWhichThenGrowsASegmentARoundTrip) {
    config.tcp.initial_window = 10;
    with_peer([&] {
        write(40);
        settle();
        peer->acknowledge(0, {{kMss, 4 * kMss}});
        EXPECT_EQ(data_sent(), segments(0, 1));
        peer->acknowledge(10 * kMss);
        EXPECT_EQ(data_sent(), segments(10, 5));
        peer->acknowledge(15 * kMss);
        EXPECT_EQ(data_sent(), segments(15, 6));
        finish_write();
    });
}

TEST_P(Tcp, SackResendsOnlyTheHoles) {
    config.tcp.initial_window = 12;
    with_peer([&] {
        write(12);
        settle();
        peer->acknowledge(kMss, {{2 * kMss, 5 * kMss}});
        peer->acknowledge(kMss, {{7 * kMss, 12 * kMss}, {2 * kMss, 5 * kMss}});
        EXPECT_THAT(data_sent(), ElementsAre(kMss, 5 * kMss, 6 * kMss));
        finish_write();
    });
}

// Twenty short requests do not fit the context, so the log is read back from behind the HMC.
TEST_P(Tcp, ResendsAnyMessageOfTheLogFromItsWqe) {
    with_peer([&] {
        open({.markers = true});
        peer->answers = false;
        Works works;
        for (u32 index = 0; index < 20; ++index) {
            works.push_back(request(index % 2 == 0 ? Operation::Write : Operation::Send, 60 + index));
            works.back().inline_data = index % 3 == 0;
        }
        post(*end, works);
        const std::vector<u32> first = data_sent(2ms);
        ASSERT_THAT(first, SizeIs(20));
        const auto all = static_cast<u32>(peer->heard.size());
        for (const u32 reported : {first[3], first[15]}) {
            peer->acknowledge(0, {{first[1], reported}});
        }
        peer->acknowledge(0, {{first[17], all}, {first[1], first[15]}});
        EXPECT_THAT(data_sent(1ms), ElementsAre(0));
        peer->acknowledge(0, {{first[18], all}, {first[1], first[16]}});
        EXPECT_THAT(data_sent(1ms), ElementsAre(first[16]));
        peer->acknowledge(all);
        expect_sends(*end, std::vector(20, Status::Success));
    });
}

// RFC 6298: the timeout doubles. An ACK in the middle of an FPDU leaves only its rest to send.
TEST_P(Tcp, TimeoutBacksOffAndThenGivesUp) {
    config.tcp.retries = 3;
    with_peer([&] {
        write(2);
        settle();
        peer->acknowledge(1001);
        const Duration start = Testbed::now();
        std::vector<i64> times;
        for (const HeardSegment& segment : settle(16 * kRto)) {
            if (peer->offset_of(segment.tcp.sequence) == 1001) {
                times.push_back((segment.time - start) / kRto);
            }
        }
        EXPECT_THAT(times, ElementsAre(1, 3, 7));
        EXPECT_TRUE(peer->heard_reset);
        expect_sends(*end, {Status::RetryExceeded});
        EXPECT_EQ(next_report().cause, Cause::ConnectionLost);
    });
}

// RFC 6298: with steady samples the variation dies away.
TEST_P(Tcp, TimeoutFollowsTheRoundTrip) {
    config.tcp.initial_rto = 1s;
    config.tcp.min_rto = 1ms;
    with_peer([&] {
        write(1);
        for (u32 round = 1; round <= 30; ++round) {
            settle(round == 1 ? 900us : 950us);
            peer->acknowledge(round * kMss);
            expect_sends(*end, {Status::Success});
            post(*end, {request(Operation::Write, kWritePayload)});
        }
        // After steady round trips of about 1 ms it is near that, far from where it started.
        EXPECT_THAT(data_sent(900us), SizeIs(1));
        EXPECT_THAT(data_sent(1ms), SizeIs(1));
        finish_write();
    });
}

TEST_P(Tcp, ProbesAClosedWindowAndCutsFpdusToFitASmallOne) {
    config.tcp.retries = 1;
    with_peer([&] {
        open();
        peer->window = 0;
        peer->acknowledge(0);
        settle();
        post(*end, {request(Operation::Write, 300)});
        for (u32 probe = 0; probe < 3; ++probe) {
            const std::vector<HeardSegment> sent = settle(kRto * (1 << probe) + kAWhile);
            ASSERT_THAT(sent, SizeIs(1));
            EXPECT_EQ(peer->offset_of(sent[0].tcp.sequence + 1), 0);
            peer->acknowledge(0);
        }
        peer->window = 7;  // Times 16
        peer->acknowledge(0);
        EXPECT_THAT(data_sent(), ElementsAre(0, 112, 224));
        expect_sends(*end, {Status::Success});
        EXPECT_THAT(peer->fpdus(), SizeIs(1));
    });
}

TEST_P(Tcp, KeepAliveEndsOnlyASilentConnection) {
    config.tcp.keep_alive = 10ms;
    config.tcp.keep_alive_interval = 2ms;
    config.tcp.keep_alive_probes = 3;
    with_peer([&] {
        open();
        EXPECT_THAT(settle(9ms), IsEmpty());
        EXPECT_THAT(settle(4ms), SizeIs(2));
        peer->acknowledge(0);
        EXPECT_THAT(settle(9ms), IsEmpty());
        EXPECT_THAT(settle(6ms), SizeIs(3));
        EXPECT_EQ(next_report(2ms).cause, Cause::ConnectionLost);
    });
}

TEST_P(Tcp, NagleJoinsSmallFpdusUntilTheAckComes) {
    config.tcp.nagle = true;
    with_peer([&] {
        open();
        peer->answers = false;
        post(*end, Works(20, request(Operation::Write, 80)));
        // Each FPDU takes 100 bytes, and 14 fit a segment.
        EXPECT_THAT(data_sent(2ms), ElementsAre(0, 100));
        peer->acknowledge(100);
        EXPECT_THAT(data_sent(), IsEmpty());
        peer->acknowledge(1500);
        EXPECT_THAT(data_sent(), ElementsAre(1500));
        peer->acknowledge(2000);
        expect_sends(*end, std::vector(20, Status::Success));
        EXPECT_THAT(peer->fpdus(), SizeIs(20));
    });
}

TEST_P(Tcp, DelaysTheAckOfOneSegmentAndNotOfTwo) {
    with_peer([&] {
        open();
        add_segments(3);
        peer->send(0, kMss, TcpFlags::Ack);
        EXPECT_THAT(settle(1900us), IsEmpty());
        EXPECT_THAT(settle(), SizeIs(1));
        peer->send(kMss, 2 * kMss, TcpFlags::Ack);
        peer->send(2 * kMss, 3 * kMss, TcpFlags::Ack);
        EXPECT_THAT(settle(), SizeIs(1));
        EXPECT_EQ(peer->acknowledged(), 3 * kMss);
    });
}

// RFC 2018 section 4: each such segment draws an ACK, whose first block holds it.
TEST_P(Tcp, ReportsEachSegmentThatComesOutOfOrder) {
    with_peer([&] {
        open();
        add_segments(8);
        const TcpSequence origin = peer->segment_at(0).tcp.sequence;
        const auto blocks_after = [&](u32 index) {
            peer->send(index * kMss, (index + 1) * kMss);
            const std::vector<HeardSegment> acks = settle();
            std::vector<u32> edges{peer->acknowledged() / kMss};
            EXPECT_THAT(acks, SizeIs(1));
            for (const SequenceRange& block :
                 std::span(acks.at(0).options.sacks).first(acks[0].options.sack_count)) {
                edges.insert(edges.end(),
                             {distance(origin, block.start) / kMss, distance(origin, block.end) / kMss});
            }
            return edges;
        };
        EXPECT_THAT(blocks_after(2), ElementsAre(0, 2, 3));
        EXPECT_THAT(blocks_after(6), ElementsAre(0, 6, 7, 2, 3));
        EXPECT_THAT(blocks_after(4), ElementsAre(0, 4, 5, 2, 3, 6, 7));
        EXPECT_THAT(blocks_after(3), ElementsAre(0, 2, 5, 6, 7));
        EXPECT_THAT(blocks_after(0), ElementsAre(1, 2, 5, 6, 7));
        EXPECT_THAT(blocks_after(1), ElementsAre(5, 6, 7));
        EXPECT_THAT(blocks_after(5), ElementsAre(7));
        EXPECT_THAT(blocks_after(7), ElementsAre(8));
    });
}

TEST_P(Tcp, ReorderedSegmentsAndTheirMarkersSurviveTheWrap) {
    config.iwarp.markers = true;
    with_peer([&] {
        for (const u32 wrap : {0U, 0x80000000U}) {
            open({.initial_sequence = TcpSequence{wrap - 0x400 - 21}});
            add_write(region(0, 3072 - 20 - 6 * 4));
            ASSERT_THAT(peer->stream, SizeIs(3072));
            for (const u32 from : {1024, 2048, 0}) {
                peer->send(from, from + 1024);
            }
            EXPECT_EQ(raw(settle().back().tcp.acknowledgement), wrap + 0x800);
            check_memory();
        }
    });
}

TEST_P(Tcp, IgnoresWhatCannotBeItsPeers) {
    with_peer([&] {
        open();
        const Sge untouched = region(0, 100);
        std::vector<u8> stray;
        append_fpdu(stray, peer->header(RdmapOpcode::Write, untouched.key, untouched.address), pattern(100),
                    {.crc = true});
        const auto challenged = [&](const Segment& segment, std::span<const u8> payload = {}) {
            peer->inject(segment, payload);
            EXPECT_THAT(settle(), SizeIs(1));
            EXPECT_EQ(peer->acknowledged(), 0);
        };
        Segment old = peer->segment_at(0);
        --old.tcp.timestamp;
        challenged(old, stray);
        Segment acknowledges_too_much = peer->segment_at(0);
        acknowledges_too_much.tcp.acknowledgement = acknowledges_too_much.tcp.acknowledgement + 1;
        challenged(acknowledges_too_much, stray);
        challenged(peer->segment_at(1U << 20U), stray);
        challenged(peer->segment_at(0, TcpFlags::Syn));
        challenged(peer->segment_at(1, TcpFlags::Rst));
        peer->inject(peer->segment_at(1U << 20U, TcpFlags::Rst));
        std::vector<u8> damaged = segment_frame(peer->segment_at(0), stray);
        damaged.back() ^= 1U;
        testbed().inject(1, damaged);
        EXPECT_THAT(settle(), IsEmpty());
        EXPECT_EQ(testbed().statistics(0).parser.checksum_errors, 1);

        peer->reset();
        EXPECT_EQ(next_report().cause, Cause::ConnectionReset);
        EXPECT_THAT(settle(), IsEmpty());
    });
}

TEST_P(Tcp, DoesWithoutEveryOption) {
    with_peer([&] {
        write(1, {.syn = {}, .timestamps = false, .window = 1100});
        const std::vector<HeardSegment> sent = settle();
        ASSERT_THAT(sent, SizeIs(2));
        EXPECT_THAT(sent[0].payload, SizeIs(536));
        EXPECT_FALSE(sent[0].tcp.has_timestamps);
        EXPECT_EQ(sent[0].tcp.window, 0xffff);
        finish_write();
    });
}

TEST_P(Tcp, CloseSurvivesALostFinAndAnEarlyOne) {
    with_peer([&] {
        open();
        peer->answers = false;
        verbs(0).connections().close(end->qp);
        EXPECT_THAT(settle(kRto + kAWhile), SizeIs(2));
        peer->close();
        peer->acknowledge(1);
        EXPECT_EQ(next_report().event, AsyncEvent::Closed);

        open();
        add_segments(2);
        peer->send(kMss, 2 * kMss, TcpFlags::Ack | TcpFlags::Fin);
        EXPECT_EQ(next_report().event, AsyncEvent::None);
        peer->answers = false;
        peer->send(0, kMss);
        settle();
        EXPECT_EQ(peer->acknowledged(), 2 * kMss + 1);
        EXPECT_TRUE(peer->heard_fin);
    });
}

TEST_P(Tcp, FinWithinAWriteIsABadClose) {
    with_peer([&] {
        open();
        const Sge target = region(0, 100);
        DdpHeader header = peer->header(RdmapOpcode::Write, target.key, target.address);
        header.ddp_control &= static_cast<u8>(~DdpHeader::kLast);
        peer->send_fpdu(header, pattern(100));
        memory(0).expect({&target, 1}, pattern(100));
        peer->close();
        EXPECT_EQ(next_report().cause, Cause::BadLlpClose);
        EXPECT_EQ(next_report().event, AsyncEvent::Closed);
    });
}

INSTANTIATE_TEST_SUITE_P(, Tcp, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
