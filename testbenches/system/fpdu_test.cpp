// MPA, DDP and RDMAP as the wire shows them.

#include "models/wire/checksums.h"
#include "testbenches/system/testing/stream_fixture.h"

namespace stormsim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class Fpdus : public AgainstAPeer {
  protected:
    static std::vector<u8> from_hex(std::string_view hex) {
        std::vector<u8> bytes;
        for (; !hex.empty(); hex.remove_prefix(2)) {
            bytes.push_back(static_cast<u8>(std::stoi(std::string(hex.substr(0, 2)), nullptr, 16)));
        }
        return bytes;
    }

    [[nodiscard]] std::vector<u8> heard(u32 offset, u32 bytes) const {
        const auto part = std::span(peer->heard).subspan(std::min<std::size_t>(offset, peer->heard.size()));
        return {part.begin(),
                part.begin() + static_cast<std::ptrdiff_t>(std::min<std::size_t>(bytes, part.size()))};
    }

    void send_zeros(u32 bytes) {
        const Work work = request(Operation::Send, bytes);
        memory(0).fill(work.local[0], 0);
        post(*end, {work});
        expect_sends(*end, {Status::Success});
    }

    void add_send(const std::vector<Sge>& receive, u32 bytes, u32 seed = 1) {
        post_receive(*end, receive);
        Testbed::sleep(50us);
        peer->add(peer->header(RdmapOpcode::Send), pattern(bytes, seed));
        memory(0).expect(receive, pattern(bytes, seed));
    }

    void respond(const Work& read) {
        const Sge& sink = read.local[0];
        peer->send_fpdu(peer->header(RdmapOpcode::ReadResponse, sink.key, sink.address), pattern(sink.bytes));
        memory(0).expect(read.local, pattern(sink.bytes));
    }

    /// Expects the NIC to send this Terminate, close, and say why.
    void expect_terminate(const std::vector<u8>& payload, Cause cause) {
        settle();
        EXPECT_EQ(peer->terminate(), payload);
        EXPECT_EQ(next_report().cause, cause);
        EXPECT_EQ(next_report().event, AsyncEvent::Closed);
    }
};

// RFC 5044 section 4.4, figures 5 and 6. The second starts at offset 492, so a Write of 420 bytes lies
// between.
TEST_P(Fpdus, TheRfcsExamplesGoOutAndComeIn) {
    const std::vector<u8> first = from_hex(
        "00000000002a4143000000000000000000000001000000000000000000000000000000000000000000000000000000005223"
        "9983");
    const std::vector<u8> second = from_hex(
        "002a414300000000000000000000000200000000000000140000000000000000000000000000000000000000000000008492"
        "5898");
    config.iwarp.markers = true;
    with_peer([&] {
        open({.markers = true});
        send_zeros(24);
        post(*end, {request(Operation::Write, 420)});
        expect_sends(*end, {Status::Success});
        send_zeros(24);
        EXPECT_EQ(heard(0, 52), first);
        EXPECT_EQ(heard(492, 100), second);

        for (const std::vector<u8>& fpdu : {first, second}) {
            const Sge buffer = region(0, 24);
            post_receive(*end, {buffer});
            memory(0).expect({&buffer, 1}, std::vector<u8>(24));
            if (fpdu == second) {
                add_write(region(0, 420));
            }
            peer->stream.insert(peer->stream.end(), fpdu.begin(), fpdu.end());
            settle();
            peer->flush();
            expect_receives(*end, {Status::Success});
        }
    });
}

TEST_P(Fpdus, MarkersLieEvery512BytesAndCountInTheRightCrc) {
    const auto crc_of = [&](u32 offset, u32 bytes) {
        const u32 crc = crc32c(heard(offset, bytes));
        return std::vector<u8>{u8(crc), u8(crc >> 8U), u8(crc >> 16U), u8(crc >> 24U)};
    };
    with_peer([&] {
        open({.markers = true});
        send_zeros(16);
        post(*end, {request(Operation::Write, 1024)});
        expect_sends(*end, {Status::Success});
        EXPECT_THAT(heard(0, 4), ElementsAre(0, 0, 0, 0));
        EXPECT_THAT(heard(512, 4), ElementsAre(0, 0, 468 / 256, 468 % 256));
        EXPECT_THAT(heard(1024, 4), ElementsAre(0, 0, 980 / 256, 980 % 256));

        open({.markers = true});
        send_zeros(484);
        send_zeros(0);
        EXPECT_EQ(heard(508, 4), crc_of(0, 508));
        EXPECT_THAT(heard(512, 4), ElementsAre(0, 0, 0, 0));
        EXPECT_EQ(heard(536, 100), crc_of(512, 24));

        open({.markers = true});
        send_zeros(488);
        EXPECT_THAT(heard(512, 4), ElementsAre(0, 0, 508 / 256, 508 % 256));
        EXPECT_EQ(heard(516, 100), crc_of(0, 516));
    });
}

// RFC 5041 section 5.2.
TEST_P(Fpdus, TheRfcsTaggedMessageIsCutAsItShows) {
    config.iwarp.mulpdu = 1500_B;
    with_peer([&] {
        open();
        post(*end, {request(Operation::Write, 2048)});
        expect_sends(*end, {Status::Success});
        const std::vector<HeardFpdu> sent = peer->fpdus();
        ASSERT_THAT(sent, SizeIs(2));
        EXPECT_THAT(
            std::tuple(raw(sent[0].header.tagged_offset), sent[0].payload.size(), sent[0].header.last()),
            testing::FieldsAre(16384, 1486, false));
        EXPECT_THAT(
            std::tuple(raw(sent[1].header.tagged_offset), sent[1].payload.size(), sent[1].header.last()),
            testing::FieldsAre(17870, 562, true));
    });
}

// Each round is a 1-byte Write, a Send and a Read Request. Its 108 bytes move along the markers' grid too.
TEST_P(Fpdus, StreamCutAtEveryOffsetPlacesTheSame) {
    lock_step = GetParam() == ChipSize::Default;
    with_peer([&] {
        for (const bool markers : {false, true}) {
            open({}, [&](StreamSetup& setup) { setup.offer.markers = markers; });
            const Sge source = region(0, 9);
            const Sge targets = region(0, 8);
            u32 rounds = 0;
            for (u32 cut = 1; cut < 112; ++cut) {
                for (const bool reversed : {false, true}) {
                    const auto start = static_cast<u32>(peer->stream.size());
                    add_write(part(targets, 0, 1), ++rounds);
                    add_send({part(targets, 1, 7)}, 7, rounds);
                    peer->add(peer->header(RdmapOpcode::ReadRequest),
                              ScriptedPeer::read_request(source, Key{7}, {}));
                    const auto stop = static_cast<u32>(peer->stream.size());
                    const u32 middle = std::min(start + cut, stop - 1);
                    peer->send(reversed ? middle : start, reversed ? stop : middle);
                    settle(cut % 2 == 0 ? 100us : 0us);
                    peer->send(reversed ? start : middle, reversed ? middle : stop);
                    expect_receives(*end, {Status::Success});
                    settle();
                    ASSERT_EQ(peer->acknowledged(), stop) << cut;
                    check_memory();
                }
            }
            EXPECT_THAT(peer->fpdus(), SizeIs(rounds));
            EXPECT_EQ(peer->fpdus().back().payload, memory(0).actual(source));
        }
    });
}

TEST_P(Fpdus, RandomPiecesInAnyOrderAndMoreThanOnceArriveOnce) {
    config.tcp.window = 60_KiB;
    config.iwarp.markers = true;
    for (NodeConfig& node : config.nodes) {
        node.chip.rx_buffer.size = 600_KiB;  // The peer heeds no pause
    }
    with_peer([&] {
        open();
        Random random(5, Random::Stream::Test, 0);
        // The longest FPDU comes first. The rest go round the reassembly ring.
        u32 payload = 65535 - kTaggedHeaderBytes;
        add_write(region(0, payload));
        const Sge target = region(0, 3000);
        for (u32 index = 0; index < 80; ++index) {
            const auto bytes = static_cast<u32>(random.below(3001));
            add_write(part(target, 0, bytes), index);
            payload += bytes;
        }
        const auto all = static_cast<u32>(peer->stream.size());
        for (u32 round = 0; peer->acknowledged() < all; ++round) {
            ASSERT_LT(round, 2000);
            for (u32 piece = 0; piece < 12; ++piece) {
                const u32 from =
                    std::min(all - 1, peer->acknowledged() + (piece == 9 ? 0 : u32(random.below(9000))));
                peer->send(from, std::min(all, from + 1 + u32(random.below(1448))));
            }
            settle(round % 2 == 0 ? 200us : 5us);
        }
        settle();
        EXPECT_EQ(testbed().payload_posted(0).count(), payload);
    });
}

TEST_P(Fpdus, NothingCompletesBeforeAnEarlierWriteHasLanded) {
    with_peer([&] {
        open();
        add_write(region(0, 300));
        const auto write_end = static_cast<u32>(peer->stream.size());
        add_send({region(0, 10)}, 10);
        add_send({region(0, 5), region(0, 20)}, 20);
        peer->send(write_end, static_cast<u32>(peer->stream.size()));
        EXPECT_THAT(testbed().collect(0, end->receive_cq, 1, kAWhile), IsEmpty());
        peer->send(0, write_end);
        expect_receives(*end, {Status::Success, Status::Success});
        check_memory();
        add_send({region(0, 1)}, 1);
        peer->flush();
        expect_receives(*end, {Status::Success});
    });
}

TEST_P(Fpdus, EmptyMessagesNeedNoKey) {
    with_peer([&] {
        open();
        for (const Key key : {Key{0}, Key{0x777700}}) {
            peer->send_fpdu(peer->header(RdmapOpcode::Write, key), {});
            peer->send_fpdu(peer->header(RdmapOpcode::ReadRequest),
                            ScriptedPeer::read_request({.key = key}, key, {}));
        }
        add_send({}, 0);
        peer->flush();
        expect_receives(*end, {Status::Success});
        settle();
        ASSERT_THAT(peer->fpdus(), SizeIs(2));
        EXPECT_EQ(peer->fpdus()[1].header.opcode(), RdmapOpcode::ReadResponse);
    });
}

TEST_P(Fpdus, FenceWaitsForEveryReadAndOrdLimitsThem) {
    with_peer([&] {
        open({}, [](StreamSetup& setup) { setup.offer.outbound_reads = 2; });
        Works works{request(Operation::Read, 10), request(Operation::Read, 20), request(Operation::Read, 30),
                    request(Operation::Send, 40), request(Operation::Write, 1)};
        works[3].fence = true;
        post(*end, works);
        for (u32 index = 0; index < 3; ++index) {
            settle();
            EXPECT_THAT(peer->fpdus(), SizeIs(std::min(index + 2, 3U)));
            respond(works[index]);
            expect_sends(*end, {Status::Success});
        }
        expect_sends(*end, {Status::Success, Status::Success});
        EXPECT_EQ(
            peer->fpdus()[2].payload,
            ScriptedPeer::read_request(works[2].remote[0], works[2].local[0].key, works[2].local[0].address));
    });
}

TEST_P(Fpdus, AcknowledgedWriteCompletesAfterTheReadBeforeIt) {
    with_peer([&] {
        open();
        const Works works{request(Operation::Read, 3000), request(Operation::Write, 1)};
        post(*end, works);
        EXPECT_THAT(testbed().collect(0, end->send_cq, 1, kAWhile), IsEmpty());
        respond(works[0]);
        expect_sends(*end, {Status::Success, Status::Success});
    });
}

// RFC 5040 section 4.8: control word, segment length, DDP header, and the Read Request's own.
TEST_P(Fpdus, TerminateQuotesTheOffendingHeaders) {
    const auto quoting = [&](std::string_view control, u32 start, u32 bytes) {
        std::vector<u8> payload = from_hex(control);
        payload.insert(payload.end(), peer->stream.begin() + start, peer->stream.begin() + start + bytes);
        return payload;
    };
    with_peer([&] {
        open();
        add_write(region(0, 4));
        peer->send_fpdu(peer->header(RdmapOpcode::Write, Key{0x4321}, VirtualAddress{0x1122334455}),
                        pattern(50));
        expect_terminate(quoting("1100c000", 24, 16), Cause::TaggedKey);

        open();
        const Sge source = region(0, 100);
        peer->send_fpdu(peer->header(RdmapOpcode::ReadRequest),
                        ScriptedPeer::read_request(part(source, 1, 100), Key{9}, VirtualAddress{77}));
        expect_terminate(quoting("0101e000", 0, 48), Cause::ReadBounds);

        open();
        peer->send_fpdu(peer->header(RdmapOpcode::Send), pattern(5));
        expect_terminate(quoting("1202c000", 0, 20), Cause::NoReceive);

        // Nothing of an FPDU is placed before its CRC is known to be right.
        open();
        peer->add(peer->header(RdmapOpcode::Write, source.key, source.address), pattern(100));
        peer->stream[50] ^= 1U;
        peer->flush();
        expect_terminate(from_hex("20020000"), Cause::BadCrc);
    });
}

TEST_P(Fpdus, WithoutCrcsAnyValuePasses) {
    config.iwarp.crc = false;
    with_peer([&] {
        open({.crc = false});
        add_write(region(0, 33));
        peer->stream.back() = 0x5a;
        peer->flush();
        send_zeros(4);
        EXPECT_THAT(heard(24, 100), ElementsAre(0, 0, 0, 0));
    });
}

TEST_P(Fpdus, PeersTerminateFailsTheOldestRequestAndStopsBetweenFpdus) {
    with_peer([&] {
        open();
        peer->answers = false;
        post(*end,
             {request(Operation::Write, 8), request(Operation::Write, 100000), request(Operation::Send, 1)});
        settle();
        peer->acknowledge(28);
        peer->send_fpdu(peer->header(RdmapOpcode::Terminate), from_hex("11000000"));
        const AsyncReport report = next_report();
        EXPECT_EQ(report.event, AsyncEvent::TerminateReceived);
        EXPECT_EQ(report.terminate, from_hex("11000000"));
        settle();
        peer->answers = true;
        peer->acknowledge(static_cast<u32>(peer->heard.size()) + 1);
        peer->close();
        EXPECT_EQ(next_report().event, AsyncEvent::Closed);
        // qed's CQE has no status for a termination.
        expect_sends(*end, {Status::Success, Status::RemoteOperation, Status::Flushed});
        EXPECT_EQ(peer->heard.size() % kMss, 28);
    });
}

TEST_P(Fpdus, BadLocalKeyFailsItsRequestAfterThoseBeforeIt) {
    with_peer([&] {
        open();
        Works works{request(Operation::Read, 8), request(Operation::Write, 3000),
                    request(Operation::Send, 1)};
        works[1].local.push_back({works[1].local[0].address, 1, Key{0x999900}});
        post(*end, works);
        settle();
        EXPECT_THAT(peer->terminate(), IsEmpty());
        respond(works[0]);
        expect_sends(*end, {Status::Success, Status::LocalProtection, Status::Flushed});
        EXPECT_EQ(peer->terminate(), from_hex("00000000"));
        EXPECT_EQ(next_report().event, AsyncEvent::Closed);
    });
}

INSTANTIATE_TEST_SUITE_P(, Fpdus, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
