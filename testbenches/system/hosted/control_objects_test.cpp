// i40iw's control queue: the commands for CQs, event queues, SRQs and STags.

#include "testbenches/system/hosted/control_queue_fixture.h"

namespace stormsim::raw_control {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Shows: I40IW_CQP_OP_CREATE_CQ, I40IW_CQP_OP_MODIFY_CQ, I40IW_CQP_OP_DESTROY_CQ, I40IW_CQP_OP_CREATE_CEQ
// Shows: I40IW_CQP_OP_DESTROY_CEQ, I40IW_CQP_OP_CREATE_AEQ, I40IW_CQP_OP_DESTROY_AEQ, I40IW_CQPHC_QPCTX
TEST_P(ControlQueueTest, MakesAndEndsCqsAndEventQueues) {
    run([&] {
        Ring cq = pf().make_ring(8, 4);
        Ring ceq = pf().make_ring(8, 1);
        const Wqe create = Function::cq_command(0x03, 9, cq).put(24, 24, 7, 2);
        const Wqe create_ceq = command(0x16, 2).word(16, 8).word(32, ceq.base);
        const Wqe create_aeq = command(0x19).word(16, 8).word(32, ceq.base);
        expect_refusals(
            pf(), {{"a CQ beyond the commit", Wqe(create).put(24, 0, 18, 2 * kQps), Error::BadParameter},
                   {"an empty CQ", Wqe(create).word(0, 0), Error::BadParameter},
                   {"a virtual CQ", Wqe(create).put(24, 47, 1, 1), Error::Unsupported},
                   {"a CQ twice", Wqe(create).put(24, 0, 18, 1), Error::WrongState},
                   {"changing no CQ", Function::cq_command(0x04, 9, cq), Error::WrongState},
                   {"destroying no CQ", command(0x05, 9), Error::WrongState},
                   {"CEQ 16", Wqe(create_ceq).put(24, 0, 7, 16), Error::BadParameter},
                   {"a virtual CEQ", Wqe(create_ceq).put(24, 47, 1, 1), Error::Unsupported},
                   {"destroying no CEQ", command(0x18, 2), Error::WrongState},
                   {"a second AEQ", create_aeq, Error::WrongState},
                   {"a virtual AEQ", Wqe(create_aeq).put(24, 47, 1, 1), Error::Unsupported}});
        pf().must(create);
        pf().must(create_ceq);
        Qp qp(*this, pf(), 2);
        qp.context.put(136, 32, 17, 9);
        qp.connect();
        u64 armings = 0;
        const auto receive = [&] {
            pf().store(cq.shadow + 32, Words{bit(14) | (++armings % 4 << 16U)});
            pf().write(0x131080, 0, 9);
            qp.post_receive(8);
            qp.peer_sends(1);
        };
        receive();
        EXPECT_THAT(pf().wait(ceq), ElementsAre(0x1009 | bit(63)));
        EXPECT_FALSE(pf().wait(cq).empty());

        // As Linux resizes: without CEQIDVALID, and so with no CEQ's number.
        const HostAddress shadow = cq.shadow;
        cq = pf().make_ring(8, 4);
        cq.shadow = shadow;
        pf().must(Function::cq_command(0x04, 9, cq).put(24, 49, 1, 0).put(24, 43, 1, 1));
        receive();
        EXPECT_THAT(pf().wait(ceq), ElementsAre(0x1009 | bit(63)));
        EXPECT_FALSE(pf().wait(cq).empty());

        pf().must(command(0x18, 2));
        Ring larger = pf().make_ring(16, 4);
        larger.shadow = cq.shadow;
        pf().must(Function::cq_command(0x04, 9, larger).put(24, 24, 7, 2).put(24, 43, 1, 1));
        receive();
        EXPECT_FALSE(pf().wait(larger).empty());
        EXPECT_THAT(pf().wait(cq), IsEmpty());
        EXPECT_THAT(pf().wait(ceq), IsEmpty());

        pf().must(command(0x05, 9));
        receive();
        EXPECT_THAT(pf().wait(larger), IsEmpty());
        EXPECT_THAT(pf().events(), testing::SizeIs(1));
        pf().must(command(0x1b));
        pf().must(command(0x22, 2 | bit(59)).word(8, 0x505));
        EXPECT_THAT(pf().events(), IsEmpty());

        // Without its CQ the queue goes on through the registers.
        pf().control_cq.reset();
        pf().must(command(0x05, 0));
        pf().must(command(0x24));
    });
}

// Shows: I40IW_CQP_OP_CREATE_SRQ, I40IW_CQP_OP_MODIFY_SRQ, I40IW_CQP_OP_DESTROY_SRQ, I40IWQPC_USESRQ
// Shows: I40IWQPC_SRQID
TEST_P(ControlQueueTest, MakesAndEndsAnSrq) {
    run([&] {
        Qp qp(*this, pf(), 2);
        Words receives;
        for (u32 count = 0; count < 4; ++count) {
            receives.insert(receives.end(), {raw(qp.buffer), 8U | (qp.stag << 32U), 0, bit(63)});
        }
        const Wqe create =
            command(0x06, 3).word(0, 1).put(16, 16, 15, kPd).word(32, pf().buffer_of(receives));
        expect_refusals(pf(), {{"SRQ 0", Wqe(create).put(24, 0, 15, 0), Error::BadParameter},
                               {"beyond the commit", Wqe(create).put(24, 0, 15, 8), Error::BadParameter},
                               {"a WQE of 256 bytes", Wqe(create).put(0, 4, 3, 3), Error::BadParameter},
                               {"a virtual ring", Wqe(create).put(24, 47, 1, 1), Error::Unsupported},
                               {"changing none", command(0x07, 3), Error::WrongState},
                               {"destroying none", command(0x08, 3), Error::WrongState}});
        pf().must(create);
        qp.context.put(0, 6, 1, 1).put(152, 32, 8, 3);
        qp.connect().peer_sends(1);
        EXPECT_EQ(qp.first_byte(), 1);
        EXPECT_THAT(pf().events(), IsEmpty());
        pf().must(command(0x07, 3 | bit(61)).put(0, 32, 12, 3));
        qp.peer_sends(2);
        EXPECT_THAT(pf().events(), ElementsAre(Event{0x209, 3}));
        pf().must(command(0x08, 3));
        qp.peer_sends(3);
        EXPECT_EQ(qp.first_byte(), 2);
    });
}

// Shows: I40IW_CQP_OP_ALLOC_STAG, I40IW_CQP_OP_REG_MR, I40IW_CQP_OP_QUERY_STAG, I40IW_CQP_OP_REG_SMR
// Shows: I40IW_CQP_OP_DEALLOC_STAG, I40IW_STAG_STATE_INVALID, I40IW_STAG_STATE_VALID
// Shows: I40IW_STAG_TYPE_SHARED, I40IW_STAG_TYPE_NONSHARED
TEST_P(ControlQueueTest, MakesAndEndsStags) {
    run([&] {
        constexpr u64 kOfPd = u64{kPd} << 48U;
        const auto report = [&](u64 stag) { return pf().must(command(0x0b).word(16, stag & ~u64{0xff})); };
        const auto deallocation = [](u64 stag, u64 header) {
            return command(0x0d, header).word(8, kOfPd).word(16, stag);
        };
        const HostAddress pages = pf().memory.map(4U << 20U);
        const auto word_at = [&](u64 offset) { return pf().load(pages + offset, 1)[0]; };
        const auto write_list = [&](u64 first, const Words& entries) {
            const u64 address = pf().page_lists + 8 * first;
            pf().store(pf().segments.at(address >> 21U) + address % (2U << 20U), entries);
        };
        const Wqe listed =
            Function::region(0x20011, HostAddress{0x7000}, 8192).put(24, 44, 2, 1).word(48, 10);
        expect_refusals(pf(),
                        {{"STag 0", Wqe(listed).word(16, 0), Error::BadParameter},
                         {"beyond the commit", Wqe(listed).word(16, 1024U << 8U), Error::BadParameter},
                         {"list size 2", Wqe(listed).put(24, 44, 2, 2), Error::BadParameter},
                         {"a list beyond the commit", Wqe(listed).word(48, 4095), Error::BadParameter},
                         {"remote rights, not enabled", Wqe(listed).put(24, 53, 1, 0), Error::BadParameter},
                         {"remote without local writes", Wqe(listed).put(24, 48, 5, 9), Error::BadParameter},
                         {"an offset beyond the page", Wqe(listed).put(24, 59, 1, 0), Error::BadParameter},
                         {"a window", Wqe(listed).put(24, 43, 1, 0), Error::BadParameter},
                         {"querying none", command(0x0b).word(16, 0x20011), Error::WrongState}});

        write_list(10, {raw(pages), raw(pages + 0x3000)});
        pf().must(listed);
        EXPECT_EQ(report(0x20011), 0x0007ff11);
        EXPECT_THAT(write_through(*this, pf(), 2, 0x20011, 0x8008), IsEmpty());
        EXPECT_EQ(word_at(0x3008), 0x0202020202020202);
        expect_refusals(pf(),
                        {{"twice", listed, Error::WrongState},
                         {"of another PD", deallocation(0x20000, bit(43)).word(8, 0), Error::BadParameter},
                         {"as a window", deallocation(0x20000, 0), Error::BadParameter}});
        pf().must(deallocation(0x20000, bit(43)));
        EXPECT_THAT(write_through(*this, pf(), 3, 0x20011, 0x8008), ElementsAre(Event{0x102, 3}));

        // The host rewrites the list without a word to the chip.
        write_list(11, {raw(pages + 0x5000)});
        pf().must(listed);
        const Wqe share = command(0x0c, bit(43) | (u64{0xb} << 48U) | bit(53))
                              .word(8, kOfPd)
                              .word(16, 0x20122U | (u64{0x200} << 32U));
        expect_refusals(pf(), {{"no parent", Wqe(share).put(16, 32, 24, 0x300), Error::WrongState},
                               {"onto a region", Wqe(share).put(16, 8, 24, 2), Error::WrongState}});
        EXPECT_EQ(report(0x20011), 0x0007ff11);
        pf().must(share);
        EXPECT_EQ(report(0x20011), 0x0007bf11);
        EXPECT_EQ(report(0x20122), 0x0007ab22);
        EXPECT_THAT(write_through(*this, pf(), 4, 0x20122, 0x1010), IsEmpty());
        EXPECT_EQ(word_at(0x5010), 0x0404040404040404);

        write_list(20, {30});
        write_list(30, {raw(pages), raw(pages + (2U << 20U))});
        pf().must(Function::region(0x20233, HostAddress{0x40}, 3U << 20U)
                      .put(24, 44, 3, 7)
                      .put(24, 59, 1, 0)
                      .word(48, 20));
        EXPECT_THAT(write_through(*this, pf(), 5, 0x20233, 0x201000), IsEmpty());
        EXPECT_EQ(word_at(0x201040), 0x0505050505050505);

        pf().must(command(0x09, bit(43) | bit(53)).word(8, kOfPd).word(16, 0x20300));
        pf().must(command(0x09).word(8, kOfPd).word(16, 0x20400));
        EXPECT_EQ(report(0x20300), 0x0007c000);
        EXPECT_EQ(report(0x20400), 0x00074000);
        EXPECT_THAT(write_through(*this, pf(), 6, 0x20300, 0), ElementsAre(Event{0x103, 6}));
        pf().must(deallocation(0x20400, 0));
    });
}

}  // namespace
}  // namespace stormsim::raw_control
