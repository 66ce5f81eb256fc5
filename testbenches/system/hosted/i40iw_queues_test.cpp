// The data path of i40iw: valid bits, doorbells that are skipped, CQs, SRQs and flushes.

#include "models/hsi/i40iw/bar.h"
#include "models/hsi/i40iw/rings.h"
#include "testbenches/system/testing/transport.h"

namespace stormsim {
namespace {

class I40iwDataPath : public Transport {
  protected:
    I40iwDataPath() {
        config.protocol = Protocol::Iwarp;
        config.tcp.initial_rto = config.tcp.min_rto = 2ms;
        for (NodeConfig& node : config.nodes) {
            node.personality = Personality::I40iw;
        }
    }

    void run_quietly(const Testbed::Software& software) {
        run([&] {
            testbed().set_tap([](u32, Duration, std::span<u8>) { return true; });
            software();
        });
    }

    /// Returns node 0's end, whose QP has these attributes.
    End link(QpAttributes attributes = {}, u32 cq_entries = 256) {
        End& far = create_end(1);
        End near{.send_cq = verbs(0).create_cq(cq_entries),
                 .receive_cq = verbs(0).create_cq(cq_entries),
                 .peer = &far};
        attributes.pd = pd(0);
        attributes.send_cq = near.send_cq;
        attributes.receive_cq = near.receive_cq;
        near.qp = verbs(0).create_qp(attributes);
        testbed().connect(near.qp, far.qp);
        return near;
    }

    /// Posts one request, and returns its completion.
    Completion perform(const End& end, const SendRequest& request) {
        EXPECT_TRUE(verbs(end.node).post_send(end.qp, {&request, 1}).ok());
        return testbed().collect(end.node, end.send_cq, 1).at(0);
    }

    /// An empty Send from the peer.
    void prod(const End& end, bool solicited = false) {
        EXPECT_EQ(perform(*end.peer, {.solicited = solicited}).status, Status::Success);
        Testbed::sleep(kSettleTime / 10);
    }

    std::vector<AsyncEvent> events_of(u32 node) {
        std::vector<AsyncEvent> events;
        while (const std::optional<AsyncReport> report = verbs(node).wait_for_async_event(kSettleTime)) {
            events.push_back(report->event);
        }
        return events;
    }

    /// Where the driver's first store, or its last, goes during `action`.
    HostAddress address_stored_by(const std::function<void()>& action, bool last = false) {
        HostAddress found{};
        testbed().host_memory(0).watch_stores([&](HostAddress address, std::span<const u8>) {
            found = last || found == HostAddress{} ? address : found;
        });
        found = {};  // A new watcher is shown all earlier stores
        action();
        testbed().host_memory(0).watch_stores({});
        return found;
    }

    void ring(u32 offset, u32 value) {
        testbed().host(0).write_bar(i40iw::bar::kPhysical.user_page + offset,
                                    {reinterpret_cast<const u8*>(&value), sizeof value});
    }

    /// Of one quantum or two, whose data are all ones, so that a stale one looks valid.
    Work mixed_work(const Sge& ones, const Sge& target) {
        const Operation operation = kOperations.at(random.below(3));
        const auto bytes = static_cast<u32>(random.below(i40iw::kMostWqeInlineBytes + 1));
        Work made{operation, {part(ones, 0, bytes)}, {part(target, 0, bytes)}, random.below(3) == 0};
        made.inline_data = operation != Operation::Read && random.below(2) == 0;
        if (operation != Operation::Read && random.below(2) == 0) {
            made.local = {part(ones, 0, bytes / 3), part(ones, 50, bytes / 3),
                          part(ones, 9, bytes - bytes / 3 * 2)};
        }
        return made;
    }

    /// Several laps of each ring, with a full queue each time.
    void go_round() {
        config.link.loss = 0.01;
        run_quietly([&] {
            constexpr u32 kDepth = 7;
            End end = link({.send_depth = kDepth}, kDepth);
            const Sge ones = region(0, 100);
            const Sge target = region(1, 100);
            memory(0).fill(ones, 0xff);
            memory(1).fill(part(target, 0, i40iw::kMostWqeInlineBytes), 0xff);
            while (end.sends_posted < 800) {
                Works works;
                while (works.size() < kDepth) {
                    works.push_back(mixed_work(ones, target));
                }
                works.back().signalled = true;
                start(end, works);
                EXPECT_EQ(try_post(end, {works[0]}).refusal, Refusal::QueueFull);
                finish(end, works);
            }
            EXPECT_GT(testbed().statistics(0).packet_builder.retransmitted, 0);
        });
    }

    Random random{1, Random::Stream::Test};
};

// Shows: I40IWQP_OP_RDMA_WRITE, I40IWQP_OP_RDMA_READ, I40IWQP_OP_RDMA_SEND, I40IWQP_OP_NOP
TEST_P(I40iwDataPath, MixedWqesGoRoundTheRingsUnderLoss) { go_round(); }

TEST_P(I40iwDataPath, SoTheyDoWithTheOlderLibrary) {
    config.nodes[0].i40iw.skip_doorbells = true;
    go_round();
}

// The second post of each pair comes a little later, until it has passed the chip's last look at the ring.
TEST_P(I40iwDataPath, ASkippedDoorbellLosesNoWork) {
    config.nodes[0].i40iw.skip_doorbells = true;
    run_quietly([&] {
        End end = link();
        const Work write = work(end, Operation::Write, 8);
        transfer(end, {write});
        std::vector<u64> doorbells;
        for (Duration gap{}; gap < 500us; gap += 10ns + gap / 20) {
            const u64 before = testbed().statistics(0).doorbell.writes;
            post(end, {write});
            Testbed::sleep(gap);
            post(end, {write});
            finish(end, {write, write});
            doorbells.push_back(testbed().statistics(0).doorbell.writes - before);
        }
        EXPECT_EQ(doorbells.front(), 1);
        EXPECT_EQ(doorbells.back(), 2);
    });
}

// Shows: I40IWQP_OP_FAST_REGISTER, I40IWQP_OP_BIND_MW, I40IWQP_OP_LOCAL_INVALIDATE
// Shows: I40IWQP_OP_RDMA_READ_LOC_INV, I40IWQP_OP_RDMA_SEND_INV, I40IWQP_OP_RDMA_SEND_SOL_EVENT_INV
TEST_P(I40iwDataPath, EachWayToEndAKeyLetsItBeGivenOutAgain) {
    run_quietly([&] {
        End end = link({.rights = QpRights::Bind | QpRights::Privileged});
        const auto succeeds = [&](const End& by, const SendRequest& request) {
            return perform(by, request).status == Status::Success;
        };
        const Sge whole = region(0, 8192, Access::All | Access::Bind);
        const Sge buffer =
            part(whole, static_cast<u32>(round_up<u64>(raw(whole.address), 4096) - raw(whole.address)), 64);
        const Sge source = region(1, 64);
        const std::array pages{testbed().memory(0).translate(buffer.address)};
        const KeyChange registered{
            .address = buffer.address, .bytes = 64, .access = Access::All, .pages = pages};
        const KeyChange bound{
            .address = buffer.address, .bytes = 64, .access = Access::RemoteWrite, .region = whole.key};
        const Key key = verbs(0).allocate_fast_region(pd(0), 1, true);
        const Key window = verbs(0).allocate_window(pd(0));
        const SendRequest registration{.opcode = SendOpcode::FastRegister, .key = key, .change = &registered};
        const SendRequest binding{.opcode = SendOpcode::BindWindow, .key = window, .change = &bound};

        EXPECT_TRUE(succeeds(end, registration));
        const Sge sink{buffer.address, 64, key};
        EXPECT_TRUE(succeeds(end, {.opcode = SendOpcode::Read,
                                   .sges = {&sink, 1},
                                   .remote_address = source.address,
                                   .remote_key = source.key,
                                   .invalidate = true}));
        memory(0).expect({&buffer, 1}, memory(1).expected({&source, 1}));
        EXPECT_TRUE(succeeds(end, registration));
        EXPECT_TRUE(succeeds(end, {.opcode = SendOpcode::LocalInvalidate, .local_fence = true, .key = key}));
        EXPECT_TRUE(succeeds(end, registration));

        verbs(0).req_notify_cq(end.receive_cq, true);
        for (const bool solicited : {false, true}) {
            EXPECT_TRUE(succeeds(end, binding));
            post_receive(end, {});
            EXPECT_TRUE(
                succeeds(*end.peer, {.remote_key = window, .solicited = solicited, .invalidate = true}));
            EXPECT_EQ(verbs(0).wait_for_cq_event(kSettleTime).has_value(), solicited);
            EXPECT_EQ(testbed().collect(0, end.receive_cq, 1).at(0).invalidated, window);
        }
        EXPECT_EQ(perform(end, registration).cause, Cause::KeyNotInvalid);
        events_of(0);
        events_of(1);
    });
}

// Shows: I40IWQP_OP_RDMA_SEND_SOL_EVENT, I40IW_CQ_DBSA_ARM_NEXT, I40IW_CQ_DBSA_ARM_NEXT_SE
TEST_P(I40iwDataPath, AnArmingGivesOneEventOfTheKindAskedFor) {
    run_quietly([&] {
        End end = link();
        const auto wakes = [&](bool solicited) {
            post_receive(end, {});
            prod(end, solicited);
            expect_receives(end, {Status::Success});
            return verbs(0).wait_for_cq_event(kSettleTime).has_value();
        };
        EXPECT_FALSE(wakes(true));
        for (u32 armings = 1; armings <= 5; ++armings) {
            for (u32 count = 0; count < armings; ++count) {
                verbs(0).req_notify_cq(end.receive_cq, true);
            }
            EXPECT_FALSE(wakes(false));
            verbs(0).req_notify_cq(end.receive_cq, false);
            EXPECT_TRUE(wakes(false));
            EXPECT_FALSE(wakes(false));
            verbs(0).req_notify_cq(end.receive_cq, true);
            EXPECT_TRUE(wakes(true));
        }
    });
}

TEST_P(I40iwDataPath, ACqHoldsWhatWasAskedForThroughResizesAndThenOverflows) {
    run_quietly([&] {
        End end = link({}, 3);
        const auto fill = [&](u32 count) {
            for (; count > 0; --count) {
                post_receive(end, {});
                prod(end);
            }
        };
        fill(3);
        verbs(0).resize_cq(end.receive_cq, 5);
        fill(5);
        verbs(0).resize_cq(end.receive_cq, 4);
        fill(2);
        expect_receives(end, std::vector(9, Status::Success));
        fill(3);
        EXPECT_THAT(events_of(0), testing::IsEmpty());
        post_receive(end, {});
        perform(*end.peer, {});
        EXPECT_THAT(events_of(0), testing::IsSupersetOf({AsyncEvent::CqOverflow, AsyncEvent::QpError}));
        EXPECT_EQ(testbed().collect(0, end.receive_cq, 5, kSettleTime).size(), 4);
        events_of(1);
    });
}

TEST_P(I40iwDataPath, OneFlushCqeEndsWhatIsUnfinishedAndLaterPostsGetAnother) {
    run_quietly([&] {
        End end = link();
        Work unsignalled = work(end, Operation::Write, 8);
        unsignalled.signalled = false;
        Work outside = work(end, Operation::Write, 8);
        ++outside.local[0].bytes;
        post_receive(end, {});
        post_receive(end, {});
        post(end, {unsignalled, unsignalled, outside, unsignalled, unsignalled});
        end.sends_completed = 2;
        expect_sends(end, {Status::LocalProtection, Status::Flushed, Status::Flushed});
        expect_receives(end, {Status::Flushed, Status::Flushed});
        expect_moved(end, {unsignalled});
        expect_error_state(end);
        expect_error_state(end);
        events_of(0);
        events_of(1);
    });
}

TEST_P(I40iwDataPath, AnSrqGoesRoundPastAReceiveThatIsStuckAndReportsItsLimit) {
    run_quietly([&] {
        const SrqNumber srq = verbs(0).create_srq({.pd = pd(0), .depth = 3, .sges = 3});
        const End stuck = link({.srq = srq});
        const End busy = link({.srq = srq});
        const Sge buffer = region(0, 9000);
        const std::array thirds{part(buffer, 6000, 3000), part(buffer, 0, 3000), part(buffer, 3000, 3000)};
        const auto supply = [&](u64 id) {
            const ReceiveRequest request{id, thirds};
            return verbs(0).post_srq_recv(srq, {&request, 1}).refusal;
        };
        const auto next_id = [&](const End& end) { return testbed().collect(0, end.receive_cq, 1).at(0).id; };
        bool cut = true;
        testbed().set_tap([&cut, sent = 0](u32 node, Duration, std::span<u8> frame) mutable {
            return !cut || node == 0 || frame.size() < 1000 || sent++ == 0;
        });
        const Sge source = region(1, 9000);
        supply(100);
        post(*stuck.peer, {{Operation::Send, {source}}});
        Testbed::sleep(kSettleTime / 2);
        supply(0);
        for (u64 id = 0; id < 9; ++id) {
            EXPECT_EQ(supply(id + 1), Refusal::None);
            EXPECT_EQ(supply(0), Refusal::QueueFull);
            prod(busy);
            EXPECT_EQ(next_id(busy), id);
        }
        cut = false;
        EXPECT_EQ(next_id(stuck), 100);
        expect_sends(*stuck.peer, {Status::Success});
        memory(0).expect(thirds, memory(1).expected({&source, 1}));

        verbs(0).modify_srq(srq, 2);
        supply(10);
        supply(11);
        for (const bool passed : {false, true, false}) {
            prod(busy);
            EXPECT_EQ(events_of(0), std::vector(passed ? 1 : 0, AsyncEvent::SrqLimit));
        }
        perform(*busy.peer, {});
        EXPECT_EQ(verbs(0).wait_for_async_event(kSettleTime).value_or(AsyncReport{}).cause, Cause::NoReceive);
        events_of(0);
        events_of(1);
    });
}

TEST_P(I40iwDataPath, GarbageInRingsAndShadowAreasEndsOnlyItsOwnQueue) {
    run_quietly([&] {
        End healthy = link();
        const auto spoil = [&](HostAddress address, u32 quanta) {
            for (u32 quantum = 0; quantum < quanta; ++quantum) {
                std::array<u64, 4> words{random.next(), random.next(), random.next(), random.next()};
                u8* const bytes = reinterpret_cast<u8*>(words.data());
                i40iw::Wqe::valid.set(bytes, 1);
                i40iw::Wqe::signalled.set(bytes, 0);
                i40iw::Wqe::awaits_fpdu.set(bytes, 0);  // The queue would rightly wait for ever
                i40iw::Wqe::streaming.set(bytes, random.below(8) == 0);
                i40iw::Wqe::opcode.set(bytes, random.below(16));
                i40iw::Wqe::more_fragments.set(bytes, random.below(4));
                testbed().host_memory(0).store(address + u64{quantum} * sizeof words, {bytes, sizeof words});
            }
        };
        for (u32 round = 0; round < 30; ++round) {
            SCOPED_TRACE(round);
            End end = link({.rights = QpRights::Bind | QpRights::Privileged});
            if (round % 5 == 0) {
                spoil(address_stored_by([&] { post_receive(end, {}); }), 2);
                perform(*end.peer, {.sges = std::array{region(1, 8)}});
            } else if (round % 5 == 1) {
                const HostAddress arming =
                    address_stored_by([&] { verbs(0).req_notify_cq(end.send_cq, false); });
                spoil(HostAddress{raw(arming) - i40iw::CqShadow::kArmingOffset}, 1);
                ring(i40iw::bar::kUserCqArm, raw(end.send_cq));
            } else {
                const HostAddress header = address_stored_by(
                    [&] {
                        post(end, {{Operation::Write, {}, {Sge{}}}});
                    },
                    true);
                expect_sends(end, {Status::Success});
                spoil(header + sizeof(u64), 32);
                ring(i40iw::bar::kUserSendDoorbell, index_of(end.qp));
            }
            Testbed::sleep(kSettleTime);
            EXPECT_THAT(events_of(0), testing::Not(testing::IsEmpty()));
            verbs(0).destroy_qp(end.qp);
            events_of(1);
        }
        transfer(healthy, {work(healthy, Operation::Send, 5000), work(healthy, Operation::Read, 5000)});
    });
}

INSTANTIATE_TEST_SUITE_P(, I40iwDataPath, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
