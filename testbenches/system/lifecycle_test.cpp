// Control operations while traffic flows, and completion queues.

#include <cstring>

#include "testbenches/system/testing/transport.h"

namespace stormsim {
namespace {

using enum Operation;
using enum Status;
using testing::IsEmpty;
using testing::PrintToString;

/// Long enough that a control operation lands in the middle of it.
constexpr u32 kLongBytes = 1U << 18U;

void wait_for_packets(const WireLog& wire, size_t count) {
    while (wire.packets().size() < count) {
        Testbed::sleep(200ns);
    }
}

/// How a request fails when the key on `node` is bad.
Status status_for_bad_key(Operation operation, u32 node) {
    if (node == 0) {
        return LocalProtection;
    }
    return operation == Send ? RemoteOperation : RemoteAccess;
}

class Teardown : public Transport {
  protected:
    /// With one tag, reads of payload queue up, and a completion can overtake them.
    Teardown() {
        for (NodeConfig& node : config.nodes) {
            node.chip.pcie.tags = 1;
        }
    }

    /// Calls `test` with a new connection for each operation and each node.
    void for_each_side(const std::function<void(End&, Operation, u32 node)>& test) {
        run([&] {
            for (const Operation operation : kOperations) {
                for (u32 node = 0; node < kNodes; ++node) {
                    SCOPED_TRACE(PrintToString(std::pair(operation, node)));
                    test(connect(), operation, node);
                }
            }
        });
    }

    void expect_bad_key(End& end, Operation operation, u32 node) {
        expect_sends(end, {status_for_bad_key(operation, node)});
        if (node == 1 && operation == Send) {
            expect_receives(*end.peer, {LocalProtection});
        } else if (node == 1) {
            expect_event(*end.peer, AsyncEvent::AccessViolation);
        }
    }

    /// From this call until `settle` returns, the chip on `node` must not touch the memory of `work`.
    void expect_hands_off(const End& end, const Work& work, u32 node, const std::function<void()>& settle) {
        constexpr u8 kReused = 0xa5;
        const bool read = work.operation == Read;
        memory(node).fill(node == 0 ? work.local[0] : work.remote[0], kReused);
        settle();
        Testbed::sleep(kAckTimeout);
        if (node == (read ? 1 : 0)) {
            const auto arrived = memory(1 - node).actual(read ? work.local[0] : work.remote[0]);
            const std::array<u8, 8> run{kReused, kReused, kReused, kReused,
                                        kReused, kReused, kReused, kReused};
            EXPECT_EQ(memmem(arrived.data(), arrived.size(), run.data(), run.size()), nullptr);
            accept_destination(end, work);
        }
        check_memory();
    }
};

TEST_P(Teardown, ADeregisteredKeyFailsThoughTheQpJustUsedIt) {
    for_each_side([&](End& end, Operation operation, u32 node) {
        const Work request = work(end, operation, 100);
        transfer(end, {request});
        const Sge sge = node == 0 ? request.local[0] : request.remote[0];
        verbs(node).deregister_region(sge.key);
        // The same memory under what may be the same index must not revive the old key.
        EXPECT_NE(verbs(node).register_region(pd(node), sge.address, sge.bytes, Access::All), sge.key);
        memory(0).fill(request.local[0], 1);
        memory(1).fill(request.remote[0], 2);
        start(end, {request});
        expect_bad_key(end, operation, node);
    });
}

TEST_P(Teardown, DeregistrationStopsATransfer) {
    for_each_side([&](End& end, Operation operation, u32 node) {
        const Work request = work(end, operation, kLongBytes);
        start(end, {request});
        wait_for_packets(wire, 20);
        verbs(node).deregister_region(node == 0 ? request.local[0].key : request.remote[0].key);
        expect_hands_off(end, request, node, [&] { expect_bad_key(end, operation, node); });
    });
}

TEST_P(Teardown, DeregisteringAnotherKeyDisturbsNoTransfer) {
    for_each_side([&](End& end, Operation operation, u32 node) {
        const Work request = work(end, operation, kLongBytes / 2);
        start(end, {request});
        wait_for_packets(wire, 10);
        for (u32 round = 0; round < 4; ++round) {
            verbs(node).deregister_region(region(node, 100).key);
        }
        finish(end, {request});
        EXPECT_THAT(wire.naks(), IsEmpty());
    });
}

TEST_P(Teardown, ANewRegionDoesNotSeeThePagesOfAnOldOne) {
    for_each_side([&](End& end, Operation operation, u32) {
        for (u32 round = 0; round < 3; ++round) {
            const Work request = work(end, operation, 20'000);
            transfer(end, {request});
            verbs(0).deregister_region(request.local[0].key);
            verbs(1).deregister_region(request.remote[0].key);
        }
    });
}

TEST_P(Teardown, TheErrorStateFlushesExactlyWhatIsUnfinished) {
    run([&] {
        End& end = connect();
        Works works{work(end, Write, 8), work(end, Send, 8), work(end, Send, 8), work(end, Send, 8)};
        works[0].signalled = works[1].signalled = works[2].signalled = false;
        post(end, {works[0]});
        Testbed::sleep(kSettleTime);
        finish(end, {works[0]});
        wire.silence(0);
        start(end, {works[1], works[2], works[3]});
        post_receive(end, {region(0, 8), region(0, 8)});
        post_receive(end, {region(0, 8)});
        Testbed::sleep(kSettleTime);
        verbs(0).move_to_error(end.qp);
        expect_sends(end, {Flushed, Flushed, Flushed});
        expect_receives(end, {Flushed, Flushed});
        expect_error_state(end);
        verbs(0).move_to_error(end.qp);
        Testbed::sleep(2 * kAckTimeout);
        EXPECT_EQ(wire.from(0).size(), 4);

        End& unconnected = create_end(0);
        post_receive(unconnected, {region(0, 8)});
        verbs(0).move_to_error(unconnected.qp);
        expect_receives(unconnected, {Flushed});
    });
}

TEST_P(Teardown, AFlushHandsTheBuffersBack) {
    config.roce.retries = 0;
    for_each_side([&](End& end, Operation operation, u32 node) {
        const Work request = work(end, operation, kLongBytes);
        End& failing = node == 0 ? end : *end.peer;
        start(end, {request});
        if (node == 1 && operation != Send) {
            post_receive(failing, {});
        }
        wait_for_packets(wire, 20);
        verbs(node).move_to_error(failing.qp);
        node == 0 ? expect_sends(failing, {Flushed}) : expect_receives(failing, {Flushed});
        expect_hands_off(end, request, node, [&] {
            if (node == 1) {
                expect_sends(end, {RetryExceeded});
            }
        });
    });
}

TEST_P(Teardown, AQpDestroyedUnderTrafficLeavesNothingForTheNextOfItsNumber) {
    for_each_side([&](End& end, Operation operation, u32 node) {
        End& bystander = connect();
        const Work request = work(end, operation, kLongBytes);
        start(end, {request, request});
        wait_for_packets(wire, 20);
        const QpNumber number = node == 0 ? end.qp : end.peer->qp;
        verbs(node).destroy_qp(number);
        expect_hands_off(end, request, node,
                         [&] { verbs(1 - node).destroy_qp(node == 0 ? end.peer->qp : end.qp); });

        End& next = connect();
        ASSERT_EQ(node == 0 ? next.qp : next.peer->qp, number);
        for (End* each : {&next, next.peer, &bystander}) {
            transfer(*each, {work(*each, Send, 2000), work(*each, Read, 2000), work(*each, Write, 2000)});
        }
        EXPECT_THAT(wire.naks(), IsEmpty());
    });
}

TEST_P(Teardown, TheTimerOfADestroyedQpDoesNotFireForTheNext) {
    config.roce.retries = 0;
    run([&] {
        End& old = connect();
        wire.silence(0);
        post(old, {work(old, Write, 8)});
        Testbed::sleep(kAckTimeout / 2);
        verbs(0).destroy_qp(old.qp);
        End& next = connect();
        ASSERT_EQ(next.qp, old.qp);
        wire.silence(0);
        const Duration posted = Testbed::now();
        post(next, {work(next, Write, 8)});
        expect_sends(next, {RetryExceeded});
        EXPECT_GE(Testbed::now() - posted, kAckTimeout);
    });
}

INSTANTIATE_TEST_SUITE_P(, Teardown, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

TEST_P(Transport, BadControlOperationsAreRefusedAndHarmNothing) {
    run([&] {
        End& end = create_end(0);
        End& peer = create_end(1);
        const std::vector<Adjust> faults{
            [](auto& settings) { settings.mtu_log2 = 7; },
            [](auto& settings) { settings.mtu_log2 = 13; },
            [](auto& settings) { settings.ack_interval = 0; },
            [](auto& settings) { settings.outbound_read_limit = kMostReads + 1; },
            [](auto& settings) { settings.inbound_read_limit = kMostReads + 1; },
            [](auto& settings) { settings.retries = 8; },
            [](auto& settings) { settings.rnr_retries = 8; },
            [](auto& settings) { settings.rnr_timer_code = 32; },
        };
        for (const Adjust& fault : faults) {
            ConnectionSettings settings = testbed().connection(0, end.qp, peer.qp);
            fault(settings);
            EXPECT_THROW(verbs(0).connect_qp(end.qp, settings), VerbsError) << &fault - faults.data();
        }
        EXPECT_EQ(try_post(end, {work(end, Write, 8)}).refusal, Refusal::WrongState);
        connect(end, peer);
        EXPECT_THROW(connect(end, peer), VerbsError);
        EXPECT_THROW(verbs(0).destroy_cq(end.send_cq), VerbsError);
        EXPECT_THROW(verbs(0).create_qp({.pd = pd(0), .send_cq = CqNumber{999}}), VerbsError);
        EXPECT_THROW(verbs(0).destroy_qp(QpNumber{999}), VerbsError);
        const Key key = region(0, 8).key;
        EXPECT_THROW(verbs(0).deregister_region(Key{raw(key) ^ 1U}), VerbsError);
        verbs(0).deregister_region(key);
        EXPECT_THROW(verbs(0).deregister_region(key), VerbsError);
        transfer(end, {work(end, Write, 2000), work(end, Read, 2000), work(end, Send, 2000)});
    });
}

TEST_P(Transport, AnArmedCqInterruptsOnce) {
    run([&] {
        End& end = connect();
        const Works works(3, work(end, Write, 8));
        const auto interrupts_for = [&](bool arm) {
            const u64 before = testbed().statistics(0).pcie.interrupts;
            if (arm) {
                verbs(0).req_notify_cq(end.send_cq, false);
            }
            EXPECT_EQ(verbs(0).wait_for_cq_event(kSettleTime), std::nullopt);
            post(end, works);
            EXPECT_EQ(verbs(0).wait_for_cq_event(kSettleTime),
                      arm ? std::optional(end.send_cq) : std::nullopt);
            EXPECT_EQ(verbs(0).wait_for_cq_event(kSettleTime), std::nullopt);
            finish(end, works);
            return testbed().statistics(0).pcie.interrupts - before;
        };
        for (const bool arm : {false, true, false, true, true}) {
            EXPECT_EQ(interrupts_for(arm), arm ? 1 : 0);
        }
    });
}

// ibv_req_notify_cq(3) promises an event for a new CQE, and perftest's latency tests rely on getting no
// other.
TEST_P(Transport, ArmingAgainBeforeThePollAnnouncesNothingTwice) {
    run([&] {
        End& end = connect();
        const Works works{work(end, Write, 8)};
        verbs(0).req_notify_cq(end.send_cq, false);
        for (int round = 0; round < 3; ++round) {
            post(end, works);
            EXPECT_EQ(verbs(0).wait_for_cq_event(kSettleTime), end.send_cq);
            verbs(0).req_notify_cq(end.send_cq, false);
            EXPECT_EQ(verbs(0).wait_for_cq_event(kSettleTime), std::nullopt);
            finish(end, works);
        }
    });
}

TEST_P(Transport, ASolicitedArmingWaitsForASolicitedSendOrAFailure) {
    run([&] {
        End& end = connect();
        const CqNumber cq = end.peer->receive_cq;
        Work send = work(end, Send, 3000);
        verbs(1).req_notify_cq(cq, true);
        transfer(end, {send});
        EXPECT_EQ(verbs(1).wait_for_cq_event(kSettleTime), std::nullopt);
        send.solicited = true;
        start(end, {send});
        EXPECT_EQ(verbs(1).wait_for_cq_event(kSettleTime), cq);
        finish(end, {send});
        transfer(end, {send});
        EXPECT_EQ(verbs(1).wait_for_cq_event(kSettleTime), std::nullopt);

        verbs(1).req_notify_cq(cq, true);
        post_receive(*end.peer, send.remote);
        verbs(1).move_to_error(end.peer->qp);
        EXPECT_EQ(verbs(1).wait_for_cq_event(kSettleTime), cq);
        expect_receives(*end.peer, {Flushed});
    });
}

}  // namespace
}  // namespace stormsim
