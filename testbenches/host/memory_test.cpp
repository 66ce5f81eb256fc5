#include <gtest/gtest.h>

#include <numeric>
#include <set>

#include "models/base/random.h"
#include "testbenches/host/address_space.h"
#include "testbenches/host/range_allocator.h"
#include "testbenches/host/verbs.h"

namespace stormsim {
namespace {

TEST(SparseMemory, RefusesWhatIsNotMapped) {
    SparseMemory memory;
    const HostAddress base = memory.map(100);
    std::vector<u8> bytes(8, 1);
    EXPECT_TRUE(memory.write(base + 92, bytes));
    EXPECT_FALSE(memory.write(base + 93, bytes));
    EXPECT_FALSE(memory.read(HostAddress{0}, bytes));
    EXPECT_FALSE(memory.read(HostAddress{~u64{0}}, bytes));
    EXPECT_THROW(memory.load(base + 100, bytes), std::out_of_range);
    memory.unmap(base);
    EXPECT_FALSE(memory.read(base, bytes));
    EXPECT_EQ(memory.frames_in_use(), 0);
}

TEST(SparseMemory, LendsWhatNobodyWatchesAndRecallsItBeforeItChanges) {
    SparseMemory memory;
    std::vector<u64> recalled;
    memory.on_recall([&](HostAddress /*first*/, u64 bytes) { recalled.push_back(bytes); });
    const HostAddress base = memory.map(5000);
    EXPECT_FALSE(memory.can_lend(base + 4100, false)) << "it has no frame yet";
    memory.store(base + 4100, std::vector<u8>{7});
    ASSERT_TRUE(memory.can_lend(base + 4100, true));
    const HostMemory::Loan loan = memory.lend(base + 4100);
    EXPECT_EQ(loan.first, base + 4096);
    ASSERT_EQ(loan.bytes.size(), 5000 - 4096);
    EXPECT_EQ(loan.bytes[4], 7);

    const_cast<u8&>(loan.bytes[900]) = 9;
    memory.clear(base + 4100, 1);
    EXPECT_EQ(recalled, std::vector<u64>{5000});
    EXPECT_EQ(memory.view(base + 4996).front(), 9) << "the borrower's write keeps the frame";

    memory.lend(base + 4100);
    memory.watch(base, [](u64 /*bytes*/) {});
    EXPECT_EQ(recalled.size(), 2);
    EXPECT_FALSE(memory.can_lend(base + 4100, true));
    EXPECT_TRUE(memory.can_lend(base + 4100, false));
}

TEST(SparseMemory, WatcherSeesOnlyTheBus) {
    SparseMemory memory;
    const HostAddress base = memory.map(100);
    u64 seen = 0;
    memory.watch(base, [&](u64 bytes) { seen += bytes; });
    memory.store(base, std::vector<u8>(3));
    EXPECT_TRUE(memory.write(base, std::vector<u8>(8)));
    EXPECT_EQ(seen, 8);
}

TEST(SparseMemory, RepeatingMappingCostsNothingAndIsReadOnly) {
    SparseMemory memory;
    std::vector<u8> pattern(3 * 4096, 1);
    pattern[5] = 7;
    const HostAddress base = memory.map_repeating(u64{1} << 36U, pattern);
    EXPECT_EQ(memory.view(base + u64{3} * 4096 * 1'000'000 + 5)[0], 7);
    EXPECT_FALSE(memory.write(base, pattern));
    EXPECT_EQ(memory.frames_in_use(), 0);
}

TEST(AddressSpace, BehavesLikeAnArrayAndReleasesWhatIsCleared) {
    for (const u64 page_bytes : {4096, 16384}) {
        SparseMemory memory;
        AddressSpace space(memory, page_bytes);
        std::vector<u8> expected(50'000);
        const VirtualAddress buffer = space.allocate(expected.size());
        Random random(1, Random::Stream::Test);
        for (int step = 0; step < 200; ++step) {
            const u64 first = random.below(expected.size());
            const std::span<u8> part =
                std::span(expected).subspan(first, random.below(expected.size() - first));
            if (step % 3 == 0) {
                std::ranges::fill(part, 0);
                space.clear(buffer + first, part.size());
            } else {
                std::iota(part.begin(), part.end(), static_cast<u8>(step));
                space.write(buffer + first, part);
            }
            std::vector<u8> actual(expected.size());
            space.read(buffer, actual);
            ASSERT_EQ(actual, expected);
        }
        for (u64 first = 0; first < expected.size(); first += 1000) {
            space.clear(buffer + first, 1000);
        }
        EXPECT_EQ(memory.frames_in_use(), 0);
    }
}

TEST(AddressSpace, NoPageIsFollowedByItsSuccessor) {
    SparseMemory memory;
    AddressSpace space(memory, 4096);
    const VirtualAddress buffer = space.allocate(8 * 4096);
    for (u64 page = 0; page < 7; ++page) {
        EXPECT_NE(space.translate(buffer + page * 4096) + 4096, space.translate(buffer + (page + 1) * 4096));
    }
    EXPECT_THROW((void)space.translate(buffer + 8 * 4096), std::out_of_range);
}

TEST(RangeAllocator, NeverOverlapsAndMergesWhatIsReleased) {
    RangeAllocator allocator("numbers", 8, 1008);
    Random random(1, Random::Stream::Test);
    std::vector<std::pair<u64, u64>> runs;
    std::set<u64> taken;
    const auto release = [&](u64 which) {
        const auto [first, count] = runs[which];
        allocator.release(first, count);
        taken.erase(taken.find(first), taken.lower_bound(first + count));
        runs.erase(runs.begin() + static_cast<i64>(which));
    };
    for (int step = 0; step < 500; ++step) {
        const u64 count = 1 + random.below(9);
        runs.emplace_back(allocator.allocate(count), count);
        for (u64 i = 0; i < count; ++i) {
            ASSERT_TRUE(taken.insert(runs.back().first + i).second);
        }
        if (runs.size() > 40) {
            release(random.below(runs.size()));
        }
    }
    while (!runs.empty()) {
        release(random.below(runs.size()));
    }
    EXPECT_EQ(allocator.allocate(1000), 8);
    EXPECT_THROW(allocator.allocate(), VerbsError);
}

}  // namespace
}  // namespace stormsim
