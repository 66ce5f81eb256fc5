// Every personality with every other, over a link that misbehaves.

#include "testbenches/system/testing/transport.h"

namespace stormsim {
namespace {

class Pairs : public Transport {
  protected:
    void exchange(Personality first, Personality second) {
        config.protocol = Protocol::Iwarp;
        config.nodes[0].personality = first;
        config.nodes[1].personality = second;
        config.tcp.initial_rto = config.tcp.min_rto = 2ms;
        config.tcp.max_rto = 8ms;
        config.link.loss = 0.06;
        config.link.reorder = config.link.duplicate = 0.02;
        run([&] {
            testbed().set_tap([](u32, Duration, std::span<u8>) { return true; });
            End& near = create_end(0);
            End& far = create_end(1);
            near.peer = &far;
            far.peer = &near;
            testbed().connect(near.qp, far.qp);
            const auto retransmitted = [&] {
                return testbed().statistics(0).packet_builder.retransmitted +
                       testbed().statistics(1).packet_builder.retransmitted;
            };
            // The link may spare every segment of a round.
            for (u32 round = 0; round == 0 || (round < 8 && retransmitted() == 0); ++round) {
                for (End* end : {&near, &far}) {
                    Works works;
                    for (u32 count = 0; count < 12; ++count) {
                        works.push_back(
                            work(*end, kOperations[count % 3], count % 2 == 0 ? 7 * count : 9001 + count));
                    }
                    transfer(*end, works);
                }
            }
            EXPECT_GT(retransmitted(), 0);
        });
    }
};

// A process can elaborate only one testbed.
#define STORMSIM_PAIR(first, second) \
    TEST_P(Pairs, first##With##second) { exchange(Personality::first, Personality::second); }
#define STORMSIM_PAIRS(first)     \
    STORMSIM_PAIR(first, Qed)     \
    STORMSIM_PAIR(first, Everest) \
    STORMSIM_PAIR(first, I40iw)   \
    STORMSIM_PAIR(first, Nes)

STORMSIM_PAIRS(Qed)
STORMSIM_PAIRS(Everest)
STORMSIM_PAIRS(I40iw)
STORMSIM_PAIRS(Nes)

INSTANTIATE_TEST_SUITE_P(, Pairs, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
