// i40iw's control queue: the queue itself, private memory, functions, and the objects other than QPs.

#include "models/base/random.h"
#include "testbenches/system/hosted/raw_qp.h"

namespace stormsim::raw_control {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class ControlQueueTest : public RawControl {};

// Shows: I40IW_CQP_OP_NOP, I40IW_CQPHC_SQSIZE, I40IW_CQPHC_SQBASE, I40IW_CQP_OP_QUERY_RDMA_FEATURES
TEST_P(ControlQueueTest, StartsRunsAndStops) {
    run_bare([&] {
        const std::vector<Refusal> contexts{
            {"two commands", pf().host_context().put(0, 8, 4, 0), Error::BadParameter},
            {"4096 commands", pf().host_context().put(0, 8, 4, 11), Error::BadParameter},
            {"a misaligned ring", pf().host_context().put(8, 8, 1, 1), Error::BadParameter},
            {"profile 4", pf().host_context().put(16, 0, 3, 4), Error::BadParameter},
            {"version 2", pf().host_context().put(0, 24, 8, 2), Error::Unsupported},
            {"DCTCP", pf().host_context().put(0, 0, 1, 1), Error::Unsupported}};
        for (const Refusal& context : contexts) {
            EXPECT_EQ(pf().start(context.wqe), bit(31)) << context.what;
            EXPECT_EQ(pf().error_codes(), 0xffff0000 | raw(context.error)) << context.what;
        }
        EXPECT_EQ(pf().start(HostAddress{64}), bit(31));

        ASSERT_EQ(pf().start(pf().host_context()), 1);
        for (u32 count = 0; count < 3 * Function::kEntries; ++count) {
            pf().must(command(0x24));
        }
        EXPECT_EQ(pf().run(command(0x24), false), Error::NotValid);
        for (const u64 opcode : {0x11, 0x17, 0x1a, 0x2c, 0x2e, 0x3f}) {
            EXPECT_EQ(pf().run(command(opcode)), Error::UnknownOpcode);
        }
        const HostAddress features = pf().buffer_of(Words{0, 5});
        pf().must(command(0x12, 16).word(32, features));
        EXPECT_THAT(pf().load(features, 2), ElementsAre(bit(32) | bit(16), 5));
        expect_refusals(pf(), {{"a short buffer", command(0x12, 4).word(32, features), Error::BadParameter},
                               {"no buffer", command(0x12, 8), Error::HostFault}});

        u32 head = 0;
        for (u32 count = 1; count < Function::kEntries; ++count) {
            head = pf().post(command(0x24));
        }
        const u32 before = pf().tail();
        pf().ring_head(Function::kEntries);
        Testbed::sleep(200us);
        EXPECT_EQ(pf().tail(), before);
        pf().ring_head(head);
        Testbed::sleep(200us);
        EXPECT_EQ(pf().tail(), head);

        EXPECT_EQ(pf().start(HostAddress{}), 0);
        pf().ring_head(pf().post(command(0x24)));
        Testbed::sleep(200us);
        EXPECT_EQ(pf().tail(), 0);
        ASSERT_EQ(pf().start(pf().host_context()), 1);
        pf().must(command(0x24));
    });
}

Words query_fpm(Function& asker, u64 function) {
    const HostAddress buffer = asker.memory.map(128);
    asker.must(command(0x20).word(16, function).word(32, buffer));
    return asker.load(buffer, 16);
}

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

// Shows: I40IW_CQP_OP_SET_HMC_RESOURCE_PROFILE, I40IW_CQP_OP_MANAGE_HMC_PM_FUNC_TABLE
// Shows: I40IW_CQPHC_HMC_PROFILE, I40IW_CQPHC_ENABLED_VFS
TEST_P(ControlQueueTest, SharesQpsOutByProfile) {
    run([&] {
        const auto qps_of = [&](u64 function) { return bits(query_fpm(pf(), function)[1], 0, 19); };
        const auto profile = [](u64 number, u64 vfs) {
            return command(0x2d).word(16, number | (vfs << 32U));
        };
        EXPECT_EQ(qps_of(0), 32768 - 2 * 1024);
        ASSERT_EQ(pf().start(pf().host_context().put(16, 0, 3, 3).put(16, 32, 6, 3)), 1);
        EXPECT_EQ(qps_of(0), 8192);
        pf().must(profile(2, 4));
        EXPECT_EQ(qps_of(0), 1024);

        Function& vf = start_vf(4);
        const Wqe own_query = command(0x20).word(16, vf.id).word(32, vf.memory.map(128));
        EXPECT_EQ(vf.run(own_query), Error::NotPermitted);
        EXPECT_EQ(pf().must(command(0x15, 3)), 19);
        EXPECT_EQ(qps_of(19), (32768 - 1024) / 4);
        EXPECT_EQ(query_fpm(vf, 19), query_fpm(pf(), 19));
        expect_refusals(pf(), {{"a VF twice", command(0x15, 3), Error::WrongState},
                               {"a VF that is not enabled", command(0x15, 4), Error::BadParameter},
                               {"freeing a free VF", command(0x15, bit(62)), Error::WrongState},
                               {"the FPM of a free VF", command(0x20).word(16, 16), Error::NotPermitted},
                               {"profile 4", profile(4, 1), Error::BadParameter},
                               {"16 VFs", profile(1, 16), Error::BadParameter},
                               {"a profile with a VF in use", profile(1, 4), Error::WrongState}});

        pf().give_memory(vf);
        const Ring cq = vf.create_cq(1);
        EXPECT_EQ(pf().run(command(0x15, 3 | bit(62))), Error::WrongState);
        vf.must(Function::cq_command(0x05, 1, cq));
        pf().must(command(0x15, 3 | bit(62)));
        EXPECT_EQ(vf.run(own_query), Error::NotPermitted);
    });
}

TEST_P(ControlQueueTest, KeepsAVfToItsOwnObjects) {
    run([&] {
        Function& vf = bring_up_vf(1);
        bring_up_vf(2);
        Qp qp(*this, pf(), 5);
        qp.connect();
        const HostAddress counts = vf.buffer_of(kCounts);
        Qp own(*this, vf, 6);
        vf.must(own.creation());
        own.context.put(160, 26, 1, 1);
        expect_refusals(
            vf, {{"a commit", command(0x21).word(16, vf.id).word(32, counts), Error::NotPermitted},
                 {"segments", Function::set_segment(vf.id, 0, 0), Error::NotPermitted},
                 {"the function table", command(0x15, 1 | bit(62)), Error::NotPermitted},
                 {"a profile", command(0x2d).word(16, 1), Error::NotPermitted},
                 {"static pages", command(0x2b).word(16, vf.id), Error::NotPermitted},
                 {"the PF's FPM", command(0x20).word(32, counts), Error::NotPermitted},
                 {"another VF's FPM", command(0x20).word(16, 17).word(32, counts), Error::NotPermitted},
                 {"the PF's page lists", Function::region(0x900, counts, 1).put(24, 60, 1, 1),
                  Error::NotPermitted},
                 {"the PF's requester", Function::region(0x900, counts, 1).put(24, 61, 1, 1),
                  Error::NotPermitted},
                 {"a group of the PF's", command(0x26).word(32, counts), Error::NotPermitted},
                 {"a statistics set", own.to_rts(), Error::NotPermitted},
                 {"the PF's QP", qp.destruction(), Error::WrongState},
                 {"suspending the PF's QP", command(0x29, 5), Error::WrongState},
                 {"the PF's STag", command(0x0b).word(16, qp.stag), Error::WrongState}});

        // The same numbers and ports, at another MAC address.
        Qp twin(*this, vf, 5);
        twin.connect().peer_writes(2);
        qp.peer_writes(1);
        EXPECT_EQ(qp.first_byte(), 1);
        EXPECT_EQ(twin.first_byte(), 2);
        vf.must(twin.destruction());
        qp.peer_writes(3);
        EXPECT_EQ(qp.first_byte(), 3);
    });
}

TEST_P(ControlQueueTest, RefusesARestartThatGivesCommittedQpsToVfs) {
    run_bare([&] {
        const auto start_with = [&](u64 vfs) { return pf().start(pf().host_context().put(16, 32, 6, vfs)); };
        ASSERT_EQ(start_with(1), 1);
        std::array<u64, 15> counts = kCounts;
        counts[0] = 32768 - 1024;
        counts[7] = counts[9] = 32 * counts[0];
        pf().commit(0, counts);
        EXPECT_EQ(start_with(2), bit(31));
        EXPECT_EQ(pf().error_codes(), 0xffff0000 | raw(Error::WrongState));
        ASSERT_EQ(start_with(1), 1);
        pf().commit(0);
        EXPECT_EQ(start_with(2), 1);
    });
}

TEST_P(ControlQueueTest, AFreedVfLosesItsSegments) {
    run([&] {
        Function& vf = start_vf(1);
        const Wqe arp = command(0x0f, 3 | bit(42) | bit(43)).word(16, kPeersMac);
        pf().must(command(0x15, 0));
        pf().give_memory(vf);
        vf.must(arp);
        pf().must(command(0x15, bit(62)));
        pf().must(command(0x15, 0));
        pf().commit(vf.id);
        EXPECT_EQ(vf.run(arp), Error::NoBacking);
        pf().must(arp);
        pf().give_memory(vf);
        vf.must(arp);
    });
}

TEST_P(ControlQueueTest, AnAddressStaysWithItsFirstClaimant) {
    run([&] {
        Function& rival = bring_up_vf(1);
        Function& owner = bring_up_vf(2);
        Qp qp(*this, owner, 5);
        qp.connect();
        const Wqe set_first_entry = command(0x0e, 0).word(32, kOwnMac + 2);
        rival.must(set_first_entry);
        Qp twin(*this, rival, 5);
        twin.peer = qp.peer;
        twin.connect();
        qp.peer_writes(1);
        EXPECT_EQ(qp.first_byte(), 1);
        owner.must(set_first_entry);
        qp.peer_writes(2);
        EXPECT_EQ(qp.first_byte(), 2);

        owner.must(command(0x0e, 0).word(32, kOwnMac + 9));
        twin.peer_writes(3);
        EXPECT_EQ(twin.first_byte(), 3);
    });
}

/// Has the peer of a new QP write to `offset` of a region. Returns the events.
std::vector<Event> write_through(RawControl& test, Function& function, u32 number, u64 stag, u64 offset) {
    Qp qp(test, function, number);
    qp.connect();
    qp.stag = stag;
    qp.buffer = HostAddress{offset};
    qp.peer_writes(static_cast<u8>(number));
    return function.events();
}

// Shows: I40IW_CQP_OP_MANAGE_VF_PBLE_BP
TEST_P(ControlQueueTest, LetsAVfBackItsPageLists) {
    run([&] {
        Function& vf = bring_up_vf(1);
        const u64 segment = vf.page_lists >> 21U;
        const HostAddress table = pf().memory.map(4096);
        const HostAddress data = vf.memory.map(4096);
        Words descriptors;
        for (u32 page = 0; page < 40; ++page) {
            descriptors.push_back(raw(vf.buffer_of(Words{raw(data)})) | 1U);
        }
        const Wqe copy =
            command(0x10).word(16, 40U | bit(16) | (segment << 32U)).word(32, vf.buffer_of(descriptors));
        EXPECT_EQ(vf.run(copy), Error::NoBacking);
        pf().must(Function::set_segment(vf.id, segment, raw(table) | (512U << 2U) | 1U));
        EXPECT_EQ(pf().run(copy), Error::NotPermitted);
        expect_refusals(
            vf, {{"its contexts", Wqe(copy).put(16, 32, 12, 0), Error::NotPermitted},
                 {"beyond the table", Wqe(copy).put(16, 16, 9, 473), Error::BadParameter},
                 {"no pages", Wqe(copy).put(16, 0, 10, 0), Error::BadParameter},
                 {"a list that is cut short", Wqe(copy).put(32, 0, 12, 4096 - 39 * 8), Error::HostFault}});
        EXPECT_THAT(pf().load(table, 512), testing::Each(0));

        vf.must(copy);
        EXPECT_EQ(pf().load(table + 8, 40), descriptors);
        vf.must(Function::region(0x10001, HostAddress{}, 4096).put(24, 44, 2, 1).word(48, 512));
        EXPECT_THAT(write_through(*this, vf, 2, 0x10001, 0), IsEmpty());
        EXPECT_EQ(vf.load(data, 1)[0], 0x0202020202020202);

        vf.must(Wqe(copy).put(24, 62, 1, 1));
        EXPECT_THAT(pf().load(table, 512), testing::Each(0));
        EXPECT_THAT(write_through(*this, vf, 3, 0x10001, 0), testing::Not(IsEmpty()));
        EXPECT_EQ(vf.load(data, 1)[0], 0x0202020202020202);
    });
}

// Shows: I40IW_CQP_OP_CREATE_CQ, I40IW_CQP_OP_MODIFY_CQ, I40IW_CQP_OP_DESTROY_CQ, I40IW_CQP_OP_CREATE_CEQ
// Shows: I40IW_CQP_OP_DESTROY_CEQ, I40IW_CQP_OP_CREATE_AEQ, I40IW_CQP_OP_DESTROY_AEQ, I40IW_CQPHC_QPCTX
TEST_P(ControlQueueTest, MakesAndEndsCqsAndEventQueues) {
    run([&] {
        Ring cq = pf().make_ring(8, 4);
        Ring ceq = pf().make_ring(8, 1);
        const Wqe create = Function::cq_command(0x03, 9, cq).put(24, 24, 7, 2);
        const Wqe create_ceq = command(0x16, 2).word(16, 8).word(32, ceq.base);
        const Wqe create_aeq = command(0x19).word(16, 8).word(32, ceq.base);
        expect_refusals(
            pf(), {{"a CQ beyond the commit", Wqe(create).put(24, 0, 18, 2 * kQps), Error::BadParameter},
                   {"an empty CQ", Wqe(create).word(0, 0), Error::BadParameter},
                   {"a virtual CQ", Wqe(create).put(24, 47, 1, 1), Error::Unsupported},
                   {"a CQ twice", Wqe(create).put(24, 0, 18, 1), Error::WrongState},
                   {"changing no CQ", Function::cq_command(0x04, 9, cq), Error::WrongState},
                   {"destroying no CQ", command(0x05, 9), Error::WrongState},
                   {"CEQ 16", Wqe(create_ceq).put(24, 0, 7, 16), Error::BadParameter},
                   {"a virtual CEQ", Wqe(create_ceq).put(24, 47, 1, 1), Error::Unsupported},
                   {"destroying no CEQ", command(0x18, 2), Error::WrongState},
                   {"a second AEQ", create_aeq, Error::WrongState},
                   {"a virtual AEQ", Wqe(create_aeq).put(24, 47, 1, 1), Error::Unsupported}});
        pf().must(create);
        pf().must(create_ceq);
        Qp qp(*this, pf(), 2);
        qp.context.put(136, 32, 17, 9);
        qp.connect();
        u64 armings = 0;
        const auto receive = [&] {
            pf().store(cq.shadow + 32, Words{bit(14) | (++armings % 4 << 16U)});
            pf().write(0x131080, 0, 9);
            qp.post_receive(8);
            qp.peer_sends(1);
        };
        receive();
        EXPECT_THAT(pf().wait(ceq), ElementsAre(0x1009 | bit(63)));
        EXPECT_FALSE(pf().wait(cq).empty());

        // As Linux resizes: without CEQIDVALID, and so with no CEQ's number.
        const HostAddress shadow = cq.shadow;
        cq = pf().make_ring(8, 4);
        cq.shadow = shadow;
        pf().must(Function::cq_command(0x04, 9, cq).put(24, 49, 1, 0).put(24, 43, 1, 1));
        receive();
        EXPECT_THAT(pf().wait(ceq), ElementsAre(0x1009 | bit(63)));
        EXPECT_FALSE(pf().wait(cq).empty());

        pf().must(command(0x18, 2));
        Ring larger = pf().make_ring(16, 4);
        larger.shadow = cq.shadow;
        pf().must(Function::cq_command(0x04, 9, larger).put(24, 24, 7, 2).put(24, 43, 1, 1));
        receive();
        EXPECT_FALSE(pf().wait(larger).empty());
        EXPECT_THAT(pf().wait(cq), IsEmpty());
        EXPECT_THAT(pf().wait(ceq), IsEmpty());

        pf().must(command(0x05, 9));
        receive();
        EXPECT_THAT(pf().wait(larger), IsEmpty());
        EXPECT_THAT(pf().events(), testing::SizeIs(1));
        pf().must(command(0x1b));
        pf().must(command(0x22, 2 | bit(59)).word(8, 0x505));
        EXPECT_THAT(pf().events(), IsEmpty());

        // Without its CQ the queue goes on through the registers.
        pf().control_cq.reset();
        pf().must(command(0x05, 0));
        pf().must(command(0x24));
    });
}

// Shows: I40IW_CQP_OP_CREATE_SRQ, I40IW_CQP_OP_MODIFY_SRQ, I40IW_CQP_OP_DESTROY_SRQ, I40IWQPC_USESRQ
// Shows: I40IWQPC_SRQID
TEST_P(ControlQueueTest, MakesAndEndsAnSrq) {
    run([&] {
        Qp qp(*this, pf(), 2);
        Words receives;
        for (u32 count = 0; count < 4; ++count) {
            receives.insert(receives.end(), {raw(qp.buffer), 8U | (qp.stag << 32U), 0, bit(63)});
        }
        const Wqe create =
            command(0x06, 3).word(0, 1).put(16, 16, 15, kPd).word(32, pf().buffer_of(receives));
        expect_refusals(pf(), {{"SRQ 0", Wqe(create).put(24, 0, 15, 0), Error::BadParameter},
                               {"beyond the commit", Wqe(create).put(24, 0, 15, 8), Error::BadParameter},
                               {"a WQE of 256 bytes", Wqe(create).put(0, 4, 3, 3), Error::BadParameter},
                               {"a virtual ring", Wqe(create).put(24, 47, 1, 1), Error::Unsupported},
                               {"changing none", command(0x07, 3), Error::WrongState},
                               {"destroying none", command(0x08, 3), Error::WrongState}});
        pf().must(create);
        qp.context.put(0, 6, 1, 1).put(152, 32, 8, 3);
        qp.connect().peer_sends(1);
        EXPECT_EQ(qp.first_byte(), 1);
        EXPECT_THAT(pf().events(), IsEmpty());
        pf().must(command(0x07, 3 | bit(61)).put(0, 32, 12, 3));
        qp.peer_sends(2);
        EXPECT_THAT(pf().events(), ElementsAre(Event{0x209, 3}));
        pf().must(command(0x08, 3));
        qp.peer_sends(3);
        EXPECT_EQ(qp.first_byte(), 2);
    });
}

// Shows: I40IW_CQP_OP_ALLOC_STAG, I40IW_CQP_OP_REG_MR, I40IW_CQP_OP_QUERY_STAG, I40IW_CQP_OP_REG_SMR
// Shows: I40IW_CQP_OP_DEALLOC_STAG, I40IW_STAG_STATE_INVALID, I40IW_STAG_STATE_VALID
// Shows: I40IW_STAG_TYPE_SHARED, I40IW_STAG_TYPE_NONSHARED
TEST_P(ControlQueueTest, MakesAndEndsStags) {
    run([&] {
        constexpr u64 kOfPd = u64{kPd} << 48U;
        const auto report = [&](u64 stag) { return pf().must(command(0x0b).word(16, stag & ~u64{0xff})); };
        const auto deallocation = [](u64 stag, u64 header) {
            return command(0x0d, header).word(8, kOfPd).word(16, stag);
        };
        const HostAddress pages = pf().memory.map(4U << 20U);
        const auto word_at = [&](u64 offset) { return pf().load(pages + offset, 1)[0]; };
        const auto write_list = [&](u64 first, const Words& entries) {
            const u64 address = pf().page_lists + 8 * first;
            pf().store(pf().segments.at(address >> 21U) + address % (2U << 20U), entries);
        };
        const Wqe listed =
            Function::region(0x20011, HostAddress{0x7000}, 8192).put(24, 44, 2, 1).word(48, 10);
        expect_refusals(pf(),
                        {{"STag 0", Wqe(listed).word(16, 0), Error::BadParameter},
                         {"beyond the commit", Wqe(listed).word(16, 1024U << 8U), Error::BadParameter},
                         {"list size 2", Wqe(listed).put(24, 44, 2, 2), Error::BadParameter},
                         {"a list beyond the commit", Wqe(listed).word(48, 4095), Error::BadParameter},
                         {"remote rights, not enabled", Wqe(listed).put(24, 53, 1, 0), Error::BadParameter},
                         {"remote without local writes", Wqe(listed).put(24, 48, 5, 9), Error::BadParameter},
                         {"an offset beyond the page", Wqe(listed).put(24, 59, 1, 0), Error::BadParameter},
                         {"a window", Wqe(listed).put(24, 43, 1, 0), Error::BadParameter},
                         {"querying none", command(0x0b).word(16, 0x20011), Error::WrongState}});

        write_list(10, {raw(pages), raw(pages + 0x3000)});
        pf().must(listed);
        EXPECT_EQ(report(0x20011), 0x0007ff11);
        EXPECT_THAT(write_through(*this, pf(), 2, 0x20011, 0x8008), IsEmpty());
        EXPECT_EQ(word_at(0x3008), 0x0202020202020202);
        expect_refusals(pf(),
                        {{"twice", listed, Error::WrongState},
                         {"of another PD", deallocation(0x20000, bit(43)).word(8, 0), Error::BadParameter},
                         {"as a window", deallocation(0x20000, 0), Error::BadParameter}});
        pf().must(deallocation(0x20000, bit(43)));
        EXPECT_THAT(write_through(*this, pf(), 3, 0x20011, 0x8008), ElementsAre(Event{0x102, 3}));

        // The host rewrites the list without a word to the chip.
        write_list(11, {raw(pages + 0x5000)});
        pf().must(listed);
        const Wqe share = command(0x0c, bit(43) | (u64{0xb} << 48U) | bit(53))
                              .word(8, kOfPd)
                              .word(16, 0x20122U | (u64{0x200} << 32U));
        expect_refusals(pf(), {{"no parent", Wqe(share).put(16, 32, 24, 0x300), Error::WrongState},
                               {"onto a region", Wqe(share).put(16, 8, 24, 2), Error::WrongState}});
        EXPECT_EQ(report(0x20011), 0x0007ff11);
        pf().must(share);
        EXPECT_EQ(report(0x20011), 0x0007bf11);
        EXPECT_EQ(report(0x20122), 0x0007ab22);
        EXPECT_THAT(write_through(*this, pf(), 4, 0x20122, 0x1010), IsEmpty());
        EXPECT_EQ(word_at(0x5010), 0x0404040404040404);

        write_list(20, {30});
        write_list(30, {raw(pages), raw(pages + (2U << 20U))});
        pf().must(Function::region(0x20233, HostAddress{0x40}, 3U << 20U)
                      .put(24, 44, 3, 7)
                      .put(24, 59, 1, 0)
                      .word(48, 20));
        EXPECT_THAT(write_through(*this, pf(), 5, 0x20233, 0x201000), IsEmpty());
        EXPECT_EQ(word_at(0x201040), 0x0505050505050505);

        pf().must(command(0x09, bit(43) | bit(53)).word(8, kOfPd).word(16, 0x20300));
        pf().must(command(0x09).word(8, kOfPd).word(16, 0x20400));
        EXPECT_EQ(report(0x20300), 0x0007c000);
        EXPECT_EQ(report(0x20400), 0x00074000);
        EXPECT_THAT(write_through(*this, pf(), 6, 0x20300, 0), ElementsAre(Event{0x103, 6}));
        pf().must(deallocation(0x20400, 0));
    });
}

// Each command starts as one that would work, so that the garbage gets past the first check.
TEST_P(ControlQueueTest, SurvivesGarbage) {
    run([&] {
        Qp bystander(*this, pf(), 2);
        bystander.connect();
        Function& vf = bring_up_vf(1);
        vf.control_cq.reset();
        Random random(6, Random::Stream::FirstPsn, 0);
        const auto spoil = [&]<u32 Count>(Descriptor<Count> descriptor) {
            for (u64 changes = random.next() % 4; changes > 0; --changes) {
                const auto shift = static_cast<u32>(random.next() % 64);
                const auto width =
                    static_cast<u32>(1 + random.next() % (random.next() % 2 == 0 ? 1 : 64 - shift));
                descriptor.put(static_cast<u32>(random.next() % Count * 8), shift, width, random.next());
            }
            return descriptor;
        };

        const HostAddress buffer = vf.memory.map(1U << 20U);
        std::deque<Qp> qps;
        for (u32 number = 1; number <= 4; ++number) {
            qps.emplace_back(*this, vf, number);
        }
        u32 successes = 0;
        for (u32 round = 0; round < 1500; ++round) {
            Qp& qp = qps[random.next() % qps.size()];
            const Context sound = qp.context;
            qp.context = spoil(sound).word(144, qp.q2);
            const u64 opcode = random.next() % 0x2f;
            const u64 id = 1 + random.next() % 4;
            const std::array choices{
                qp.creation(),
                qp.to_rts(),
                qp.move_to(random.next() % 8, random.next() & (u64{7} << 56U)),
                qp.destruction(),
                command(0x13, qp.id | bit(48) | (random.next() & bit(62))).word(16, buffer),
                command(0x22, qp.id | (random.next() & (u64{15} << 59U))),
                command(0x29 + random.next() % 2, qp.id),
                Function::region(random.next() % 0x1000, buffer, 4096).put(24, 32, 6, 9 + random.next() % 5),
                command(opcode, id).word(0, 16).word(16, 16).word(32, buffer).word(40, buffer),
                command(opcode, random.next())
                    .word(0, random.next())
                    .word(8, random.next())
                    .word(16, random.next())};
            qp.context = sound;
            successes += vf.run(spoil(choices.at(random.next() % choices.size()))) == Error::None ? 1 : 0;
            if (round % 8 == 0) {
                qp.post_send(100);
                qp.peer_writes(1);
                // The QP's image lies in host memory, behind all the contexts.
                vf.store(vf.segments.at(0) + u64{kQps} * 2048 + u64{qp.id} * 256 + random.next() % 32 * 8,
                         Words{random.next()});
            }
        }
        EXPECT_GT(successes, 150);
        bystander.peer_writes(9);
        EXPECT_EQ(bystander.first_byte(), 9);
        EXPECT_THAT(pf().events(), IsEmpty());

        for (u32 round = 0; round < 300; ++round) {
            const std::array choices{
                Function::set_segment(random.next() % 2 * vf.id, random.next() % 4, pf().direct_segment()),
                command(0x21).word(16, 17).word(32, pf().buffer_of(spoil(Descriptor<15>{kCounts}).words)),
                command(0x15, 1U | (random.next() & bit(62))), command(0x2d).word(16, 2U | bit(33))};
            pf().control_cq.reset();
            pf().run(spoil(choices.at(random.next() % choices.size())));
            vf.start(spoil(vf.host_context()));
            vf.ring_head(static_cast<u32>(random.next() % 16));
        }
    });
}

INSTANTIATE_TEST_SUITE_P(, ControlQueueTest, testing::ValuesIn(kChipSizes),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim::raw_control
