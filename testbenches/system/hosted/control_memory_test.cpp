// i40iw's control queue: the commands that size and back private memory.

#include "testbenches/system/hosted/control_queue_fixture.h"

namespace stormsim::raw_control {
namespace {

using testing::ElementsAre;

// Shows: I40IW_CQP_OP_QUERY_FPM_VALUES, I40IW_CQP_OP_COMMIT_FPM_VALUES, I40IW_CQP_OP_SHMC_PAGES_ALLOCATED
TEST_P(ControlQueueTest, GrantsWhatLinuxAsksFor) {
    run_bare([&] {
        ASSERT_EQ(pf().start(pf().host_context().put(16, 32, 6, 0)), 1);
        const Words query = query_fpm(pf(), 0);
        const auto most = [&](u32 offset) { return bits(query[offset / 8], 0, 32); };
        const auto size = [&](u32 offset) { return bit(static_cast<u32>(query[offset / 8] >> 32U)); };
        const u64 qps = most(8);
        EXPECT_EQ(qps, 32768);
        const std::array<u64, 15> counts{qps,
                                         2 * qps,
                                         0,
                                         qps * bits(query[15], 16, 4),
                                         most(40),
                                         0,
                                         most(48),
                                         2048 * qps,
                                         2048 * qps / (query[8] >> 32U),
                                         128 * qps,
                                         128 * qps / (query[10] >> 32U),
                                         (qps / 512 + 1) * bits(query[15], 32, 16),
                                         0,
                                         0,
                                         most(112)};
        const std::array<u64, 15> sizes{size(8), size(16), 0, size(32), size(40), 8192, size(48), size(56),
                                        4,       size(72), 4, size(88), 0,        0,    8};
        const auto commit_with = [&](u32 type, u64 count) {
            std::array<u64, 15> changed = counts;
            changed.at(type) = count;
            return command(0x21).word(32, pf().buffer_of(changed));
        };
        expect_refusals(pf(),
                        {{"too many QPs", commit_with(0, qps + 1), Error::BadParameter},
                         {"too many regions", commit_with(6, most(48) + 1), Error::BadParameter},
                         {"a short transmit FIFO", commit_with(7, 16 * qps), Error::BadParameter},
                         {"no inbound Reads", commit_with(9, 0), Error::BadParameter},
                         {"no buffer", command(0x21), Error::HostFault},
                         {"no buffer to query", command(0x20), Error::HostFault},
                         {"another PF", commit_with(0, qps).word(16, 1), Error::NotPermitted},
                         {"pages before a commit", command(0x2b), Error::WrongState},
                         {"segments before a commit", Function::set_segment(0, 0, 0), Error::WrongState}});

        const Words granted = pf().commit(0, counts);
        u64 end = 0;
        for (u32 type = 0; type < counts.size(); ++type) {
            const u64 count = bits(granted[type], 0, 32);
            EXPECT_EQ(count, type == 5 ? 1 : counts.at(type));
            EXPECT_GE((granted[type] >> 32U) * 512, end) << type;
            end = (granted[type] >> 32U) * 512 + count * sizes.at(type);
        }
        EXPECT_LE(end, bits(query[0], 32, 14) << 21U);
        pf().must(command(0x2b));

        // The layout may change only while no object exists.
        pf().give_memory(pf());
        pf().must(Function::region(0x100, HostAddress{4096}, 1));
        EXPECT_EQ(pf().run(commit_with(0, qps)), Error::WrongState);
        pf().must(command(0x0d, bit(43)).word(8, u64{kPd} << 48U).word(16, 0x100));
        pf().must(commit_with(0, qps));
    });
}

// Shows: I40IW_CQP_OP_UPDATE_PE_SDS
TEST_P(ControlQueueTest, LoadsElevenSegmentsOrNone) {
    run_bare([&] {
        ASSERT_EQ(pf().start(pf().host_context()), 1);
        std::array<u64, 15> counts = kCounts;
        counts[0] = 16384;
        counts[7] = counts[9] = 32 * counts[0];
        pf().commit(0, counts);
        // The chip looks for a QP's 2 KiB in the first half of their room, before it reads their context.
        const auto backing = [&] {
            std::vector<bool> backed;
            for (u64 segment = 0; segment < 11; ++segment) {
                const u64 before = testbed().statistics(0).hmc.host_reads;
                EXPECT_EQ(pf().run(command(0x00, (1024 * segment + 1) | bit(47) | bit(48) | bit(60))),
                          Error::NoBacking);
                backed.push_back(testbed().statistics(0).hmc.host_reads > before);
            }
            return backed;
        };
        Words entries;
        for (u64 segment = 0; segment < 11; ++segment) {
            entries.insert(entries.end(), {segment | bit(15) | bit(31), pf().direct_segment()});
        }
        const auto update = [&](const Words& given) {
            return command(0x1f, 8)
                .word(0, given[0])
                .word(8, given[1])
                .word(32, given[2] | bit(63))
                .word(40, given[3])
                .word(48, given[4] | bit(63))
                .word(56, given[5])
                .word(16, pf().buffer_of(Words(given.begin() + 6, given.end())));
        };
        Words unwritten = entries;
        unwritten[20] &= ~bit(31);
        Words short_segment = entries;
        short_segment[21] ^= bit(2);
        expect_refusals(pf(), {{"no write bit", update(unwritten), Error::BadParameter},
                               {"513 pages", update(short_segment), Error::BadParameter},
                               {"twelve entries", update(entries).put(24, 0, 4, 9), Error::BadParameter},
                               {"no buffer", update(entries).word(16, 0), Error::HostFault}});
        EXPECT_THAT(backing(), testing::Each(false));

        pf().must(update(entries).put(24, 7, 1, 1).put(48, 63, 1, 0));
        EXPECT_THAT(backing(),
                    ElementsAre(false, true, false, true, true, true, true, true, true, true, true));
        pf().must(Function::set_segment(0, 10, 0));
        EXPECT_FALSE(backing().back());
    });
}

}  // namespace
}  // namespace stormsim::raw_control
