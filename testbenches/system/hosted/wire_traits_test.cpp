// What an i40iw connection's context says of its frames, and the statistics sets that count them. Offsets are
// those of i40iw_register.h.

#include "testbenches/system/hosted/uda_fixture.h"

namespace stormsim {
namespace {

class FrameTraits : public WithUdaQueues {
  protected:
    using Tcp = i40iw::cqp::TcpContext;

    u64 wide(u32 offset, u32 set) {
        Platform& host = testbed().host(0);
        return host.read_bar(offset + 8 * set) | (u64{host.read_bar(offset + 8 * set + 4)} << 32U);
    }
    u32 narrow(u32 offset, u32 set) { return testbed().host(0).read_bar(offset + 4 * set); }

    void count_in(const End& counted, u32 set) {
        change_context(counted, [&](u8* context) {
            i40iw::cqp::RdmaContext::uses_statistics_set.set(context, 1);
            i40iw::cqp::RdmaContext::statistics_set.set(context, set);
        });
    }

    void count_traffic(u32 rx_octets, u32 rx_packets, u32 tx_octets, u32 tx_packets) {
        run([&] {
            End& near = connect_nodes();
            count_in(near, 9);
            const u64 of_set_0 = wide(0x13400, 0);
            std::array<u64, kNodes> packets{wide(tx_packets, 9), wide(rx_packets, 9)};
            std::array<u64, kNodes> octets{wide(tx_octets, 9), wide(rx_octets, 9)};
            bool lost = false;
            testbed().set_tap([&](u32 node, Duration, std::span<u8> frame) {
                if (number_at(frame, 12, 2) == 0x8808) {
                    return true;
                }
                const bool ipv4 = number_at(frame, 12, 2) == 0x0800;
                ++packets.at(node);
                octets.at(node) += ipv4 ? number_at(frame, 16, 2) : 40 + number_at(frame, 18, 2);
                return node == 1 || frame.size() < 1000 || std::exchange(lost, true);
            });
            for (const auto& [operation, count] :
                 {std::pair(Operation::Write, 1U), {Operation::Read, 2U}, {Operation::Send, 3U}}) {
                transfer(near, Works(count, work(near, operation, 3000)));
                transfer(*near.peer, Works(count + 3, work(*near.peer, operation, 3000)));
            }
            Testbed::sleep(2 * kSettleTime);
            EXPECT_EQ(packets, (std::array{wide(tx_packets, 9), wide(rx_packets, 9)}));
            EXPECT_EQ(octets, (std::array{wide(tx_octets, 9), wide(rx_octets, 9)}));
            const u64 again = testbed().statistics(0).packet_builder.retransmitted;
            EXPECT_GT(again, 0);
            EXPECT_EQ(narrow(0x13600, 9), again);
            EXPECT_EQ(wide(0x13400, 9), packets[0] - again);
            EXPECT_EQ(wide(0x13000, 9), packets[1]);
            // Writes, Reads and Sends that were sent, and then those received.
            u64 expected = 1;
            for (const u32 offset : {0x14200, 0x14400, 0x14600, 0x13c00, 0x13e00, 0x14000}) {
                EXPECT_EQ(wide(offset, 9), expected++);
            }
            EXPECT_EQ(wide(0x13400, 0), of_set_0);
            testbed().set_tap({});
        });
    }
};

// Shows: I40IWQPC_TTL, I40IWQPC_FLOWLABEL, I40IWQPC_SRCMACADDRIDX
TEST_P(FrameTraits, TheContextGivesTheSourceAddressHopLimitAndFlowLabel) {
    config.ip.version = IpVersion::V6;
    run([&] {
        End& near = connect_nodes();
        const u32 index = add_local_mac(MacAddress{0x020000004321});
        change_context(near, [&](u8* context) {
            Tcp::hop_limit.set(context, 9);
            Tcp::flow_label.set(context, 0xfedcb);
            Tcp::local_address_index.set(context, index);
        });
        u32 frames = 0;
        testbed().set_tap([&](u32 node, Duration, std::span<u8> frame) {
            if (node == 0 && number_at(frame, 12, 2) == 0x86dd) {
                ++frames;
                EXPECT_EQ(number_at(frame, 6, 6), 0x020000004321);
                EXPECT_EQ(number_at(frame, 15, 3) & 0xfffffU, 0xfedcb);
                EXPECT_EQ(frame[21], 9);
            }
            return true;
        });
        transfer(near, {work(near, Operation::Write, 3000), work(near, Operation::Read, 3000)});
        EXPECT_GT(frames, 4);
        testbed().set_tap({});
    });
}

// Shows: I40IWQPC_DIS_VLAN_CHECKS
TEST_P(FrameTraits, ASegmentOnAnotherVlanIsAnErrorUnlessTheCheckIsOff) {
    with_peer([&] {
        open();
        add_write(region(0, 100));
        const auto send_on_vlan = [&](u32 from, u32 to) {
            Segment segment = peer->segment_at(from);
            segment.path.tagged = true;
            segment.path.vlan = 12;
            peer->inject(segment, std::span(peer->stream).subspan(from, to - from));
            settle(kSettleTime);
        };
        send_on_vlan(0, 120);
        EXPECT_EQ(peer->acknowledged(), 0);
        EXPECT_EQ(narrow(0x10000, 0), 1);
        change_context(*end, [](u8* context) { Tcp::no_vlan_checks.set(context, 3); });
        send_on_vlan(0, 50);
        send_on_vlan(50, 120);
        EXPECT_EQ(peer->acknowledged(), 120);
        EXPECT_EQ(narrow(0x10000, 0), 1);
    });
}

// Shows: I40IW_CQPSQ_QP_FORCELOOPBACK
TEST_P(FrameTraits, TwoQpsOfOnePortTalkThroughTheLoopAndNotTheLink) {
    run([&] {
        End& near = connect_nodes();
        transfer(near, {work(near, Operation::Write, 8)});
        Testbed::sleep(2 * kSettleTime);
        End& mirror = create_end(0);
        set_arp(40, own_mac());
        const auto offload_mirror = [&](u8* context) {
            Tcp::arp_index.set(context, 40);
            OffloadSettings settings = i40iw::cqp::read_connection(context, {});
            TcpVariables& variables = settings.variables;
            std::swap(settings.path.local, settings.path.remote);
            std::swap(settings.path.local_port, settings.path.remote_port);
            std::swap(variables.send_max, variables.receive_next);
            variables.send_next = variables.send_unacknowledged = variables.send_max;
            variables.window_sequence = variables.receive_next;
            alignas(8) u8 other[i40iw::cqp::kQpContextBytes];
            bus().load(device().qps().context_of(index_of(mirror.qp)), other);
            i40iw::cqp::write_connection(settings, {}, other);
            Tcp::arp_index.set(other, 40);
            offload_from(index_of(mirror.qp), other, true);
        };
        change_context(near, offload_mirror, true);
        isolate();
        for (const Operation operation : {Operation::Write, Operation::Read}) {
            const Work moved{operation, {region(0, 100'000)}, {region(0, 100'000)}};
            const bool writes = operation == Operation::Write;
            memory(0).expect(writes ? moved.remote : moved.local,
                             memory(0).expected(writes ? moved.local : moved.remote));
            post(near, {moved});
            expect_sends(near, {Status::Success});
        }
        EXPECT_THAT(sent, testing::IsEmpty());
        EXPECT_EQ(testbed().statistics(0).packet_builder.retransmitted, 0);
    });
}

// Shows: I40IWQPC_STAT_INDEX, I40IWQPC_USESTATSINSTANCE
TEST_P(FrameTraits, AStatisticsSetCountsItsConnectionsIpv4) {
    count_traffic(0x10200, 0x10400, 0x11a00, 0x11c00);
}

TEST_P(FrameTraits, AStatisticsSetCountsItsConnectionsIpv6) {
    config.ip.version = IpVersion::V6;
    count_traffic(0x10e00, 0x11000, 0x12400, 0x12600);
}

TEST_P(FrameTraits, AStatisticsSetCountsBindsAndInvalidations) {
    run([&] {
        End& near = connect_nodes();
        count_in(near, 15);
        const Sge range = region(0, 100, Access::All | Access::Bind);
        const KeyChange opening{range.address, range.bytes, Access::RemoteRead, false, range.key};
        const Key first = verbs(0).allocate_window(pd(0));
        const std::array requests{
            SendRequest{.opcode = SendOpcode::BindWindow, .key = first, .change = &opening},
            SendRequest{
                .opcode = SendOpcode::BindWindow, .key = verbs(0).allocate_window(pd(0)), .change = &opening},
            SendRequest{.opcode = SendOpcode::LocalInvalidate, .key = first}};
        ASSERT_TRUE(verbs(0).post_send(near.qp, requests).ok());
        EXPECT_EQ(testbed().collect(0, near.send_cq, 3, 2 * kSettleTime).size(), 3);
        EXPECT_EQ(wide(0x14800, 15), 2);
        EXPECT_EQ(wide(0x14a00, 15), 1);
    });
}

TEST_P(FrameTraits, TheFunctionsSetCountsFramesOfNoConnection) {
    run([&] {
        isolate();
        const auto udp_to = [&](MacAddress mac) {
            Octets frame = pattern(114);
            write_ip_headers(frame, {{kStranger, kHere, mac}, kStrangerMac}, 17);
            return frame;
        };
        const Octets multicast = udp_to(MacAddress{0x01005e000001});
        Octets fragment = udp_to(own_mac());
        fragment[20] += 0x20;  // More fragments, and a checksum that makes up for it
        fragment[22] -= 0x20;
        Octets truncated = udp_to(own_mac());
        truncated.pop_back();
        Octets bad_sum = segment_frame(segment_to(80), pattern(6));
        ++bad_sum.back();
        Segment with_mss = segment_to(80);
        with_mss.options.mss = 0x0100;
        Octets bad_option = segment_frame(with_mss);
        bad_option[55] += 10;  // Its length
        bad_option[49] = 0xf5;
        bad_option[48] = 0xff;
        for (const Octets& frame :
             {multicast, fragment, truncated, bad_sum, bad_option, udp_to(kStrangerMac)}) {
            arrive(frame);
        }
        Uda& uda = make_uda();
        uda.queue.send(multicast);
        uda.queue.send(fragment);
        Testbed::sleep(kAWhile);
        for (const auto& [offset, count] : std::map<u32, u64>{{0x10400, 5},
                                                              {0x10200, 290},
                                                              {0x10800, 1},
                                                              {0x10a00, 100},
                                                              {0x10c00, 1},
                                                              {0x13800, 1},
                                                              {0x13000, 2},
                                                              {0x11c00, 2},
                                                              {0x11e00, 1},
                                                              {0x12000, 100},
                                                              {0x12200, 1},
                                                              {0x13a00, 1}}) {
            EXPECT_EQ(wide(offset, 0), count) << std::hex << offset;
        }
        for (const u32 offset : {0x10600, 0x10700, 0x13200, 0x13300}) {
            EXPECT_EQ(narrow(offset, 0), 1) << std::hex << offset;
        }
    });
}

INSTANTIATE_TEST_SUITE_P(, FrameTraits, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
