// Page lists of each level through the whole chip. models/microcode/page_lists_test.cpp has windows, shared
// regions and fast registration.

#include "testbenches/system/testing/transport.h"

namespace stormsim {
namespace {

class ListLevels : public Transport {
  protected:
    /// Node 0's end of a new connection, with those rights.
    End& open(QpRights rights) {
        testbed().set_tap([](u32, Duration, std::span<u8>) { return true; });
        End& near = create_end(0);
        End& far = create_end(1);
        verbs(0).destroy_qp(near.qp);
        near.qp = verbs(0).create_qp(
            {.pd = pd(0), .send_cq = near.send_cq, .receive_cq = near.receive_cq, .rights = rights});
        near.peer = &far;
        far.peer = &near;
        testbed().connect(near.qp, far.qp);
        return near;
    }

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
            End& near = open(QpRights::None);
            End& far = *near.peer;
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
            // A region that starts far into a huge page
            Sge late = part(regions[0], kLeafBytes - 5097, 12000);
            late.key = verbs(0).register_region(pd(0), late.address, late.bytes, Access::All);
            transfer(near, {{Operation::Write, {late}, {part(regions[1], 0, 12000)}}});
            const auto reads = [&](u32 node) {
                return testbed().statistics(node).hmc.hmc_page_address.host_reads;
            };
            EXPECT_EQ(reads(0), 0);
            EXPECT_GT(reads(1), 0);
        });
    }

    void use_key_zero(Personality personality, bool is_physical) {
        config.protocol = Protocol::Iwarp;
        config.nodes[0].personality = personality;
        config.nodes[0].host.page_list_levels = 0;
        run([&] {
            const auto physical = [&](const Sge& sge) {
                return Sge{VirtualAddress{raw(testbed().memory(0).translate(sge.address))}, sge.bytes, Key{}};
            };
            const auto expect_refused = [&](End& end, const Work& request) {
                post(end, {request});
                const std::vector<Completion> ended = testbed().collect(end.node, end.send_cq, 1);
                ASSERT_EQ(ended.size(), 1);
                EXPECT_NE(ended[0].status, Status::Success);
                for (u32 node = 0; node < kNodes; ++node) {
                    while (verbs(node).wait_for_async_event(kSettleTime)) {
                    }
                }
            };
            End& plain = open(QpRights::Bind);
            End& privileged = open(QpRights::Privileged);
            const Work write{Operation::Write, {physical(region(0, 100))}, {region(1, 100)}};
            expect_refused(plain, write);
            if (!is_physical) {
                expect_refused(privileged, write);
                return;
            }
            for (const Operation operation : kOperations) {
                const Work named = work(privileged, operation, 9000);
                start(privileged, {{operation, {physical(named.local[0])}, named.remote}});
                finish(privileged, {named});
            }
            End& peer = *privileged.peer;
            const Work send = work(peer, Operation::Send, 9000);
            start(peer, {{Operation::Send, send.local, {physical(send.remote[0])}}});
            finish(peer, {send});
            expect_refused(peer,
                           {Operation::Read, {region(1, 100)}, {physical(part(send.remote[0], 0, 100))}});
        });
    }
};

TEST_P(ListLevels, OnRoce) { cross_leaves(Protocol::Roce, Personality::Qed, 4_KiB); }
TEST_P(ListLevels, OnEverest) { cross_leaves(Protocol::Iwarp, Personality::Everest, 2_MiB); }
TEST_P(ListLevels, OnNes) { cross_leaves(Protocol::Iwarp, Personality::Nes, 4_KiB); }

TEST_P(ListLevels, OnI40iwWithHugePages) { cross_leaves(Protocol::Iwarp, Personality::I40iw, 2_MiB); }
TEST_P(ListLevels, OnI40iw) { cross_leaves(Protocol::Iwarp, Personality::I40iw, 4_KiB); }

TEST_P(ListLevels, KeyZeroIsPhysicalOnI40iw) { use_key_zero(Personality::I40iw, true); }
TEST_P(ListLevels, KeyZeroIsPhysicalOnNes) { use_key_zero(Personality::Nes, true); }
TEST_P(ListLevels, KeyZeroIsRefusedOnQed) { use_key_zero(Personality::Qed, false); }

INSTANTIATE_TEST_SUITE_P(, ListLevels, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
