// Shared receive queues, and CQs that fail.

#include <set>

#include "testbenches/system/testing/objects.h"

namespace stormsim {
namespace {

using enum Operation;
using enum Status;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::Not;

auto reports(AsyncEvent event) { return Field(&AsyncReport::event, event); }

Refusal post_shared(Verbs& verbs, SrqNumber srq, const std::vector<Sge>& sges, u64 id = 0) {
    const ReceiveRequest request{id, sges};
    return verbs.post_srq_recv(srq, {&request, 1}).refusal;
}

TEST_P(Objects, QpsTakeTurnsAtAnSrqWhoseKeysAreInItsOwnPd) {
    run([&] {
        constexpr u32 kDepth = 3;
        constexpr u32 kBytes = 6000;
        const PdNumber srq_pd = verbs().allocate_pd();
        const SrqNumber srq = verbs().create_srq({.pd = srq_pd, .depth = kDepth, .sges = 6});
        const Pair pairs[kDepth] = {connect({.srq = srq}), connect({.srq = srq}), connect({.srq = srq})};
        EXPECT_THROW(verbs().destroy_srq(srq), VerbsError);
        const ReceiveRequest own{};
        EXPECT_EQ(verbs().post_recv(pairs[0].owner.qp, {&own, 1}).refusal, Refusal::Invalid);
        std::vector<std::vector<Sge>> receives;
        for (u32 lap = 0; lap < 4; ++lap) {
            for (u32 index = 0; index < kDepth; ++index) {
                const VirtualAddress address = memory().allocate(kBytes);
                const Sge buffer{address, kBytes,
                                 verbs().register_region(srq_pd, address, kBytes, Access::LocalWrite)};
                const u32 count = 6 - (lap * kDepth + index) % 5;
                std::vector<Sge>& sges = receives.emplace_back();
                for (u32 sge = count; sge-- > 0;) {
                    sges.push_back(part(buffer, sge * (kBytes / count), kBytes / count));
                }
                EXPECT_EQ(post_shared(verbs(), srq, sges, receives.size() - 1), Refusal::None);
            }
            const Sge sent[kDepth] = {region(1, kBytes), region(1, 1), region(1, kBytes - 1)};
            for (u32 index = 0; index < kDepth; ++index) {
                post(pairs[index].peer, {transfer(Send, sent[index])});
            }
            Testbed::sleep(kSettleTime);
            EXPECT_EQ(post_shared(verbs(), srq, {}), Refusal::QueueFull);
            std::set<u64> ids;
            for (u32 index = 0; index < kDepth; ++index) {
                const Completion completion = collect(0, pairs[index].owner.receive_cq, 1)[0];
                EXPECT_EQ(std::tuple(completion.status, completion.qp, completion.bytes),
                          std::tuple(Success, pairs[index].owner.qp, sent[index].bytes));
                memory().expect(receives.at(completion.id), memory(1).expected({&sent[index], 1}));
                ids.insert(completion.id);
            }
            EXPECT_THAT(ids, ElementsAre(3 * lap, 3 * lap + 1, 3 * lap + 2));
        }
        for (const Pair& pair : pairs) {
            verbs().destroy_qp(pair.owner.qp);
        }
        verbs().destroy_srq(srq);
    });
}

TEST_P(Objects, AnSrqReportsItsLimitOnceForEachArming) {
    run([&] {
        const SrqNumber srq = verbs().create_srq({.pd = pd(), .depth = 8, .limit = 3});
        const Pair pair = connect({.srq = srq});
        const Sge nothing = part(region(1, 1), 0, 0);
        const auto supply = [&](u32 count) {
            while (count-- > 0) {
                EXPECT_EQ(post_shared(verbs(), srq, {}), Refusal::None);
            }
        };
        const auto consume = [&](u32 count) {
            succeed(pair.peer, std::vector(count, transfer(Send, nothing)));
            collect(0, pair.owner.receive_cq, count);
            return events();
        };
        const auto one_event =
            ElementsAre(AllOf(reports(AsyncEvent::SrqLimit), Field(&AsyncReport::srq, srq)));
        supply(4);
        EXPECT_THAT(consume(1), IsEmpty());
        supply(2);  // The chip is not told of these
        EXPECT_THAT(consume(2), IsEmpty());
        EXPECT_THAT(consume(1), one_event);
        EXPECT_THAT(consume(1), IsEmpty());
        EXPECT_THROW(verbs().modify_srq(srq, 9), VerbsError);
        verbs().modify_srq(srq, 1);
        EXPECT_THAT(consume(1), one_event);

        // RoCE tries again until there is a receive. iWARP cannot.
        post(pair.peer, {transfer(Send, nothing)});
        Testbed::sleep(kSettleTime);
        supply(1);
        if (is_iwarp()) {
            EXPECT_THAT(events(), Contains(Field(&AsyncReport::cause, Cause::NoReceive)));
        } else {
            EXPECT_EQ(collect(0, pair.owner.receive_cq, 1)[0].status, Success);
        }
    });
}

TEST_P(Objects, AQpThatFailsTakesOnlyItsOwnReceiveFromTheSrq) {
    run([&] {
        const SrqNumber srq = verbs().create_srq({.pd = pd()});
        const Pair too_long = connect({.srq = srq});
        const Pair cut_off = connect({.srq = srq});
        const Pair healthy = connect({.srq = srq});
        const Sge buffers[] = {region(0, 8), region(0, 9000), region(0, 8)};
        for (u64 id = 0; id < 3; ++id) {
            post_shared(verbs(), srq, {buffers[id]}, id);
        }
        const auto only_receive = [&](const Pair& pair) {
            const std::vector<Completion> all = testbed().collect(0, pair.owner.receive_cq, 2, kSettleTime);
            EXPECT_EQ(all.size(), 1);
            return std::pair(all.at(0).id, all.at(0).status);
        };
        const Sge source = region(1, 9000);
        post(too_long.peer, {transfer(Send, part(source, 0, 9))});
        EXPECT_EQ(only_receive(too_long), std::pair(u64{0}, LocalLength));

        testbed().set_tap([sent = 0](u32 node, Duration, std::span<u8> frame) mutable {
            return node == 0 || frame.size() < 1000 || sent++ == 0;
        });
        post(cut_off.peer, {transfer(Send, source)});
        Testbed::sleep(kSettleTime);
        verbs().move_to_error(cut_off.owner.qp);
        EXPECT_EQ(only_receive(cut_off), std::pair(u64{1}, Flushed));
        memory().accept({&buffers[1], 1});

        const Sge word = part(source, 0, 8);
        succeed(healthy.peer, {transfer(Send, word)});
        EXPECT_EQ(only_receive(healthy), std::pair(u64{2}, Success));
        memory().expect({&buffers[2], 1}, memory(1).expected({&word, 1}));
    });
}

TEST_P(Objects, ABrokenSrqFailsEachQpThatTurnsToIt) {
    run([&] {
        const SrqNumber srq = verbs().create_srq({.pd = pd()});
        const Pair first = connect({.srq = srq});
        const Pair second = connect({.srq = srq});
        SparseMemory& host_memory = testbed().host_memory(0);
        HostAddress producers{};  // A post stores them last
        host_memory.watch_stores([&](HostAddress address, std::span<const u8>) { producers = address; });
        post_shared(verbs(), srq, {});
        host_memory.watch_stores({});
        host_memory.store(producers, std::vector<u8>(8, 0x7f));

        const auto fails = [&](const Pair& pair) {
            return AllOf(reports(AsyncEvent::QpError), Field(&AsyncReport::qp, pair.owner.qp));
        };
        const SendRequest send = transfer(Send, region(1, 1));
        post(first.peer, {send});
        EXPECT_THAT(events(), AllOf(Contains(reports(AsyncEvent::SrqError)), Contains(fails(first))));
        post(second.peer, {send});
        EXPECT_THAT(events(), AllOf(Not(Contains(reports(AsyncEvent::SrqError))), Contains(fails(second))));
        EXPECT_THROW(verbs().modify_srq(srq, 1), VerbsError);
    });
}

// rdma-core c58dfc34f. One CQE can complete several sends, so each is left to finish first.
TEST_P(Objects, AFullCqOverwritesNothingAndFailsItsQp) {
    run([&] {
        const Sge nothing = part(region(0, 1), 0, 0);
        for (const auto& [entries, receiving] : {std::pair(1U, true), {5, true}, {8, true}, {4, false}}) {
            const Pair pair = connect({.cq_entries = entries});
            const CqNumber cq = receiving ? pair.owner.receive_cq : pair.owner.send_cq;
            for (u64 id = 0; id <= entries; ++id) {
                EXPECT_FALSE(verbs().wait_for_async_event(0ns));
                if (receiving) {
                    const ReceiveRequest receive{.id = id};
                    EXPECT_TRUE(verbs().post_recv(pair.owner.qp, {&receive, 1}).ok());
                    Testbed::sleep(50us);
                    post(pair.peer, {{.opcode = SendOpcode::Send}});
                } else {
                    SendRequest write = transfer(Write, nothing);
                    write.id = id;
                    verbs().post_send(pair.owner.qp, {&write, 1});
                }
                Testbed::sleep(kSettleTime / 4);
            }
            const std::vector<AsyncReport> raised = events();
            EXPECT_EQ(std::ranges::count(raised, AsyncEvent::CqOverflow, &AsyncReport::event), 1);
            EXPECT_THAT(raised,
                        Contains(AllOf(reports(AsyncEvent::CqOverflow), Field(&AsyncReport::cq, cq))));
            EXPECT_THAT(raised, Contains(AllOf(reports(AsyncEvent::QpError),
                                               Field(&AsyncReport::qp, pair.owner.qp))));
            const std::vector<Completion> kept = testbed().collect(0, cq, entries + 1, kSettleTime);
            ASSERT_EQ(kept.size(), entries);
            for (u64 id = 0; id < entries; ++id) {
                EXPECT_EQ(std::pair(kept[id].id, kept[id].status), std::pair(id, Success));
            }
            // Its other queue shows that the QP has stopped.
            if (receiving) {
                EXPECT_THAT(perform(pair.owner, {transfer(Write, nothing)}), ElementsAre(Flushed));
            }
            events();
        }
        succeed(connect().owner, {transfer(Write, nothing)});
    });
}

TEST_P(Objects, OnlyASolicitedSendWakesACqThatWaitsForOne) {
    run([&] {
        const SrqNumber srq = verbs().create_srq({.pd = pd()});
        for (const Pair& pair : {connect(), connect({.srq = srq})}) {
            verbs().req_notify_cq(pair.owner.receive_cq, true);
            for (const bool solicited : {false, true}) {
                const ReceiveRequest receive{};
                if (!verbs().post_recv(pair.owner.qp, {&receive, 1}).ok()) {
                    post_shared(verbs(), srq, {});
                }
                Testbed::sleep(50us);
                succeed(pair.peer, {{.opcode = SendOpcode::Send, .solicited = solicited}});
                EXPECT_EQ(verbs().wait_for_cq_event(kSettleTime).has_value(), solicited);
                EXPECT_EQ(collect(0, pair.owner.receive_cq, 1)[0].status, Success);
            }
        }
    });
}

}  // namespace
}  // namespace stormsim
