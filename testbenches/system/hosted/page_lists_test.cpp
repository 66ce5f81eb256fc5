// Page lists of each level through the whole chip. models/microcode/page_lists_test.cpp has windows, shared
// regions and fast registration.

#include "testbenches/system/testing/transport.h"

namespace stormsim {
namespace {

class ListLevels : public Transport {
  protected:
    /// Node 0 has no lists and node 1 two levels. Each message crosses from one leaf or huge page to the
    /// next.
    void cross_leaves(Protocol protocol, Personality personality, Bytes page_size) {
        constexpr u32 kLeafBytes = 2U << 20U;
        config.protocol = protocol;
        for (u32 node = 0; node < kNodes; ++node) {
            config.nodes[node].personality = personality;
            config.nodes[node].host.page_size = page_size;
            config.nodes[node].host.page_list_levels = 2 * node;
        }
        run([&] {
            End& near = create_end(0);
            End& far = create_end(1);
            near.peer = &far;
            far.peer = &near;
            testbed().connect(near.qp, far.qp);
            const std::array regions{region(0, kLeafBytes + 20000), region(1, kLeafBytes + 20000)};
            u32 before = 1;
            for (End* end : {&near, &far}) {
                for (const Operation operation : kOperations) {
                    before += 1777;
                    transfer(*end, {{operation,
                                     {part(regions[end->node], kLeafBytes - before, 12000)},
                                     {part(regions[1 - end->node], kLeafBytes + before - 12000, 12000)}}});
                }
            }
            const auto reads = [&](u32 node) {
                return testbed().statistics(node).hmc.hmc_page_address.host_reads;
            };
            EXPECT_EQ(reads(0), 0);
            EXPECT_GT(reads(1), 0);
        });
    }
};

TEST_P(ListLevels, OnRoce) { cross_leaves(Protocol::Roce, Personality::Qed, 4_KiB); }
TEST_P(ListLevels, OnEverest) { cross_leaves(Protocol::Iwarp, Personality::Everest, 2_MiB); }

INSTANTIATE_TEST_SUITE_P(, ListLevels, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
