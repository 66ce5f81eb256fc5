#include "testbenches/profile/followed_requests.h"

#include <gtest/gtest.h>

#include <functional>
#include <numeric>

namespace stormsim {
namespace {

/// Takes one signalled Write through its milestones, one microsecond apart.
struct Journey {
    static Trail leg(Duration start, Stage stage) {
        Trail trail{.start = start, .at = {start}};
        trail.pass(stage, start + 1us);
        return trail;
    }

    Breakdown finish() {
        requests.post({.measured = true}, 1us);
        for (const auto& step : steps) {
            step();
        }
        requests.complete(0, 10us, trails, tally);
        return tally.result();
    }

    FollowedRequests requests;
    Pool<Trail> trails;
    Tally tally;
    std::vector<std::function<void()>> steps = {
        [this] { requests.ring(1, {2us}); },
        [this] { requests.begin(Psn{7}, {3us}, {4us}, trails); },
        [this] { requests.end(Psn{7}, {4us}); },
        [this] { requests.execute(Psn{7}, leg(4us, &StageTimes::wire)); },
        [this] {
            requests.answer({.opcode = Opcode::Acknowledge, .syndrome = Syndrome::Ack, .psn = Psn{7}}, {6us},
                            {7us});
        },
        [this] { requests.retire(1, leg(7us, &StageTimes::response_wire)); },
        [this] { requests.report(1, leg(8us, &StageTimes::cqe_write)); }};
};

TEST(FollowedRequests, AWholeJourneyAddsUp) {
    const Breakdown result = Journey().finish();
    EXPECT_EQ(result.untraced, 0);
    EXPECT_EQ(std::ranges::count(result.mean, 1000.0), 10);
    EXPECT_EQ(std::accumulate(result.mean.begin(), result.mean.end(), 0.0), 10'000);
}

TEST(FollowedRequests, AnyMissingMilestoneIsCountedAndNotHidden) {
    for (std::size_t missing = 0; missing < Journey().steps.size(); ++missing) {
        Journey journey;
        journey.steps[missing] = [] {};
        const Breakdown result = journey.finish();
        EXPECT_EQ(result.requests, 0) << missing;
        EXPECT_EQ(result.untraced, 1) << missing;
        EXPECT_EQ(journey.trails.in_use(), 0) << missing;
    }
}

TEST(FollowedRequests, AMilestoneOutOfOrderIsCounted) {
    Journey journey;
    journey.steps[0] = [&] { journey.requests.ring(1, {3500ns}); };
    EXPECT_EQ(journey.finish().untraced, 1);
}

TEST(Tally, TheTailIsTheSlowestHundredth) {
    Tally tally;
    for (int request = 1; request <= 200; ++request) {
        Trail trail;
        trail.pass(&StageTimes::software, request * 1us);
        tally.add(trail);
    }
    EXPECT_DOUBLE_EQ(tally.result().mean[0], 100'500);
    EXPECT_DOUBLE_EQ(tally.result().tail[0], 199'500);
}

}  // namespace
}  // namespace stormsim
