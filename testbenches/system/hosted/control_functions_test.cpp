// i40iw's control queue: what a virtual function gets, and what it is kept from.

#include "testbenches/system/hosted/control_queue_fixture.h"

namespace stormsim::raw_control {
namespace {

using testing::IsEmpty;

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

}  // namespace
}  // namespace stormsim::raw_control
