// Which UDA QP gets a frame of no connection.

#include "models/hsi/i40iw/tables.h"
#include "testbenches/system/hosted/uda_fixture.h"

namespace stormsim {
namespace {

class Steering : public WithUdaQueues {
  protected:
    using Action = i40iw::cqp::QuadAction;
    using Type = i40iw::cqp::QuadType;
    using Takers = std::vector<u32>;

    void with_three_queues(const Testbed::Software& software) {
        run([&] {
            isolate();
            queues = {&make_uda(), &make_uda(), &make_uda()};
            software();
        });
    }

    /// Which of `queues` get the frame.
    Takers takers(const Octets& frame) {
        arrive(frame);
        Takers found;
        for (u32 index = 0; index < queues.size(); ++index) {
            for (const Octets& got : queues[index]->frames()) {
                EXPECT_EQ(got, frame);
                found.push_back(index);
            }
        }
        return found;
    }
    Takers takers(const Segment& segment) { return takers(segment_frame(segment)); }

    std::vector<Uda*> queues;
};

// Shows: I40IW_CQP_OP_MANAGE_QUAD_HASH_TABLE_ENTRY, I40IW_CQP_OP_MANAGE_APBVT
TEST_P(Steering, ASegmentGoesByItsPortThenItsTupleThenItsListener) {
    with_three_queues([&] {
        for (const bool ipv4 : {true, false}) {
            const Segment known = segment_to(4000, 1, ipv4);
            const Segment unknown = segment_to(4000, 2, ipv4);
            command(quad(Action::Add, Type::Syn, known, queues[0]->id));
            command(quad(Action::Add, Type::Established, known, queues[1]->id));
            open_port(4001);
            EXPECT_EQ(takers(known), Takers{});
            open_port(4000);
            EXPECT_EQ(takers(known), Takers{1});
            EXPECT_EQ(takers(unknown), Takers{0});
            EXPECT_EQ(takers(segment_to(4001, 1, ipv4)), Takers{});

            Segment changed = known;
            changed.path.tagged = true;
            changed.path.vlan = 0xe000;
            EXPECT_EQ(takers(changed), Takers{1}) << "a tag with only a priority";
            changed.path.vlan = 12;
            EXPECT_EQ(takers(changed), Takers{});
            changed = known;
            ++changed.path.remote.low;
            EXPECT_EQ(takers(changed), Takers{});
            Octets spoilt = segment_frame(known, pattern(20));
            ++spoilt.back();
            EXPECT_EQ(takers(spoilt), Takers{});

            command(quad(Action::Modify, Type::Established, known, queues[2]->id));
            EXPECT_EQ(takers(known), Takers{2});
            command(quad(Action::Modify, Type::Established, known, 500));
            EXPECT_EQ(takers(known), Takers{}) << "a QP that does not exist";
            command(quad(Action::Delete, Type::Established, known, 0));
            EXPECT_EQ(takers(known), Takers{0});
            open_port(4000, false);
            EXPECT_EQ(takers(known), Takers{});
        }
    });
}

TEST_P(Steering, EntriesThatCollideAreFoundBehindOneThatIsDeleted) {
    with_three_queues([&] {
        const u32 entries = device().fpm().place_of(i40iw::fpm::Type::HashEntry).count;
        std::vector<Segment> colliding;
        for (u32 host = 0; colliding.size() < 3; ++host) {
            const TcpPath path{kHere, mapped(Ipv4Address{host}), {}, 4000, 1};
            if (i40iw::home_slot(i40iw::hash_key(i40iw::HashKind::Connection, path), entries) ==
                entries - 1) {
                Segment& segment = colliding.emplace_back(segment_to(4000, 1));
                segment.path.local = path.remote;
                command(quad(Action::Add, Type::Established, segment, queues[colliding.size() - 1]->id));
            }
        }
        open_port(4000);
        EXPECT_EQ(takers(colliding[1]), Takers{1});
        command(quad(Action::Delete, Type::Established, colliding[1], 0));
        EXPECT_EQ(takers(colliding[0]), Takers{0});
        EXPECT_EQ(takers(colliding[1]), Takers{});
        EXPECT_EQ(takers(colliding[2]), Takers{2});
    });
}

// Shows: I40IW_CQP_OP_MANAGE_LOC_MAC_IP_TABLE, I40IW_CQP_OP_ALLOCATE_LOC_MAC_IP_TABLE_ENTRY
TEST_P(Steering, AFrameGoesToTheFunctionThatHasItsMacAddress) {
    using Local = i40iw::cqp::LocalAddressCommand;
    config.nodes[0].virtual_functions = 1;
    with_three_queues([&] {
        Segment segment = segment_to(4000);
        listen_for(segment, *queues[0]);
        segment.path.remote_mac = MacAddress{0x020000001234};
        EXPECT_EQ(takers(segment), Takers{});
        const u32 index = add_local_mac(segment.path.remote_mac);
        EXPECT_EQ(takers(segment), Takers{0});
        command(Order(CqpOpcode::ManageLocalAddress).with(Local::index, index).with(Local::free, true));
        EXPECT_EQ(takers(segment), Takers{});

        segment.path.remote_mac = i40iw::device_of(testbed().virtual_function(0, FunctionId{1})).fpm().mac();
        const u64 before = testbed().statistics(0).parser.raw_frames;
        EXPECT_EQ(takers(segment), Takers{});
        EXPECT_EQ(testbed().statistics(0).parser.raw_frames, before + 1);
    });
}

// Shows: I40IW_CQP_OP_CREATE_UDA_MCAST_GROUP, I40IW_CQP_OP_MODIFY_UDA_MCAST_GROUP
// Shows: I40IW_CQP_OP_DESTROY_UDA_MCAST_GROUP
TEST_P(Steering, AMulticastPacketGoesToEachMemberOfItsGroup) {
    using Group = i40iw::cqp::MulticastCommand;
    with_three_queues([&] {
        const auto group = [&](CqpOpcode opcode, const Takers& members) {
            std::array<u64, 8> list{};
            std::ranges::transform(members, list.begin(),
                                   [&](u32 each) { return queues[each]->id | (1ULL << 31U); });
            command(
                Order(opcode)
                    .with(Group::index, 15)
                    .with(Group::ipv4, true)
                    .with(Group::address_low, 0xe0000105)
                    .with(Group::members, stage({reinterpret_cast<const u8*>(list.data()), sizeof list})));
        };
        const auto packet = [&](u32 address, u16 vlan = 0) {
            Octets frame = pattern(100);
            write_ip_headers(
                frame,
                {{kStranger, mapped(Ipv4Address{address}), MacAddress{0x01005e000105}, 0, 0, vlan, vlan != 0},
                 kStrangerMac},
                17);
            return frame;
        };
        EXPECT_EQ(takers(packet(0xe0000105)), Takers{});
        group(CqpOpcode::CreateMulticastGroup, {0, 2});
        EXPECT_EQ(takers(packet(0xe0000105)), (Takers{0, 2}));
        EXPECT_EQ(takers(packet(0xe1000105)), Takers{});
        EXPECT_EQ(takers(packet(0xe0000105, 3)), Takers{});
        group(CqpOpcode::ModifyMulticastGroup, {1});
        EXPECT_EQ(takers(packet(0xe0000105)), Takers{1});
        group(CqpOpcode::DestroyMulticastGroup, {});
        EXPECT_EQ(takers(packet(0xe0000105)), Takers{});
    });
}

TEST_P(Steering, NeighbourDiscoveryReachesTheIlq) {
    config.ip.version = IpVersion::V6;
    config.ip.vlan = 5;
    run([&] {
        End& near = connect_nodes();
        transfer(near, {work(near, Operation::Send, 100)});
    });
}

INSTANTIATE_TEST_SUITE_P(, Steering, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
