// i40iw's control queue itself: how it starts, runs and stops, and what garbage does to it.

#include "models/base/random.h"
#include "testbenches/system/hosted/control_queue_fixture.h"

namespace stormsim::raw_control {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Shows: I40IW_CQP_OP_NOP, I40IW_CQPHC_SQSIZE, I40IW_CQPHC_SQBASE, I40IW_CQP_OP_QUERY_RDMA_FEATURES
TEST_P(ControlQueueTest, StartsRunsAndStops) {
    run_bare([&] {
        const std::vector<Refusal> contexts{
            {"two commands", pf().host_context().put(0, 8, 4, 0), Error::BadParameter},
            {"4096 commands", pf().host_context().put(0, 8, 4, 11), Error::BadParameter},
            {"a misaligned ring", pf().host_context().put(8, 8, 1, 1), Error::BadParameter},
            {"profile 4", pf().host_context().put(16, 0, 3, 4), Error::BadParameter},
            {"version 2", pf().host_context().put(0, 24, 8, 2), Error::Unsupported},
            {"DCTCP", pf().host_context().put(0, 0, 1, 1), Error::Unsupported}};
        for (const Refusal& context : contexts) {
            EXPECT_EQ(pf().start(context.wqe), bit(31)) << context.what;
            EXPECT_EQ(pf().error_codes(), 0xffff0000 | raw(context.error)) << context.what;
        }
        EXPECT_EQ(pf().start(HostAddress{64}), bit(31));

        ASSERT_EQ(pf().start(pf().host_context()), 1);
        for (u32 count = 0; count < 3 * Function::kEntries; ++count) {
            pf().must(command(0x24));
        }
        EXPECT_EQ(pf().run(command(0x24), false), Error::NotValid);
        for (const u64 opcode : {0x11, 0x17, 0x1a, 0x2c, 0x2e, 0x3f}) {
            EXPECT_EQ(pf().run(command(opcode)), Error::UnknownOpcode);
        }
        const HostAddress features = pf().buffer_of(Words{0, 5});
        pf().must(command(0x12, 16).word(32, features));
        EXPECT_THAT(pf().load(features, 2), ElementsAre(bit(32) | bit(16), 5));
        expect_refusals(pf(), {{"a short buffer", command(0x12, 4).word(32, features), Error::BadParameter},
                               {"no buffer", command(0x12, 8), Error::HostFault}});

        u32 head = 0;
        for (u32 count = 1; count < Function::kEntries; ++count) {
            head = pf().post(command(0x24));
        }
        const u32 before = pf().tail();
        pf().ring_head(Function::kEntries);
        Testbed::sleep(200us);
        EXPECT_EQ(pf().tail(), before);
        pf().ring_head(head);
        Testbed::sleep(200us);
        EXPECT_EQ(pf().tail(), head);

        EXPECT_EQ(pf().start(HostAddress{}), 0);
        pf().ring_head(pf().post(command(0x24)));
        Testbed::sleep(200us);
        EXPECT_EQ(pf().tail(), 0);
        ASSERT_EQ(pf().start(pf().host_context()), 1);
        pf().must(command(0x24));
    });
}

// Each command starts as one that would work, so that the garbage gets past the first check.
TEST_P(ControlQueueTest, SurvivesGarbage) {
    run([&] {
        Qp bystander(*this, pf(), 2);
        bystander.connect();
        Function& vf = bring_up_vf(1);
        vf.control_cq.reset();
        Random random(6, Random::Stream::FirstPsn, 0);
        const auto spoil = [&]<u32 Count>(Descriptor<Count> descriptor) {
            for (u64 changes = random.next() % 4; changes > 0; --changes) {
                const auto shift = static_cast<u32>(random.next() % 64);
                const auto width =
                    static_cast<u32>(1 + random.next() % (random.next() % 2 == 0 ? 1 : 64 - shift));
                descriptor.put(static_cast<u32>(random.next() % Count * 8), shift, width, random.next());
            }
            return descriptor;
        };

        const HostAddress buffer = vf.memory.map(1U << 20U);
        std::deque<Qp> qps;
        for (u32 number = 1; number <= 4; ++number) {
            qps.emplace_back(*this, vf, number);
        }
        u32 successes = 0;
        for (u32 round = 0; round < 1500; ++round) {
            Qp& qp = qps[random.next() % qps.size()];
            const Context sound = qp.context;
            qp.context = spoil(sound).word(144, qp.q2);
            const u64 opcode = random.next() % 0x2f;
            const u64 id = 1 + random.next() % 4;
            const std::array choices{
                qp.creation(),
                qp.to_rts(),
                qp.move_to(random.next() % 8, random.next() & (u64{7} << 56U)),
                qp.destruction(),
                command(0x13, qp.id | bit(48) | (random.next() & bit(62))).word(16, buffer),
                command(0x22, qp.id | (random.next() & (u64{15} << 59U))),
                command(0x29 + random.next() % 2, qp.id),
                Function::region(random.next() % 0x1000, buffer, 4096).put(24, 32, 6, 9 + random.next() % 5),
                command(opcode, id).word(0, 16).word(16, 16).word(32, buffer).word(40, buffer),
                command(opcode, random.next())
                    .word(0, random.next())
                    .word(8, random.next())
                    .word(16, random.next())};
            qp.context = sound;
            successes += vf.run(spoil(choices.at(random.next() % choices.size()))) == Error::None ? 1 : 0;
            if (round % 8 == 0) {
                qp.post_send(100);
                qp.peer_writes(1);
                // The QP's image lies in host memory, behind all the contexts.
                vf.store(vf.segments.at(0) + u64{kQps} * 2048 + u64{qp.id} * 256 + random.next() % 32 * 8,
                         Words{random.next()});
            }
        }
        EXPECT_GT(successes, 150);
        bystander.peer_writes(9);
        EXPECT_EQ(bystander.first_byte(), 9);
        EXPECT_THAT(pf().events(), IsEmpty());

        for (u32 round = 0; round < 300; ++round) {
            const std::array choices{
                Function::set_segment(random.next() % 2 * vf.id, random.next() % 4, pf().direct_segment()),
                command(0x21).word(16, 17).word(32, pf().buffer_of(spoil(Descriptor<15>{kCounts}).words)),
                command(0x15, 1U | (random.next() & bit(62))), command(0x2d).word(16, 2U | bit(33))};
            pf().control_cq.reset();
            pf().run(spoil(choices.at(random.next() % choices.size())));
            vf.start(spoil(vf.host_context()));
            vf.ring_head(static_cast<u32>(random.next() % 16));
        }
    });
}

INSTANTIATE_TEST_SUITE_P(, ControlQueueTest, testing::ValuesIn(kChipSizes),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim::raw_control
