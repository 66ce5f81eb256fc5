// The rules that keep the storms free of deadlock, checked on the handlers' declarations.

#include "models/microcode/handler.h"

#include <gtest/gtest.h>

#include "models/cache/context_interface.h"
#include "models/microcode/protection.h"

namespace stormsim::microcode {
namespace {

template <class Visitor>
void for_each_handler(Visitor visit) {
    for (const StormId storm : kStorms) {
        for (u8 type = 0; type < kObjectTypes; ++type) {
            for (u8 kind = 0; kind < Messages::kCount; ++kind) {
                if (const Handler* handler = find_handler(storm, ObjectType{type}, MessageKind{kind})) {
                    SCOPED_TRACE(std::string(name_of(storm)) + " " + handler->name);
                    visit(storm, *handler);
                }
            }
        }
    }
}

TEST(Handlers, WaitOnlyForLaterLanes) {
    for_each_handler([](StormId, const Handler& handler) {
        for (const Room& room : handler.rooms) {
            EXPECT_TRUE(room.messages == 0 || (needs_room(room.lane) && room.lane > lane_of(handler.kind)));
        }
    });
}

// A message waits behind earlier ones for its object, and they behind the head of their lane, so it
// inherits what all of those wait for.
TEST(Handlers, WaitBehindNoMessageThatNeedsAnEarlierLane) {
    for_each_handler([](StormId storm, const Handler& behind) {
        const Lane lane = lane_of(behind.kind);
        for_each_handler([&](StormId other, const Handler& ahead) {
            if (other != storm || ahead.object != behind.object || !needs_room(lane) ||
                (overtakes(lane) && !overtakes(lane_of(ahead.kind)))) {
                return;
            }
            for_each_handler([&](StormId, const Handler& head) {
                for (const Room& room : head.rooms) {
                    EXPECT_TRUE(lane_of(head.kind) != lane_of(ahead.kind) || room.messages == 0 ||
                                room.lane > lane)
                        << name_of(room.lane);
                }
            });
        });
    });
}

// The caller keeps its thread, its room and its QP's slot, so a call must need none of these. A call is also
// the only message that passes others for its object, or it could wait behind one that needs a thread.
TEST(Handlers, ServeACallWithNothingThatItsCallerHolds) {
    u32 calls = 0;
    for_each_handler([&](StormId storm, const Handler& handler) {
        const Lane lane = lane_of(handler.kind);
        const bool in_key_pool = pool_for(handler.object) == PoolId::Keys;
        EXPECT_EQ(lane == Lane::Calls, in_key_pool && overtakes(lane));
        EXPECT_TRUE(!in_key_pool || storm == StormId::U);
        if (lane == Lane::Calls) {
            ++calls;
            for (const Room& room : handler.rooms) {
                EXPECT_EQ(room.messages, 0);
            }
        }
    });
    EXPECT_GT(calls, 0);
}

TEST(Handlers, ReceivingNeverWaitsForTheTransmitter) {
    for_each_handler([](StormId, const Handler& handler) {
        for (const Room& room : handler.rooms) {
            const Lane own = lane_of(handler.kind);
            EXPECT_TRUE(room.lane != Lane::PacketBuilder || own == Lane::XstormTurns ||
                        own == Lane::XstormSignals);
        }
    });
}

TEST(Handlers, FitTheSmallestQueues) {
    for_each_handler([](StormId, const Handler& handler) {
        for (const Room& room : handler.rooms) {
            EXPECT_LE(room.messages, room.lane == Lane::HmcWrites ? 1 : 4);
        }
    });
}

TEST(Handlers, ExistForEveryMessageToAStorm) {
    std::vector<bool> handled(Messages::kCount);
    for_each_handler([&](StormId storm, const Handler& handler) {
        handled[raw(handler.kind)] = true;
        EXPECT_TRUE(leads_to(lane_of(handler.kind), storm) || lane_of(handler.kind) == Lane::Reply);
    });
    for (u8 kind = 0; kind < Messages::kCount; ++kind) {
        const Lane lane = lane_of(MessageKind{kind});
        EXPECT_EQ(handled[kind], lane < Lane::PacketBuilder || lane == Lane::Calls || lane == Lane::Reply)
            << int{kind};
    }
}

TEST(Protection, BoundsAreExactAndDoNotWrap) {
    constexpr Key kKey = make_key(5, 1);
    constexpr u64 kTop = ~u64{0};
    const auto fits = [&](u64 start, u64 length, u64 address, u32 bytes) {
        const KeyContext region{
            .address = VirtualAddress{start}, .bytes = length, .key = kKey, .valid = true};
        return permits(region, {VirtualAddress{address}, bytes, kKey}, {}, Access::None, {});
    };
    EXPECT_TRUE(fits(1000, 100, 1000, 100));
    EXPECT_TRUE(fits(1000, 100, 1099, 1));
    EXPECT_FALSE(fits(1000, 100, 999, 1));
    EXPECT_FALSE(fits(1000, 100, 1099, 2));
    EXPECT_FALSE(fits(1000, 100, 1000, 101));
    EXPECT_FALSE(fits(1000, 100, kTop, 1050));
    EXPECT_FALSE(fits(kTop - 100, 100, kTop - 1, 2));
}

// The table of the InfiniBand specification, in hundredths of a millisecond.
TEST(Roce, RnrDelaysFollowTheTable) {
    constexpr u32 kTable[] = {65536, 1,    2,    3,    4,    6,     8,     12,    16,    24,   32,
                              48,    64,   96,   128,  192,  256,   384,   512,   768,   1024, 1536,
                              2048,  3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768, 49152};
    for (u8 code = 0; code < 32; ++code) {
        EXPECT_EQ(rnr_delay_microseconds(rnr_nak(code)), 10 * kTable[code]);
    }
}

}  // namespace
}  // namespace stormsim::microcode
