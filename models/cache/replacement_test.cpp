#include "models/cache/replacement.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "models/base/random.h"

namespace stormsim {
namespace {

std::unique_ptr<ReplacementPolicy> policy_of(Replacement kind, u32 seed = 1) {
    return make_policy(kind, seed);
}

u32 misses(Replacement kind, u32 entries, const std::vector<u32>& objects) {
    const auto policy = policy_of(kind);
    std::vector<u32> held;
    u32 count = 0;
    for (const u32 object : objects) {
        auto entry = static_cast<u32>(std::find(held.begin(), held.end(), object) - held.begin());
        if (entry < held.size()) {
            policy->locked(entry);
        } else {
            ++count;
            if (held.size() < entries) {
                held.push_back(object);
            } else {
                entry = policy->evict().value_or(entries);
                held.at(entry) = object;
            }
            policy->filled(entry);
        }
        policy->released(entry);
    }
    return count;
}

TEST(Replacement, FifoShowsBeladysAnomalyAndLruDoesNot) {
    const std::vector<u32> objects{1, 2, 3, 4, 1, 2, 5, 1, 2, 3, 4, 5};
    EXPECT_EQ(misses(Replacement::Fifo, 3, objects), 9);
    EXPECT_EQ(misses(Replacement::Fifo, 4, objects), 10);
    EXPECT_EQ(misses(Replacement::Lru, 3, objects), 10);
    EXPECT_EQ(misses(Replacement::Lru, 4, objects), 8);
}

TEST(Replacement, RandomVictimsAreEvenAndFollowTheSeed) {
    const auto victims = [](u32 seed) {
        const auto policy = policy_of(Replacement::Random, seed);
        std::array<u32, 4> counts{};
        for (u32 entry = 0; entry < counts.size(); ++entry) {
            policy->filled(entry);
            policy->released(entry);
        }
        for (u32 round = 0; round < 4000; ++round) {
            const u32 entry = policy->evict().value_or(counts.size());
            ++counts.at(entry);
            policy->filled(entry);
            policy->released(entry);
        }
        return counts;
    };
    for (const u32 count : victims(1)) {
        EXPECT_NEAR(count, 1000, 110);  // Four standard deviations
    }
    EXPECT_EQ(victims(1), victims(1));
    EXPECT_NE(victims(1), victims(2));
}

class EveryPolicy : public testing::TestWithParam<Replacement> {};

TEST_P(EveryPolicy, AgreesWithASearchOfAllCandidates) {
    const auto policy = policy_of(GetParam());
    Random random(1, Random::Stream::Test);
    std::map<u32, u32> filled_at;
    std::map<u32, u32> candidates;  // With the step from which their age counts
    for (u32 step = 0; step < 20'000; ++step) {
        const auto entry = static_cast<u32>(random.below(12));
        const u64 action = random.below(8);
        if (!filled_at.contains(entry) || action == 0) {
            policy->filled(entry);
            filled_at[entry] = step;
            candidates.erase(entry);
        } else if (action < 3) {
            policy->locked(entry);
            candidates.erase(entry);
        } else if (action < 7) {
            policy->released(entry);
            candidates[entry] = GetParam() == Replacement::Fifo ? filled_at[entry] : step;
        } else if (const auto victim = policy->evict()) {
            const auto oldest = std::ranges::min_element(candidates, {}, &std::pair<const u32, u32>::second);
            ASSERT_TRUE(candidates.contains(*victim));
            ASSERT_TRUE(GetParam() == Replacement::Random || *victim == oldest->first);
            candidates.erase(*victim);
            filled_at.erase(*victim);
        } else {
            ASSERT_TRUE(candidates.empty());
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Replacement, EveryPolicy,
                         testing::Values(Replacement::Lru, Replacement::Fifo, Replacement::Random));

}  // namespace
}  // namespace stormsim
