// i40iw's control queue: the commands for QPs, and for the tables that their frames go by.

#include "testbenches/system/hosted/raw_qp.h"

namespace stormsim::raw_control {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class ControlQpTest : public RawControl {};

bool any_has(const std::vector<Heard>& segments, TcpFlags flags) {
    return std::ranges::any_of(segments,
                               [flags](const Heard& each) { return has_any(each.tcp.flags, flags); });
}

// Shows: I40IW_CQP_OP_CREATE_QP, I40IW_CQP_OP_MODIFY_QP, I40IW_CQP_OP_DESTROY_QP, I40IW_QP_STATE_INVALID
// Shows: I40IW_QP_STATE_IDLE, I40IW_QP_STATE_RTS, I40IW_QP_TYPE_IWARP, I40IWQPC_TCPSTATE, I40IWQPC_SNDMAX
// Shows: I40IWQPC_SNDUNA, I40IW_AE_INVALID_ARP_ENTRY, I40IW_AE_INVALID_MAC_ENTRY
// Shows: I40IW_TCP_STATE_NON_EXISTENT
TEST_P(ControlQpTest, RefusesAndChangesNothing) {
    run([&] {
        Qp qp(*this, pf(), 2);
        const Context sound = qp.context;
        const auto with = [&](Wqe (Qp::*make)(), u32 offset, u32 shift, u32 width, u64 value) {
            qp.context.put(offset, shift, width, value);
            const Wqe wqe = (qp.*make)();
            qp.context = sound;
            return wqe;
        };
        constexpr auto kCreate = &Qp::creation;
        constexpr auto kRts = &Qp::to_rts;
        expect_refusals(pf(),
                        {{"QP 0", qp.creation().put(24, 0, 18, 0), Error::BadParameter},
                         {"beyond the commit", qp.creation().put(24, 0, 18, kQps), Error::BadParameter},
                         {"type 3", qp.creation().put(24, 48, 2, 3), Error::BadParameter},
                         {"created in RTS", qp.creation().put(24, 60, 3, 2), Error::BadParameter},
                         {"no CQs", qp.creation().put(24, 47, 1, 0), Error::BadParameter},
                         {"virtual queues", qp.creation().put(24, 45, 1, 1), Error::Unsupported},
                         {"no context", qp.creation().word(16, 0), Error::HostFault},
                         {"a CQ beyond the commit", with(kCreate, 136, 0, 17, 2 * kQps), Error::BadParameter},
                         {"a misaligned ring", with(kCreate, 8, 3, 1, 1), Error::BadParameter},
                         {"too long a ring", with(kCreate, 24, 12, 4, 13), Error::BadParameter},
                         {"receives of 256 bytes", with(kCreate, 0, 8, 2, 3), Error::BadParameter},
                         {"SRQ 0", with(kCreate, 0, 6, 1, 1), Error::BadParameter},
                         {"changing none", qp.to_rts(), Error::WrongState},
                         {"destroying none", qp.destruction(), Error::WrongState}});
        pf().must(qp.creation());
        const Context before = qp.upload();
        EXPECT_EQ(before.words, Context(sound).put(56, 28, 4, 0).words);
        expect_refusals(pf(),
                        {{"twice", with(kCreate, 168, 0, 64, 1), Error::WrongState},
                         {"as a UDA QP", qp.destruction().put(24, 48, 2, 2), Error::BadParameter},
                         {"state 4", qp.move_to(4), Error::BadParameter},
                         {"closing when idle", qp.move_to(3), Error::WrongState},
                         {"terminating when idle", qp.move_to(5, u64{3} << 56U), Error::WrongState},
                         {"suspending when idle", command(0x29, 2), Error::WrongState},
                         {"a new MSS alone", qp.move_to(0, bit(52)), Error::Unsupported},
                         {"no TCP context", qp.to_rts().put(24, 43, 1, 0), Error::BadParameter},
                         {"no ARP index", qp.to_rts().put(24, 59, 1, 0), Error::BadParameter},
                         {"listening", with(kRts, 56, 28, 4, 2), Error::BadParameter},
                         {"bytes in flight", with(kRts, 96, 0, 32, kOwnStart + 1), Error::BadParameter},
                         {"bytes unacknowledged", with(kRts, 96, 32, 32, kOwnStart - 1), Error::BadParameter},
                         {"no MSS", with(kRts, 48, 16, 14, 0), Error::BadParameter},
                         {"a scale of 15", with(kRts, 56, 32, 4, 15), Error::BadParameter},
                         {"two versions", with(kRts, 0, 0, 2, 0), Error::BadParameter},
                         {"plain TCP", with(kRts, 160, 28, 1, 0), Error::Unsupported},
                         {"SNAP", with(kRts, 0, 2, 1, 1), Error::Unsupported},
                         {"two tags", with(kRts, 0, 11, 1, 1), Error::Unsupported},
                         {"push mode", with(kRts, 0, 47, 1, 1), Error::Unsupported},
                         {"another CQ", with(kRts, 136, 0, 17, 2), Error::Unsupported},
                         {"an empty ARP entry", with(kRts, 48, 48, 16, 4), Error::BadParameter},
                         {"no ARP entry", with(kRts, 48, 48, 16, 16), Error::BadParameter},
                         {"no local address", with(kRts, 24, 16, 6, 1), Error::BadParameter}});
        EXPECT_THAT(pf().events(), ElementsAre(Event{0x401, 2}, Event{0x401, 2}, Event{0x405, 2}));
        pf().must(qp.move_to(0));
        pf().must(qp.move_to(1));
        EXPECT_EQ(qp.upload().words, before.words);
        EXPECT_EQ(pf().value, 1);

        pf().must(qp.to_rts().put(24, 52, 1, 1).put(8, 32, 14, 500));
        EXPECT_EQ(qp.state(), 2);
        EXPECT_EQ(qp.send(1000).payload_bytes, 500);
        expect_refusals(pf(), {{"RTS twice", qp.to_rts(), Error::WrongState},
                               {"back to idle", qp.move_to(1), Error::WrongState},
                               {"flushing a live QP", command(0x22, 2 | bit(61)), Error::WrongState},
                               {"flushing nothing", command(0x22, 2), Error::BadParameter}});
        pf().must(qp.destruction());
        qp.peer_writes(1);
        EXPECT_EQ(qp.first_byte(), 0);
        EXPECT_EQ(pf().run(qp.destruction()), Error::WrongState);
        pf().must(qp.creation());
    });
}

// Shows: I40IW_QP_STATE_CLOSING, I40IW_QP_STATE_TERMINATE, I40IW_QP_STATE_ERROR, I40IWQPC_Q2ADDR
// Shows: I40IWQP_TERM_SEND_TERM_AND_FIN, I40IWQP_TERM_SEND_TERM_ONLY, I40IWQP_TERM_SEND_FIN_ONLY
// Shows: I40IWQP_TERM_DONOT_SEND_TERM_OR_FIN, I40IW_CQP_OP_FLUSH_WQES, I40IW_CQP_OP_GEN_AE
TEST_P(ControlQpTest, EndsAConnectionAsTold) {
    run([&] {
        // A control word that announces a length and an untagged header, which makes 24 bytes.
        std::vector<u8> payload{0x12, 0x05, 0xc0, 0, 0, 26, 0x41, 0x43};
        payload.resize(24, 7);
        for (u32 action = 0; action < 4; ++action) {
            Qp qp(*this, pf(), 2 + action);
            pf().store(qp.connect().q2, payload);
            const Wqe terminate = qp.move_to(5, u64{action} << 56U);
            if (action < 2) {
                EXPECT_EQ(pf().run(Wqe(terminate).put(8, 48, 4, 4)), Error::BadParameter);
            }
            pf().must(Wqe(terminate).put(8, 48, 4, action < 2 ? 24 : 0));
            const std::vector<Heard> heard = qp.listen();
            const bool has_payload = !heard.empty() && heard[0].payload_bytes > 0;
            ASSERT_EQ(has_payload, action < 2) << action;
            if (has_payload) {
                const std::vector<u8> fpdu = heard[0].payload();
                EXPECT_EQ(std::vector(fpdu.begin() + 20, fpdu.end() - 4), payload);
            }
            qp.acknowledge(has_payload ? 48 : 0);
            EXPECT_EQ(any_has(heard, TcpFlags::Fin) || any_has(qp.listen(), TcpFlags::Fin), action % 2 == 0)
                << action;
            EXPECT_EQ(qp.state(), 5);
        }

        Qp closing(*this, pf(), 6);
        pf().must(closing.connect().move_to(3));
        EXPECT_TRUE(any_has(closing.listen(), TcpFlags::Fin));
        EXPECT_EQ(closing.upload().get(56, 28, 4), 7);
        EXPECT_EQ(pf().value, 3);

        for (const u32 resets : {0U, 1U}) {
            Qp qp(*this, pf(), 7 + resets);
            qp.connect().send(8);
            pf().must(qp.move_to(6, resets * bit(58)));
            EXPECT_EQ(any_has(qp.listen(), TcpFlags::Rst), resets != 0);
            EXPECT_EQ(qp.state(), 6);
            EXPECT_THAT(pf().take(pf().cq), IsEmpty());
            pf().events();
            pf().must(command(0x22, qp.id | bit(59) | resets * bit(60) | bit(61) | bit(62))
                          .word(8, 0x50505)
                          .word(16, 0x0001000200030004));
            Words codes(2);
            for (u32 count = 0; count < 2; ++count) {
                const Words cqe = pf().wait(pf().cq);
                codes.at(bits(cqe.at(3), 62, 1)) = bits(cqe[3], 0, 32);
            }
            EXPECT_EQ(codes, resets != 0 ? Words({0x30004, 0x10002}) : Words({0x10001, 0x10001}));
            EXPECT_THAT(pf().events(), ElementsAre(Event{0x505, qp.id}));
            EXPECT_EQ(bits(pf().last_event.at(1), 50, 4), 5);
        }
    });
}

// Shows: I40IW_CQP_OP_SUSPEND_QP, I40IW_CQP_OP_RESUME_QP, I40IW_CQP_OP_UPLOAD_CONTEXT
// Shows: I40IW_AE_QP_SUSPEND_COMPLETE
TEST_P(ControlQpTest, UploadsAndReloadsALiveConnection) {
    run([&] {
        Qp qp(*this, pf(), 2);
        // Fields that the chip only keeps.
        qp.context.put(0, 12, 2, 3)
            .put(0, 19, 1, 1)
            .put(0, 28, 14, 0x2aaf)
            .put(56, 22, 2, 3)
            .put(72, 32, 32, 77);
        qp.context.put(120, 32, 32, 78).put(128, 0, 46, 0x123400005678).put(152, 0, 8, 79).put(160, 30, 1, 1);
        qp.context.put(176, 0, 26, 0x1234567);
        Context expected = qp.context;
        EXPECT_EQ(qp.connect().upload().words, expected.words);

        qp.peer_writes(1);
        qp.listen();
        const u32 sent = qp.send(100).payload_bytes;
        const Wqe upload = command(0x13, 2 | bit(48)).word(16, qp.buffer);
        expect_refusals(pf(), {{"freezing a running QP", Wqe(upload).put(24, 62, 1, 1), Error::WrongState},
                               {"resuming a running QP", command(0x2a, 2), Error::WrongState},
                               {"the raw format", Wqe(upload).put(24, 61, 1, 1), Error::Unsupported},
                               {"as a UDA QP", Wqe(upload).put(24, 48, 4, 2), Error::BadParameter},
                               {"no buffer", Wqe(upload).word(16, 0), Error::HostFault}});
        pf().must(command(0x29, 2));
        EXPECT_THAT(pf().events(), ElementsAre(Event{0x900, 2}));
        qp.post_send(200);
        EXPECT_EQ(qp.bytes_heard(), 0);
        qp.context = qp.upload(bit(62));
        expected.put(80, 0, 32, kOwnStart + sent)
            .put(96, 0, 32, kOwnStart + sent)
            .put(88, 0, 32, kPeersStart + 28);
        EXPECT_EQ(qp.context.words, expected.words);

        const std::vector<u8> write = qp.fpdu(RdmapOpcode::Write, std::vector<u8>(8, 2));
        const Segment again = qp.peer;
        qp.inject(write);
        EXPECT_EQ(qp.first_byte(), 1);
        qp.context.put(160, 22, 1, 1);
        EXPECT_EQ(pf().run(qp.to_rts()), Error::BadParameter);
        qp.context.put(160, 22, 1, 0).put(24, 0, 8, 9).put(168, 0, 64, 0);
        pf().must(qp.to_rts());
        pf().must(command(0x2a, 2));
        const Heard next = qp.listen().back();
        EXPECT_EQ(raw(next.tcp.sequence), kOwnStart + sent);
        EXPECT_EQ(next.payload_bytes, 224);
        EXPECT_EQ(next.frame.at(22), 9);
        qp.peer = again;
        qp.inject(write);
        EXPECT_EQ(qp.first_byte(), 2);
        EXPECT_EQ(qp.upload().words[21], expected.words[21]);
    });
}

// Shows: I40IW_CQP_OP_MANAGE_ARP, I40IW_CQP_OP_ALLOCATE_LOC_MAC_IP_TABLE_ENTRY
// Shows: I40IW_CQP_OP_MANAGE_LOC_MAC_IP_TABLE, I40IWQPC_ARPIDX, I40IWQPC_SRCMACADDRIDX
TEST_P(ControlQpTest, TakesMacAddressesFromItsTables) {
    run([&] {
        const Wqe query = command(0x0f, 9 | bit(44));
        EXPECT_EQ(pf().must(query), 0);
        pf().must(command(0x0f, 9 | bit(42)).word(16, 0x020102030405));
        EXPECT_EQ(pf().must(query), 1);
        for (u64 index = 1; index < 16; ++index) {
            EXPECT_EQ(pf().must(command(0x14)), index);
        }
        pf().must(command(0x0e, 5).word(32, 0x020a0b0c0d0e));
        Qp qp(*this, pf(), 2);
        qp.context.put(24, 16, 6, 5).put(48, 48, 16, 9);
        qp.peer.path.remote_mac = MacAddress{0x020a0b0c0d0e};
        const std::vector<u8> frame = qp.connect().send(8).frame;
        EXPECT_THAT(std::vector(frame.begin(), frame.begin() + 12),
                    ElementsAre(2, 1, 2, 3, 4, 5, 2, 10, 11, 12, 13, 14));
        qp.peer_writes(1);
        EXPECT_EQ(qp.first_byte(), 1);
        pf().must(command(0x0f, 9));
        EXPECT_EQ(pf().must(query), 0);
        expect_refusals(pf(), {{"ARP beyond the commit", command(0x0f, 16 | bit(42)), Error::BadParameter},
                               {"a 17th address", command(0x14), Error::NoRoom},
                               {"a group address", command(0x0e, 6).word(32, bit(40)), Error::BadParameter},
                               {"an address in use", command(0x0e, 5 | bit(62)), Error::WrongState}});
        pf().must(command(0x0e, 5 | bit(61) | bit(62)));
        EXPECT_EQ(pf().run(command(0x0e, 5).word(32, 2)), Error::WrongState);
        qp.peer_writes(2);
        EXPECT_EQ(qp.first_byte(), 1);
        EXPECT_EQ(pf().must(command(0x14)), 5);
        pf().must(qp.destruction());
        pf().must(command(0x0e, 5 | bit(62)));
    });
}

// Shows: I40IW_CQP_OP_MANAGE_APBVT, I40IW_CQP_OP_MANAGE_QUAD_HASH_TABLE_ENTRY, I40IW_QP_TYPE_UDA
TEST_P(ControlQpTest, SteersSegmentsOfNoConnection) {
    run([&] {
        Qp first(*this, pf(), 2);
        Qp second(*this, pf(), 3);
        std::array cqs{first.open_for_datagrams(), second.open_for_datagrams()};
        EXPECT_EQ(first.state(), 2);
        // The id of the QP that gets a segment, or zero.
        const auto taker = [&](TcpFlags flags) {
            first.peer.tcp.flags = flags;
            first.inject();
            Testbed::sleep(200us);
            return (pf().take(cqs[0]).empty() ? 0 : 2) + (pf().take(cqs[1]).empty() ? 0 : 3);
        };
        const auto quad = [](u64 action, u64 type, u64 qp, u64 port = 1002) {
            return command(0x25, (type << 42U) | bit(60) | (action << 61U))
                .word(0, kOwnMac)
                .word(8, port | (2002U << 16U) | (qp << 32U))
                .word(32, kPeersIp)
                .word(48, kOwnIp);
        };
        pf().must(quad(1, 2, 2));
        EXPECT_EQ(taker(TcpFlags::Syn), 0);
        pf().must(command(0x23, bit(62)).word(16, 1002));
        pf().must(command(0x23).word(16, 1003));
        EXPECT_EQ(taker(TcpFlags::Syn), 2);
        pf().must(quad(1, 1, 3));
        EXPECT_EQ(taker(TcpFlags::Ack), 3);
        pf().must(quad(2, 1, 2));
        EXPECT_EQ(taker(TcpFlags::Ack), 2);
        pf().must(quad(0, 1, 0));
        pf().must(quad(0, 2, 0));
        EXPECT_EQ(taker(TcpFlags::Syn), 0);

        for (u64 port = 1002; port < 1002 + 64; ++port) {
            pf().must(quad(1, 2, 3, port));
        }
        expect_refusals(pf(), {{"a full table", quad(1, 1, 2), Error::NoRoom},
                               {"twice", quad(1, 2, 2), Error::WrongState},
                               {"deleting none", quad(0, 1, 2), Error::WrongState},
                               {"changing none", quad(2, 1, 2), Error::WrongState},
                               {"action 3", quad(3, 2, 2), Error::BadParameter},
                               {"type 3", quad(1, 3, 2), Error::BadParameter},
                               {"a QP beyond the commit", quad(2, 2, kQps), Error::BadParameter},
                               {"a UDA QP closing", first.move_to(3), Error::WrongState}});
        EXPECT_EQ(taker(TcpFlags::Syn), 3);
        pf().must(command(0x23).word(16, 1002));
        EXPECT_EQ(taker(TcpFlags::Syn), 0);
    });
}

// Shows: I40IW_CQP_OP_CREATE_ADDR_VECT, I40IW_CQP_OP_MODIFY_ADDR_VECT, I40IW_CQP_OP_DESTROY_ADDR_VECT
// Shows: I40IW_CQP_OP_CREATE_UDA_MCAST_GROUP, I40IW_CQP_OP_MODIFY_UDA_MCAST_GROUP
// Shows: I40IW_CQP_OP_DESTROY_UDA_MCAST_GROUP
TEST_P(ControlQpTest, RoutesDatagrams) {
    run([&] {
        constexpr u32 kGroup = 0xe0000105;
        Qp first(*this, pf(), 2);
        Qp second(*this, pf(), 3);
        std::array cqs{first.open_for_datagrams(), second.open_for_datagrams()};
        const auto vector = [](u64 opcode, u64 destination) {
            return command(opcode, 4 | bit(59))
                .word(0, kOwnMac << 16U)
                .word(16, (u64{9} << 32U) | (u64{3} << 48U))
                .word(32, destination)
                .word(48, kOwnIp);
        };
        // A UDP datagram of 32 bytes, which brings no Ethernet or IP header.
        const auto send = [&] {
            pf().store(first.buffer, std::vector<u8>{0, 1, 0, 2, 0, 32, 0, 0});
            first.post(
                {raw(first.buffer), 32, (17U << 16U) | (2U << 24U) | (u64{15} << 28U), 4U | (u64{3} << 32U)});
            const std::vector<Heard> heard = listen();
            return heard.empty() ? std::vector<u8>{} : heard[0].frame;
        };
        EXPECT_EQ(pf().run(vector(0x1d, kPeersIp)), Error::WrongState);
        pf().must(vector(0x1c, kPeersIp));
        EXPECT_EQ(send().at(33), 0x22);
        pf().must(vector(0x1d, kGroup));
        std::vector<u8> frame = send();
        EXPECT_EQ(frame.at(33), 0x05);
        EXPECT_EQ(frame.at(22), 9);

        std::ranges::copy(std::array<u8, 6>{1, 0, 0x5e, 0, 1, 5}, frame.begin());
        const auto group = [&](u64 opcode, const Words& members) {
            return command(opcode, 1 | bit(60))
                .word(0, 0x01005e000105)
                .word(32, pf().buffer_of(members))
                .word(48, kGroup);
        };
        const auto takers = [&] {
            testbed().inject(1, frame);
            Testbed::sleep(200us);
            return std::array{!pf().take(cqs[0]).empty(), !pf().take(cqs[1]).empty()};
        };
        EXPECT_THAT(takers(), ElementsAre(false, false));
        pf().must(group(0x26, {2 | bit(31), 3}));
        EXPECT_THAT(takers(), ElementsAre(true, false));
        pf().must(group(0x27, {2 | bit(31), 3 | bit(31)}));
        expect_refusals(
            pf(), {{"a vector twice", vector(0x1c, 1), Error::WrongState},
                   {"a vector beyond the commit", vector(0x1c, 1).put(24, 0, 17, 8), Error::BadParameter},
                   {"ARP beyond the commit", vector(0x1d, 1).put(16, 48, 16, 16), Error::BadParameter},
                   {"a vector that loops back", vector(0x1d, 1).put(24, 62, 1, 1), Error::Unsupported},
                   {"a group twice", group(0x26, {0}), Error::WrongState},
                   {"a group beyond the commit", group(0x26, {0}).put(24, 0, 13, 4), Error::BadParameter},
                   {"a member beyond the commit", group(0x27, {kQps | bit(31)}), Error::BadParameter},
                   {"no members", group(0x27, {0}).word(32, 0), Error::HostFault}});
        EXPECT_THAT(takers(), ElementsAre(true, true));
        pf().must(group(0x28, {0}));
        EXPECT_THAT(takers(), ElementsAre(false, false));
        pf().must(vector(0x1e, 0));
        EXPECT_THAT(send(), IsEmpty());
    });
}

INSTANTIATE_TEST_SUITE_P(, ControlQpTest, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim::raw_control
