// Loss, corruption, receivers that are not ready, and retries that run out.

#include "testbenches/system/testing/transport.h"

namespace stormsim {
namespace {

using enum Operation;
using enum Status;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::PrintToString;

/// Expects `count` packets of that name, each at least `gap` after the one before and at most twice that.
void expect_spaced(const WireLog& wire, const std::string& name, u32 count, Duration gap) {
    const auto packets = wire.named(name);
    ASSERT_EQ(packets.size(), count) << name;
    for (u32 index = 1; index < count; ++index) {
        // A timer starts a little before its packet leaves.
        EXPECT_GE(packets[index].time - packets[index - 1].time, gap - gap / 100);
        EXPECT_LE(packets[index].time - packets[index - 1].time, 2 * gap);
    }
}

TEST_P(Transport, ALostRequestGetsOneNakAndIsSentAgainFromThere) {
    run([&] {
        for (const auto& [operation, kind] : {std::pair{Write, std::string("Write")}, {Send, "Send"}}) {
            End& end = connect();
            const Duration start = Testbed::now();
            wire.lose(kind + "Middle 2");
            transfer(end, {work(end, operation, 6001), work(end, Send, 3002)});
            EXPECT_THAT(wire.naks(), ElementsAre("SequenceNak 2"));
            EXPECT_EQ(wire.named(kind + "Middle 1").size(), 1);
            EXPECT_EQ(wire.named(kind + "Middle 2").size(), 2);
            EXPECT_EQ(wire.named(kind + "Middle 3").size(), 2);
            EXPECT_LT(Testbed::now() - start, kAckTimeout);
        }
    });
}

TEST_P(Transport, AnyOneOrTwoPacketsMayBeLost) {
    run([&] {
        End& first = connect();
        const Works works{work(first, Write, 2100), work(first, Read, 2100), work(first, Send, 1100),
                          work(first, Read, 9), work(first, Write, 9)};
        const std::vector<std::string> names{
            "WriteFirst 0",   "WriteMiddle 1",  "WriteLast 2", "Read 3",          "SendFirst 6",
            "SendLast 7",     "Read 8",         "WriteOnly 9", "ResponseFirst 3", "ResponseMiddle 4",
            "ResponseLast 5", "ResponseOnly 8", "Ack 9"};
        for (size_t one = 0; one < names.size(); ++one) {
            for (size_t other = one; other < names.size() && !HasFailure(); ++other) {
                SCOPED_TRACE(names[one] + " and " + names[other]);
                End& end = connect();
                for (const Work& each : works) {
                    memory(each.operation == Read ? 0 : 1)
                        .fill((each.operation == Read ? each.local : each.remote)[0], 0);
                }
                wire.lose(names[other]);
                wire.lose(names[one], one == other && one < 8 ? 2 : 1);
                transfer(end, works);
                wire = {};  // After the first loss, the second packet may come under another name
            }
        }
    });
}

TEST_P(Transport, ALostLastPacketIsSentAgainAfterTheTimeout) {
    run([&] {
        for (const auto& [operation, last] :
             {std::pair{Write, "WriteLast 2"}, {Send, "SendLast 2"}, {Read, "Read 0"}}) {
            End& end = connect();
            wire.lose(last);
            transfer(end, {work(end, operation, 3000)});
            expect_spaced(wire, last, 2, kAckTimeout);
            EXPECT_THAT(wire.naks(), IsEmpty());
        }
    });
}

TEST_P(Transport, ADuplicateIsAcknowledgedAndNotExecuted) {
    run([&] {
        for (const auto& [operation, name] : {std::pair{Send, "SendOnly 0"}, {Write, "WriteOnly 0"}}) {
            End& end = connect();
            const Work request = work(end, operation, 101);
            wire.lose("Ack 0");
            start(end, {request});
            post_receive(*end.peer, {region(1, 101)});
            Testbed::sleep(kSettleTime);
            expect_moved(end, {request});
            check_memory();
            memory(1).fill(request.remote[0], 0);
            expect_success(end, {request});
            expect_spaced(wire, name, 2, kAckTimeout);
            ASSERT_THAT(wire.names_from(1), ElementsAre("Ack 0", "Ack 0"));
            EXPECT_EQ(wire.from(1)[1].msn, 1);
        }
    });
}

TEST_P(Transport, ALaterAckCoversALostOne) {
    run([&] {
        End& end = connect();
        const Works works{work(end, Write, 8), work(end, Write, 8)};
        wire.lose("Ack 0");
        post(end, {works[0]});
        Testbed::sleep(kSettleTime);
        post(end, {works[1]});
        finish(end, works);
        EXPECT_THAT(wire.names_from(0), ElementsAre("WriteOnly 0", "WriteOnly 1"));
    });
}

TEST_P(Transport, ALostNakIsNotRepeated) {
    run([&] {
        End& end = connect();
        wire.lose("WriteMiddle 1");
        wire.lose("SequenceNak 1");
        transfer(end, {work(end, Write, 6 * kMtu)});
        EXPECT_THAT(wire.naks(), ElementsAre("SequenceNak 1"));
        expect_spaced(wire, "WriteMiddle 1", 2, kAckTimeout);
    });
}

TEST_P(Transport, APartlyAnsweredReadAsksOnlyForTheRest) {
    run([&] {
        for (const auto& [lost, psn] :
             {std::pair{"ResponseFirst 0", 0U}, {"ResponseMiddle 2", 2}, {"ResponseLast 3", 3}}) {
            SCOPED_TRACE(lost);
            End& end = connect();
            const Work read = work(end, Read, 4 * kMtu);
            wire.lose(lost);
            transfer(end, {read});
            ASSERT_THAT(wire.names_from(0), ElementsAre("Read 0", "Read " + std::to_string(psn)));
            const auto again = wire.from(0)[1];
            EXPECT_EQ(again.address, read.remote[0].address + psn * kMtu);
            EXPECT_EQ(again.dma_bytes, (4 - psn) * kMtu);
            EXPECT_TRUE(starts_message(wire.from(1).at(wire.from(1).size() - (4 - psn)).opcode));
        }
    });
}

TEST_P(Transport, AnAckDoesNotSkipAnUnansweredRead) {
    run([&] {
        End& end = connect();
        wire.lose("Ack 0", WireLog::kAlways);
        wire.lose("ResponseOnly 1");
        const Duration start = Testbed::now();
        transfer(end, {work(end, Write, 8), work(end, Read, 8), work(end, Write, 8)});
        EXPECT_THAT(wire.names_from(0),
                    ElementsAre("WriteOnly 0", "Read 1", "WriteOnly 2", "Read 1", "WriteOnly 2"));
        EXPECT_LT(Testbed::now() - start, kAckTimeout);
        wire = {};  // The responder is free to leave out the first ACK
    });
}

TEST_P(Transport, ACorruptPacketCountsAsLost) {
    run([&] {
        End& end = connect();
        const auto corrupt = [](std::span<u8> frame) { frame[frame.size() - 5] ^= 0x10U; };
        for (const char* name : {"WriteMiddle 1", "ResponseMiddle 4", "SendOnly 6", "Ack 6"}) {
            wire.change(name, corrupt);
        }
        transfer(end, {work(end, Write, 3000)});
        transfer(end, {work(end, Read, 3000)});
        transfer(end, {work(end, Send, 1)});  // Here the damage is in the pad
        EXPECT_THAT(wire.naks(), ElementsAre("SequenceNak 1"));
        EXPECT_EQ(wire.named("SendOnly 6").size(), 3);
        EXPECT_EQ(testbed().statistics(0).parser.crc_errors, 2);
        EXPECT_EQ(testbed().statistics(1).parser.crc_errors, 2);
    });
}

TEST_P(Transport, PsnsWrapAtTwentyFourBits) {
    config.roce.first_psn = 0xfffffe;
    run([&] {
        End& writer = connect();
        wire.lose("WriteMiddle 0");
        transfer(writer, {work(writer, Write, 4 * kMtu)});
        EXPECT_THAT(wire.names_from(0),
                    ElementsAre("WriteFirst 16777214", "WriteMiddle 16777215", "WriteMiddle 0", "WriteLast 1",
                                "WriteMiddle 0", "WriteLast 1"));
        EXPECT_THAT(wire.names_from(1), ElementsAre("SequenceNak 0", "Ack 1"));

        End& reader = connect();
        wire.lose("ResponseMiddle 0");
        transfer(reader, {work(reader, Read, 4 * kMtu)});
        transfer(reader, {work(reader, Send, 1)});
        EXPECT_THAT(wire.names_from(0), ElementsAre("Read 16777214", "Read 0", "SendOnly 2"));
    });
}

TEST_P(Transport, RetriesRunOut) {
    run([&] {
        for (const auto& [operation, name] :
             {std::pair{Write, "WriteOnly 1"}, {Send, "SendOnly 1"}, {Read, "Read 1"}}) {
            for (const u32 retries : {0, 2, 7}) {
                SCOPED_TRACE(PrintToString(std::pair(operation, retries)));
                End& end = connect([&](auto& settings) { settings.retries = static_cast<u8>(retries); });
                transfer(end, {work(end, Write, 8)});
                wire.silence(0);
                start(end, {work(end, operation, 101), work(end, Write, 8)});
                expect_sends(end, {RetryExceeded, Flushed});
                expect_error_state(end);
                expect_spaced(wire, name, retries + 1, kAckTimeout);
            }
        }
    });
}

TEST_P(Transport, ProgressRestoresTheRetries) {
    config.roce.retries = 1;
    config.roce.rnr_retries = 1;
    config.roce.rnr_timer = 20;
    run([&] {
        End& end = connect();
        for (u32 psn = 0; psn < 8; psn += 2) {
            wire.lose("WriteOnly " + std::to_string(psn));
            transfer(end, {work(end, Write, 8)});
            const Work send = work(end, Send, 8);
            post(end, {send});
            Testbed::sleep(kSettleTime);
            post_receive(*end.peer, send.remote);
            finish(end, {send});
        }
        EXPECT_THAT(wire.naks(), ElementsAre("RnrNak 1", "RnrNak 3", "RnrNak 5", "RnrNak 7"));
    });
}

TEST_P(Transport, ASendWaitsForAReceiveAsLongAsTheNakAsks) {
    config.roce.retries = 0;
    run([&] {
        for (const auto& [code, delay] : {std::pair{12, 640us}, {21, 15360us}, {0, 655360us}}) {
            End& end = connect(
                [&, timer = code](auto& settings) { settings.rnr_timer_code = static_cast<u8>(timer); });
            const Works works{work(end, Write, 8), work(end, Send, 100), work(end, Write, 8)};
            post(end, works);
            finish(end, {works[0]});
            while (wire.naks().size() < 9) {  // More than any finite count of retries
                Testbed::sleep(delay / 8);
            }
            post_receive(*end.peer, works[1].remote);
            finish(end, {works[1], works[2]});
            expect_spaced(wire, "SendOnly 1", 10, delay);
            EXPECT_THAT(wire.naks(), testing::Each("RnrNak 1"));
            EXPECT_EQ(raw(wire.named("RnrNak 1")[0].syndrome), 0x20 + code);
        }
    });
}

TEST_P(Transport, TheAckTimeoutDoesNotCutAnRnrWaitShort) {
    config.roce.ack_timeout = 1ms;
    config.roce.rnr_timer = 20;
    config.roce.rnr_retries = 1;
    run([&] {
        End& end = connect();
        const Work send = work(end, Send, 3000);
        post(end, {send});
        Testbed::sleep(5ms);
        post_receive(*end.peer, send.remote);
        // Nor does a doorbell.
        const Work write = work(end, Write, 8);
        post(end, {write});
        finish(end, {send, write});
        expect_spaced(wire, "SendFirst 0", 2, 10240us);
        EXPECT_THAT(wire.naks(), ElementsAre("RnrNak 0"));
    });
}

TEST_P(Transport, ALostRnrNakIsMadeUpForByTheTimeout) {
    run([&] {
        End& end = connect();
        const Works works{work(end, Send, 3000), work(end, Read, 3000)};
        wire.lose("RnrNak 0");
        post(end, works);
        Testbed::sleep(kSettleTime);
        post_receive(*end.peer, works[0].remote);
        finish(end, works);
        expect_spaced(wire, "SendFirst 0", 2, kAckTimeout);
    });
}

TEST_P(Transport, RnrRetriesRunOut) {
    run([&] {
        for (const u32 retries : {0, 3, 6}) {
            End& end = connect([&](auto& settings) { settings.rnr_retries = static_cast<u8>(retries); });
            const Work read = work(end, Read, 5000);
            post(end, {read, work(end, Send, 100), work(end, Write, 8)});
            finish(end, {read});
            expect_sends(end, {RnrRetryExceeded, Flushed});
            expect_error_state(end);
            EXPECT_EQ(wire.naks(), std::vector<std::string>(retries + 1, "RnrNak 5"));
        }
    });
}

}  // namespace
}  // namespace stormsim
