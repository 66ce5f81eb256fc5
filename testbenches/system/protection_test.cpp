// Requests that must fail: with the right NAK and completions, and without touching memory.

#include "models/wire/headers.h"
#include "testbenches/system/testing/transport.h"

namespace stormsim {
namespace {

using enum Operation;
using enum Status;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::PrintToString;

constexpr u32 kBth = EthernetHeader::kBytes + Ipv4Header::kBytes + UdpHeader::kBytes;

/// A change to one field of a packet, with the ICRC made right again.
template <class Field>
WireLog::Change set_field(u32 header, Field field, u64 value) {
    return [=](std::span<u8> frame) {
        field.set(&frame[header], value);
        write_icrc(frame);
    };
}

class Protection : public Transport {
  protected:
    /// An SGE of `bytes` for each way in which one can be wrong, given the right that it needs.
    std::map<std::string, Sge> bad_sges(u32 node, u32 bytes, Access needed) {
        const Sge good = region(node, bytes);
        const auto under = [&](Key key) { return Sge{good.address, bytes, key}; };
        const auto registered = [&](PdNumber domain, Access access) {
            return under(verbs(node).register_region(domain, good.address, bytes, access));
        };
        std::map<std::string, Sge> sges{
            {"unused key", under(make_key(kMostKeys - 1, 0))},
            {"key past the table",
             under(make_key(kMostKeys + index_of(good.key), static_cast<u8>(raw(good.key))))},
            {"wrong tag", under(Key{raw(good.key) ^ 1U})},
            {"starts early", {VirtualAddress{raw(good.address) - 1}, bytes, good.key}},
            {"ends late", part(good, 1, bytes)},
            {"4 GiB away", {good.address + (u64{1} << 32U), bytes, good.key}},
            {"wraps", {VirtualAddress{~u64{0} - bytes / 2}, bytes, good.key}},
            {"other PD", registered(verbs(node).allocate_pd(), Access::All)},
        };
        if (needed != Access::None) {
            // Remote writing cannot be granted without local writing.
            const Access others = needed == Access::LocalWrite
                                      ? Access::RemoteRead
                                      : static_cast<Access>(raw(Access::All) ^ raw(needed));
            sges["no right"] = registered(pd(node), others);
        }
        return sges;
    }

    /// Posts `bad` at PSN 6, behind three requests that succeed and ahead of two that are flushed.
    void expect_failure(End& end, const Work& bad, Status status) {
        const Works before{work(end, Send, 8), work(end, Write, 1500), work(end, Read, 3000)};
        Works all = before;
        all.push_back(bad);
        all.back().signalled = false;
        all.push_back(work(end, Write, 8));
        all.back().signalled = false;
        all.back().fence =
            bad.operation == Read;  // A Read's own SGEs may be checked only when it is answered
        all.push_back(work(end, Send, 8));
        start(end, all);
        expect_success(end, before);
        expect_moved(end, before);
        expect_sends(end, {status, Flushed, Flushed});
        expect_error_state(end);
    }

    void expect_refusal(End& end, const Work& bad, Status status, AsyncEvent event, const char* nak) {
        expect_failure(end, bad, status);
        EXPECT_THAT(wire.naks(), ElementsAre(nak));
        expect_event(*end.peer, event);
        expect_receives(*end.peer, {Flushed});
        expect_error_state(*end.peer);
        check_memory();
    }

    void expect_failed_receive(End& end, const Work& send, Status sender, Status receiver, const char* nak) {
        expect_failure(end, send, sender);
        EXPECT_THAT(wire.naks(), ElementsAre(nak));
        expect_receives(*end.peer, {receiver, Flushed});
        expect_error_state(*end.peer);
    }

    /// Calls `test` with a new connection for each bad SGE, in a message of one packet and of three.
    void for_each_bad_sge(u32 node, Access needed, const std::function<void(End&, const Sge&)>& test) {
        for (const u32 bytes : {100, 3000}) {
            for (const auto& [name, sge] : bad_sges(node, bytes, needed)) {
                SCOPED_TRACE(PrintToString(std::pair(name, bytes)));
                test(connect(), sge);
            }
        }
    }
};

TEST_P(Protection, ABadRemoteKeyIsARemoteAccessError) {
    run([&] {
        for (const Operation operation : {Write, Read}) {
            SCOPED_TRACE(PrintToString(operation));
            const Access needed = operation == Write ? Access::RemoteWrite : Access::RemoteRead;
            for_each_bad_sge(1, needed, [&](End& end, const Sge& sge) {
                expect_refusal(end, {operation, {region(0, sge.bytes)}, {sge}}, RemoteAccess,
                               AsyncEvent::AccessViolation, "AccessNak 6");
            });
        }
    });
}

TEST_P(Protection, ABadLocalKeyIsALocalProtectionError) {
    run([&] {
        for (const Operation operation : kOperations) {
            SCOPED_TRACE(PrintToString(operation));
            for_each_bad_sge(
                0, operation == Read ? Access::LocalWrite : Access::None, [&](End& end, const Sge& sge) {
                    expect_failure(end, {operation, {sge}, {region(1, sge.bytes)}}, LocalProtection);
                    EXPECT_THAT(wire.naks(), IsEmpty());
                    check_memory();
                });
        }
    });
}

TEST_P(Protection, ABadReceiveKeyFailsOnBothSides) {
    run([&] {
        for_each_bad_sge(1, Access::LocalWrite, [&](End& end, const Sge& sge) {
            expect_failed_receive(end, {Send, {region(0, sge.bytes)}, {sge}}, RemoteOperation,
                                  LocalProtection, "OperationNak 6");
            check_memory();
        });
    });
}

TEST_P(Protection, TheLastSgeIsCheckedLikeTheFirst) {
    run([&] {
        for (const Operation operation : kOperations) {
            SCOPED_TRACE(PrintToString(operation));
            End& end = connect();
            const Sge good = region(0, 2500);
            const Work bad{operation, {good, part(good, 2401, 100)}, {region(1, 2600)}};
            expect_failure(end, bad, LocalProtection);
            Testbed::sleep(kSettleTime);
            accept_destination(end, {operation, {good}, {part(bad.remote[0], 0, 2500)}});
        }
        End& end = connect();
        const Sge good = region(1, 2500);
        expect_failure(end, {Send, {region(0, 2600)}, {good, part(good, 2401, 100)}}, RemoteOperation);
        expect_receives(*end.peer, {LocalProtection, Flushed});
        memory(1).accept({&good, 1});
    });
}

TEST_P(Protection, AKeyThatJustPassedIsStillCheckedForBoundsAndRights) {
    run([&] {
        End& overrunning = connect();
        const Work write = work(overrunning, Write, 100);
        transfer(overrunning, {write});
        post(overrunning, {{Write, write.local, {part(write.remote[0], 1, 100)}}});
        expect_sends(overrunning, {RemoteAccess});
        expect_event(*overrunning.peer, AsyncEvent::AccessViolation);

        End& reading = connect();
        transfer(reading, {write});
        post(reading, {{Read, {region(0, 100)}, write.remote}});
        expect_sends(reading, {RemoteAccess});
        expect_event(*reading.peer, AsyncEvent::AccessViolation);

        End& writing = connect();
        const Work read = work(writing, Read, 100);
        transfer(writing, {read});
        post(writing, {{Write, write.local, read.remote}});
        expect_sends(writing, {RemoteAccess});
        expect_event(*writing.peer, AsyncEvent::AccessViolation);
    });
}

// As Linux answers a Read on a QP that allows only Writes.
TEST_P(Protection, AnOperationThatTheQpForbidsIsAnInvalidRequest) {
    run([&] {
        for (const Operation operation : {Write, Read}) {
            End& end = connect([&](auto& settings) {
                settings.access = operation == Write ? Access::RemoteRead : Access::RemoteWrite;
            });
            const Work allowed = work(end, operation == Write ? Read : Write, 8);
            post(end, {allowed, work(end, operation, 8)});
            finish(end, {allowed});
            expect_sends(end, {RemoteInvalidRequest});
            EXPECT_THAT(wire.naks(), ElementsAre("InvalidNak 1"));
            expect_event(*end.peer, AsyncEvent::InvalidRequest);
        }
    });
}

// InfiniBand makes this an invalid request. Linux's rxe sends an operational error.
TEST_P(Protection, ASendThatIsTooLongFailsOnBothSides) {
    run([&] {
        for (const auto& [room, nak] : {std::pair{0U, "InvalidNak 6"},
                                        {64, "InvalidNak 6"},
                                        {kMtu, "InvalidNak 7"},
                                        {2999, "InvalidNak 8"}}) {
            SCOPED_TRACE(room);
            End& end = connect();
            const Work send{Send, {region(0, room + 1)}, {part(region(1, room + 1), 0, room)}};
            expect_failed_receive(end, send, RemoteInvalidRequest, LocalLength, nak);
            accept_destination(end, send);
        }
    });
}

TEST_P(Protection, MoreReadsThanTheResponderAllowsAreAnInvalidRequest) {
    run([&] {
        End& end = connect([](auto& settings) { settings.inbound_read_limit = 1; });
        const Works works{work(end, Read, 500'000), work(end, Read, 8)};
        post(end, works);
        finish(end, {works[0]});
        expect_sends(end, {RemoteInvalidRequest});
        EXPECT_THAT(wire.naks(), ElementsAre("InvalidNak 489"));
        expect_event(*end.peer, AsyncEvent::InvalidRequest);

        End& readless = connect([](auto& settings) { settings.outbound_read_limit = 0; });
        post(readless, {works[1]});
        expect_sends(readless, {LocalQpOperation});
    });
}

TEST_P(Protection, FiveSgesAreALocalQpOperationError) {
    run([&] {
        for (const Operation operation : kOperations) {
            End& end = connect();
            expect_failure(end, {operation, std::vector(5, region(0, 8)), {region(1, 40)}}, LocalQpOperation);
        }
    });
}

TEST_P(Protection, AMessageOverTwoGibibytesIsALocalLengthError) {
    run([&] {
        for (const u32 second : {1U, kMostMessageBytes - 1}) {
            End& end = connect();
            const Sge sge = region(0, 8);
            expect_failure(end,
                           {Write, {part(sge, 0, kMostMessageBytes), part(sge, 0, second)}, {region(1, 8)}},
                           LocalLength);
        }
    });
}

TEST_P(Protection, APacketThatBreaksTheRulesIsAnInvalidRequest) {
    struct Case {
        const char* fault;
        u32 bytes;
        const char* packet;
        WireLog::Change change;
        const char* nak;
    };
    const auto opcode = [](u32 code) { return set_field(kBth, Bth::opcode, code); };
    const auto length = [](u32 bytes) { return set_field(kBth + Bth::kBytes, Reth::dma_bytes, bytes); };
    const std::vector<Case> cases{
        {"reserved opcode", 100, "WriteOnly 6", opcode(0x1f), "InvalidNak 6"},
        {"middle with no first", kMtu - 16, "WriteOnly 6", opcode(raw(Opcode::WriteMiddle)), "InvalidNak 6"},
        {"first below the MTU", 100, "WriteOnly 6", opcode(raw(Opcode::WriteFirst)), "InvalidNak 6"},
        {"payload above the MTU", kMtu, "WriteOnly 6", opcode(raw(Opcode::SendOnly)), "InvalidNak 6"},
        {"Send inside a Write", 3000, "WriteMiddle 7", opcode(raw(Opcode::SendMiddle)), "InvalidNak 7"},
        {"more than announced", 100, "WriteOnly 6", length(99), "InvalidNak 6"},
        {"less than announced", 100, "WriteOnly 6", length(101), "InvalidNak 6"},
        {"last packet overruns", 3000, "WriteFirst 6", length(2999), "InvalidNak 8"},
    };
    run([&] {
        for (const Case& each : cases) {
            SCOPED_TRACE(each.fault);
            End& end = connect();
            const Sge sink = region(1, 2 * each.bytes);
            wire.change(each.packet, each.change);
            expect_failure(end, {Write, {region(0, each.bytes)}, {sink}}, RemoteInvalidRequest);
            EXPECT_THAT(wire.naks(), ElementsAre(each.nak));
            expect_event(*end.peer, AsyncEvent::InvalidRequest);
            expect_receives(*end.peer, {Flushed});
            accept_destination(end,
                               {.operation = Write, .remote = {part(sink, 0, each.bytes / 3000 * 2 * kMtu)}});
            check_memory();
        }
    });
}

TEST_P(Protection, AStrayPacketIsDroppedInSilence) {
    const std::vector<std::tuple<const char*, const char*, WireLog::Change>> cases{
        {"other partition", "WriteOnly 0", set_field(kBth, Bth::partition_key, 0x8001)},
        {"other service", "WriteOnly 0", set_field(kBth, Bth::opcode, 0x2a)},
        {"management QP", "WriteOnly 0", set_field(kBth, Bth::destination_qp, 1)},
        {"QP never created", "WriteOnly 0", set_field(kBth, Bth::destination_qp, 9000)},
        {"QP past the table", "WriteOnly 0", set_field(kBth, Bth::destination_qp, 0xfffffe)},
        {"other station", "WriteOnly 0", set_field(0, EthernetHeader::destination, 0x020000009999)},
        {"ACK of nothing sent", "Ack 0", set_field(kBth, Bth::psn, 5)},
    };
    run([&] {
        for (const auto& [fault, packet, change] : cases) {
            SCOPED_TRACE(fault);
            End& end = connect();
            wire.change(packet, change);
            transfer(end, {work(end, Write, 100)});
            EXPECT_THAT(wire.names_from(0), ElementsAre("WriteOnly 0", "WriteOnly 0"));
            EXPECT_THAT(wire.naks(), IsEmpty());
        }
    });
}

TEST_P(Protection, AResponseOfTheWrongLengthIsNotPlaced) {
    run([&] {
        End& end = connect();
        wire.change("Read 0", set_field(kBth + Bth::kBytes, Reth::dma_bytes, 104));
        post(end, {{Read, {region(0, 100)}, {region(1, 104)}}});
        const auto completions = testbed().collect(0, end.send_cq, 1);
        ASSERT_EQ(completions.size(), 1);
        EXPECT_THAT(completions[0].status, testing::AnyOf(BadResponse, LocalLength));
    });
}

INSTANTIATE_TEST_SUITE_P(, Protection, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
