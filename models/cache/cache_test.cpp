#include <gtest/gtest.h>

#include <utility>

#include "models/cache/context_entry.h"
#include "models/cache/context_pool.h"
#include "models/cache/key_pins.h"
#include "models/cache/private_memory.h"

namespace stormsim {
namespace {

using Kind = PrivateMemory::Walk::Kind;

constexpr ObjectId qp(u32 index) { return {index, ObjectType::Qp}; }

ContextPool pool_of(u32 slots) { return {slots, make_policy(Replacement::Lru, 1)}; }

TEST(ContextPool, AQpTakesTwoSlotsAndALockedOneStays) {
    ContextPool pool = pool_of(5);
    ContextPool::Entry& first = pool.insert(qp(0));
    ContextPool::Entry& second = pool.insert(qp(1));
    EXPECT_FALSE(pool.has_room_for(ObjectType::Qp));
    EXPECT_TRUE(pool.has_room_for(ObjectType::Cq));
    EXPECT_EQ(pool.evict(), nullptr);

    pool.unlock(second);
    EXPECT_EQ(pool.evict(), &second);
    EXPECT_EQ(pool.find(qp(1)), nullptr);
    EXPECT_EQ(pool.find(qp(0)), &first);
    EXPECT_TRUE(pool.has_room_for(ObjectType::Qp));
}

TEST(ContextEntry, HostMemoryKeepsEverySectionButNoScratch) {
    const ContextShape& shape = kContextShapes[raw(ObjectType::Qp)];
    ContextEntry original;
    original.clear_for(qp(0));
    for (u32 i = 0; i < shape.bytes; ++i) {
        original.bytes()[i] = static_cast<u8>(1 + i % 251);
    }
    std::vector<u8> image(shape.saved_bytes);
    original.save(image);
    ContextEntry copy;
    copy.clear_for(qp(1));
    copy.restore(image);
    for (const SectionPlace& section : shape.sections) {
        for (u32 i = section.offset; i < section.offset + section.bytes; ++i) {
            ASSERT_EQ(copy.bytes()[i], i < section.offset + section.saved_bytes ? original.bytes()[i] : 0);
        }
    }
}

TEST(KeyPins, AnInvalidationWaitsForOlderPinsOnly) {
    KeyPins pins;
    int done = 0;
    pins.pin(0);
    pins.retire([&] { ++done; });
    pins.pin(1);
    pins.retire([&] { ++done; });
    pins.pin(2);
    pins.unpin(1);
    EXPECT_EQ(done, 0);
    pins.unpin(0);
    EXPECT_EQ(done, 2);
    EXPECT_EQ(pins.generation(), 2);
}

/// The tags from 1 to 4 that are left in a set of four after 1 has been used again and `more` have come in.
std::vector<u64> survivors(Replacement policy, u64 more) {
    SetAssociative<int> cache(4, 4, policy);
    for (const u64 tag : {1, 2, 3, 4, 1}) {
        cache.find_or_insert(tag);
    }
    for (u64 tag = 10; tag < 10 + more; ++tag) {
        cache.find_or_insert(tag);
    }
    std::vector<u64> left{1, 2, 3, 4};
    std::erase_if(left, [&](u64 tag) { return cache.find(tag) == nullptr; });
    return left;
}

TEST(SetAssociative, EachPolicyHasItsOwnVictims) {
    EXPECT_EQ(survivors(Replacement::Lru, 2), (std::vector<u64>{1, 4}));
    EXPECT_EQ(survivors(Replacement::Fifo, 2), (std::vector<u64>{3, 4}));
    EXPECT_EQ(survivors(Replacement::Random, 1).size(), 3);
    EXPECT_TRUE(survivors(Replacement::Random, 40).empty());
}

TEST(SetAssociative, OnlyRandomHitsInALoopThatIsOneTooLong) {
    for (const Replacement policy : {Replacement::Lru, Replacement::Fifo, Replacement::Random}) {
        SetAssociative<int> cache(4, 4, policy);
        int hits = 0;
        for (u64 use = 0; use < 10000; ++use) {
            hits += std::exchange(cache.find_or_insert(use % 5), 1);
        }
        // The victim is needed after 1 to 4 uses, or 2.5 on average.
        EXPECT_NEAR(hits, policy == Replacement::Random ? 6000 : 0, 200);
    }
}

class Hmc : public testing::Test {
  protected:
    /// Page addresses start one page before the end of a direct segment, and go on into a paged one.
    Hmc() {
        memory.set({}, SetObjectRange{511, 2048, hmc::Object::PageAddress});
        memory.set({}, SetSegment{HostAddress{0x4000'0000}, 0, true, true});
        memory.set({}, SetSegment{HostAddress{0x9000}, 1, true, false});
    }

    PrivateAddress entry(u32 index) {
        return memory.locate({}, hmc::Object::PageAddress, index, 8).value_or(PrivateAddress{});
    }

    PrivateMemory memory{128_B, 1, 2};
};

TEST_F(Hmc, WalksDirectAndPagedSegments) {
    EXPECT_EQ(memory.walk(entry(1)).address, HostAddress{0x401f'f008});

    const PrivateAddress paged = entry(512 + 512 + 3);
    EXPECT_EQ(memory.walk(paged).kind, Kind::MissingDescriptor);
    EXPECT_EQ(memory.walk(paged).address, HostAddress{0x9008});
    EXPECT_FALSE(memory.accept_descriptor(paged, 0x7000));
    EXPECT_EQ(memory.accept_descriptor(paged, 0x7001), HostAddress{0x7018});
    EXPECT_EQ(memory.walk(paged).kind, Kind::CachedDescriptor);

    memory.set({}, SetSegment{.segment = 1});
    EXPECT_EQ(memory.walk(paged).kind, Kind::Fault);
}

TEST_F(Hmc, RefusesWhatIsOutOfRange) {
    EXPECT_FALSE(memory.locate({}, hmc::Object::PageAddress, 2048, 8));
    EXPECT_FALSE(memory.locate({}, hmc::Object::PageAddress, 511, 16));
    EXPECT_FALSE(memory.locate({}, hmc::Object::Qp, 0, 8));
    EXPECT_FALSE(memory.locate(FunctionId{1}, hmc::Object::PageAddress, 0, 8));
}

TEST_F(Hmc, CachesOnlyTheBytesItHasSeenUntilForgottenOrEvicted) {
    const std::vector<u8> written(8, 7);
    std::vector<u8> read(8);
    std::vector<u8> wider(16);
    for (const u32 index : {0, 8}) {
        memory.write_cached(entry(index), written);
    }
    EXPECT_FALSE(memory.read_cached(entry(0), wider));
    EXPECT_TRUE(memory.read_cached(entry(0), read));
    EXPECT_EQ(read, written);

    memory.write_cached(entry(16), written);
    EXPECT_FALSE(memory.read_cached(entry(8), read)) << "the least recently used";
    memory.forget({}, {7, 10});
    EXPECT_FALSE(memory.read_cached(entry(0), read));
    EXPECT_FALSE(memory.read_cached(entry(16), read));
}

}  // namespace
}  // namespace stormsim
