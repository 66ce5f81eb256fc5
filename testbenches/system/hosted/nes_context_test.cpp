// What each field of NetEffect's context does.

#include "testbenches/system/hosted/nes_fixture.h"

namespace stormsim {
namespace {

class NesContext : public NesAgainstAPeer {
  protected:
    /// The frame of a short Write, which no peer hears.
    std::vector<u8> frame_of_a_write() {
        std::vector<u8> frame;
        testbed().set_tap([&](u32, Duration, std::span<u8> bytes) {
            frame.assign(bytes.begin(), bytes.end());
            return false;
        });
        post(*end, {request(Operation::Write, 8)});
        Testbed::sleep(kAWhile);
        testbed().set_tap([](u32, Duration, std::span<u8>) { return false; });
        return frame;
    }

    /// How many segments of a long Write go before any is acknowledged.
    std::size_t first_flight(const Edit& edit) {
        open_with(edit);
        peer->answers = false;
        post(*end, {request(Operation::Write, 30 * kWritePayload)});
        return data_sent().size();
    }

    std::size_t flight_after_ack(u32 segments) {
        peer->acknowledge(segments * kMss);
        return data_sent().size();
    }

    Cause fate_of(RdmapOpcode opcode, u32 count = 1) {
        const Sge target = region(0, 8);
        peer->answers = false;
        for (; count > 0; --count) {
            if (opcode == RdmapOpcode::Write) {
                peer->add(peer->header(opcode, target.key, target.address), pattern(8));
            } else {
                peer->add(peer->header(opcode), ScriptedPeer::read_request(target, Key{1}, {}));
            }
        }
        peer->flush();
        const Cause cause = next_report().cause;
        memory(0).accept({&target, 1});
        discard_outcome();
        return cause;
    }
};

// Shows: nes_qp_context.misc, nes_qp_context.misc2, nes_qp_context.tcpPorts, nes_qp_context.ip0
// Shows: nes_qp_context.arp_index_vlan, nes_qp_context.ts_recent, nes_qp_context.ts_val_delta
// Shows: nes_qp_context.snd_nxt, nes_qp_context.snd_max, nes_qp_context.snd_una, nes_qp_context.rcv_nxt
// Shows: nes_qp_context.rcv_wnd, nes_qp_context.pd_index_wscale, NES_QPCONTEXT_PDWSCALE_RCV_WSCALE
// Shows: NES_QPCONTEXT_MISC_DO_NOT_FRAG, NES_QPCONTEXT_MISC_INSERT_VLAN, NES_QPCONTEXT_MISC_TIMESTAMP
// Shows: NES_QPCONTEXT_MISC_WSCALE, NES_QPCONTEXT_MISC_IWARP_VER, NES_QPCONTEXT_MISC2_TTL
// Shows: NES_QPCONTEXT_MISC2_TOS, NES_QPCONTEXT_MISC2_NIC_INDEX, NES_QPCONTEXT_MISC2_SRC_IP
TEST_P(NesContext, MakesTheHeaders) {
    with_peer([&] {
        open();
        std::vector<u8> frame = frame_of_a_write();
        ParsedSegment segment = parse_segment(frame);
        EXPECT_EQ(frame.at(20), 0x40);  // Don't fragment
        EXPECT_EQ(frame.at(22), 64);
        EXPECT_EQ(segment.tcp.window, 200 * 1024 / 4);
        EXPECT_EQ(frame.at(segment.payload_offset + 2) & 3, 1);  // DDP's version

        device().set_entry(nes::Command::SetArpEntry, 0x1234, {0, 0x02aabbccddee});
        device().set_entry(nes::Command::SetSourceIp, 31, mapped(Ipv4Address{0xc6336407}));
        device().set_entry(nes::Command::SetNicAddress, 63, {0, 0x021122334455});
        open_with([](NesWords& words) {
            put(words.misc, 0x00000013, 0x00000020);
            words.misc2 = 0x281ffc09;
            words.tcp_ports[0] = 1111;
            words.tcp_ports[1] = 2222;
            words.ip0 = 0xcb007105;
            words.arp_index_vlan = 0x12346005;
            words.snd_nxt = words.snd_max = words.snd_una = 70000;
            words.rcv_nxt = 80000;
            words.rcv_wnd = 64000;
            put(words.pd_index_wscale, 0xf, 5);
            words.ts_recent = 777;
            words.ts_val_delta = 1'000'000;
        });
        frame = frame_of_a_write();
        segment = parse_segment(frame);
        EXPECT_THAT(std::span(frame).first(16),
                    testing::ElementsAre(0x02, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0x02, 0x11, 0x22, 0x33, 0x44,
                                         0x55, 0x81, 0x00, 0x60, 0x05));
        EXPECT_EQ(frame.at(19), 0x28);
        EXPECT_EQ(frame.at(24), 0);
        EXPECT_EQ(frame.at(26), 9);
        EXPECT_EQ(segment.path.remote, mapped(Ipv4Address{0xc6336407}));
        EXPECT_EQ(segment.path.local, mapped(Ipv4Address{0xcb007105}));
        EXPECT_EQ(segment.path.remote_port, 1111);
        EXPECT_EQ(segment.path.local_port, 2222);
        EXPECT_EQ(raw(segment.tcp.sequence), 70000);
        EXPECT_EQ(raw(segment.tcp.acknowledgement), 80000);
        EXPECT_EQ(segment.tcp.window, 2000);
        EXPECT_EQ(segment.tcp.echo, 777);
        EXPECT_NEAR(segment.tcp.timestamp, 1'000'000 + tcp_timestamp(Testbed::now()), 1);
        EXPECT_EQ(frame.at(segment.payload_offset + 2) & 3, 0);

        open_with([](NesWords& words) {
            words.misc &= ~0x00280000U;
            words.rcv_wnd = 64000;
        });
        segment = parse_segment(frame_of_a_write());
        EXPECT_FALSE(segment.tcp.has_timestamps);
        EXPECT_EQ(segment.tcp.window, 64000);
    });
}

// Shows: NES_QPCONTEXT_MISC_IPV4, nes_qp_context.ip1, nes_qp_context.ip2, nes_qp_context.ip3
// Shows: nes_qp_context.tcp_state_flow_label, NES_QPCONTEXT_TCPFLOW_FLOW_LABEL
// Shows: NES_QPCONTEXT_MISC2_HOP_LIMIT, NES_QPCONTEXT_MISC2_TRAFFIC_CLASS
TEST_P(NesContext, MakesIpv6Headers) {
    with_peer([&] {
        device().set_entry(nes::Command::SetSourceIp, 7, {0x20010db800000000, 9});
        open_with([](NesWords& words) {
            words.misc &= ~0x00000008U;
            words.misc2 = 0xa4070021;
            words.tcp_state_flow_label |= 0xbcdef;
            words.ip3 = 0x20010db8;
            words.ip2 = 2;
            words.ip1 = 3;
            words.ip0 = 4;
        });
        const std::vector<u8> frame = frame_of_a_write();
        ASSERT_GT(frame.size(), 54);
        EXPECT_THAT(std::span(frame).subspan(12, 6),
                    testing::ElementsAre(0x86, 0xdd, 0x6a, 0x4b, 0xcd, 0xef));
        EXPECT_EQ(frame[21], 0x21);
        EXPECT_EQ(parse_segment(frame).path.local, (IpAddress{0x20010db800000002, 0x0000000300000004}));
    });
}

// Shows: nes_qp_context.cwnd, nes_qp_context.snd_wnd, nes_qp_context.mss, nes_qp_context.ssthresh
// Shows: nes_qp_context.snd_wl1, NES_QPCONTEXT_PDWSCALE_SND_WSCALE, NES_QPCONTEXT_MISC_DUP_ACKS
// Shows: NES_QPCONTEXT_MISC_NO_NAGLE
TEST_P(NesContext, LimitsWhatIsSent) {
    with_peer([&] {
        EXPECT_EQ(first_flight([](NesWords&) {}), 3);
        EXPECT_EQ(flight_after_ack(1), 2);
        EXPECT_EQ(first_flight([](NesWords& words) { words.ssthresh = 2 * kMss; }), 3);
        EXPECT_EQ(flight_after_ack(1), 1);
        EXPECT_EQ(first_flight([](NesWords& words) { words.cwnd = 7 * kMss; }), 7);
        EXPECT_EQ(first_flight([](NesWords& words) { words.mss = 12 + kMss / 2; }), 6);

        // The peer's window is 16 times what it says, unless the context has another scale.
        for (const auto& [edit, more] : std::initializer_list<std::pair<Edit, u32>>{
                 {[](NesWords&) {}, 2},
                 {[](NesWords& words) { put(words.pd_index_wscale, 0xf00, 0x500); }, 4}}) {
            EXPECT_EQ(first_flight([&, change = edit](NesWords& words) {
                          words.snd_wnd = kMss;
                          change(words);
                      }),
                      1);
            peer->window = 2 * kMss / 16;
            EXPECT_EQ(flight_after_ack(1), more);
        }

        // A segment that is older than SND.WL1 does not open the window.
        for (const u32 ahead : {0U, 1000U}) {
            first_flight([&](NesWords& words) {
                words.snd_wnd = kMss;
                words.snd_wl1 += ahead;
            });
            EXPECT_EQ(flight_after_ack(0), ahead == 0 ? 2 : 0);
        }

        for (const u32 threshold : {2U, 5U}) {
            first_flight([&](NesWords& words) {
                put(words.misc, 0x00470000, threshold << 16U);
                words.cwnd = 10 * kMss;
            });
            peer->acknowledge(kMss);
            u32 duplicates = 0;
            for (data_sent(); duplicates < 8 && std::ranges::count(data_sent(100us), kMss) == 0;
                 ++duplicates) {
                peer->acknowledge(kMss);
            }
            EXPECT_EQ(duplicates, threshold);
        }

        for (const bool no_nagle : {true, false}) {
            open_with([&](NesWords& words) { put(words.misc, 0x80000000, no_nagle ? 0x80000000 : 0); });
            peer->answers = false;
            post(*end, {request(Operation::Write, 8), request(Operation::Write, 8)});
            EXPECT_EQ(data_sent().size(), no_nagle ? 2 : 1);
        }
    });
}

// Shows: nes_qp_context.srtt, nes_qp_context.rttvar, nes_qp_context.retransmit, nes_qp_context.keepalive
// Shows: nes_qp_context.probe_cnt, NES_QPCONTEXT_MISC_KEEPALIVE, NES_QPCONTEXT_KEEPALIVE_DELTA
// Shows: NES_QPCONTEXT_KEEPALIVE_PROBE_CNT, NES_QPCONTEXT_KEEPALIVE_INTV
TEST_P(NesContext, SetsTheTimers) {
    with_peer([&] {
        // RFC 6298: 10 ms and four times 5 ms. Of 15 retries one is left.
        open_with([](NesWords& words) {
            words.srtt = 8 * 10'000;
            words.rttvar = 4 * 5'000;
            words.retransmit = 14;
        });
        peer->answers = false;
        post(*end, {request(Operation::Write, 8)});
        const std::vector<HeardSegment> sent = settle(100ms);
        ASSERT_EQ(sent.size(), 3);
        EXPECT_EQ((sent[1].time - sent[0].time + 50us) / 100us, 300);
        EXPECT_TRUE(peer->heard_reset);
        expect_sends(*end, {Status::RetryExceeded});
        discard_outcome();

        open_with([](NesWords& words) { words.keepalive = 0x01030002; });
        EXPECT_THAT(settle(3s), testing::IsEmpty());
        for (const u32 used : {0U, 2U}) {
            open_with([&](NesWords& words) {
                words.misc |= 0x00100000;
                words.keepalive = 0x01030002;
                words.probe_cnt = used;
            });
            const Duration start = Testbed::now();
            std::vector<Duration::rep> seconds;
            for (const HeardSegment& segment : settle(6s)) {
                seconds.push_back((segment.time - start + 500ms) / 1s);
            }
            // The last is the reset.
            EXPECT_EQ(seconds, (used == 0 ? std::vector<Duration::rep>{2, 3, 4, 5}
                                          : std::vector<Duration::rep>{2, 3}));
            EXPECT_EQ(next_report().cause, Cause::ConnectionLost);
        }
    });
}

// Shows: NES_QPCONTEXT_MISC_DROS, NES_QPCONTEXT_MISC_SACK
TEST_P(NesContext, SaysWhatBecomesOfASegmentAfterAGap) {
    with_peer([&] {
        for (const auto& [misc, blocks, kept] :
             {std::tuple{0x00400000U, 1, true}, {0U, 0, true}, {0x00408000U, 0, false}}) {
            open_with([bits = misc](NesWords& words) { put(words.misc, 0x00408000, bits); });
            add_write(region(0, 80));
            add_write(region(0, 80));
            peer->send(100, 200);
            EXPECT_EQ(settle().at(0).options.sack_count, blocks);
            peer->send(0, 100);
            settle();
            EXPECT_EQ(peer->acknowledged(), kept ? 200 : 100);
            peer->send(100, 200);
            settle();
        }
    });
}

// Shows: NES_QPCONTEXT_MISC_RDMA_WRITE_EN, NES_QPCONTEXT_MISC_RDMA_READ_EN, NES_QPCONTEXT_PDWSCALE_PDINDEX
// Shows: nes_qp_context.ird_ord_sizes, NES_QPCONTEXT_ORDIRD_IRDSIZE, NES_QPCONTEXT_ORDIRD_ORDSIZE
// Shows: NES_QPCONTEXT_MISC_WBIND_EN, NES_QPCONTEXT_MISC_FAST_REGISTER_EN, NES_QPCONTEXT_MISC_PRIV_EN
TEST_P(NesContext, GrantsRights) {
    using enum RdmapOpcode;
    const std::tuple<Edit, RdmapOpcode, u32, bool> cases[] = {
        {[](NesWords& words) { words.misc &= ~0x01000000U; }, Write, 1, true},
        {[](NesWords& words) { words.misc &= ~0x01000000U; }, ReadRequest, 1, false},
        {[](NesWords& words) { words.misc &= ~0x00800000U; }, Write, 1, false},
        {[](NesWords& words) { words.pd_index_wscale += 0x10000; }, Write, 1, false},
        {[](NesWords& words) { put(words.ird_ord_sizes, 0x30000, 0x10000); }, ReadRequest, 8, true},
        {[](NesWords& words) { put(words.ird_ord_sizes, 0x30000, 0x10000), words.snd_wnd = 0; }, ReadRequest,
         9, false}};
    with_peer([&] {
        for (const auto& [edit, opcode, count, allowed] : cases) {
            open_with(edit, {.window = allowed ? u16{0xffff} : u16{20}});
            peer->window = count == 9 ? 0 : 0xffff;
            EXPECT_EQ(fate_of(opcode, count) == Cause::None, allowed) << int{raw(opcode)} << " " << count;
        }

        open_with([](NesWords& words) { put(words.ird_ord_sizes, 0x7f, 2); });
        post(*end, Works(5, request(Operation::Read, 8)));
        EXPECT_EQ(data_sent().size(), 2);

        device().set_editor([](nes::Command command, nes::QpImage& image) {
            if (command == nes::Command::CreateQp) {
                image.supplement.outbound_reads.entries = 8;
            }
        });
        open();
        post(*end, Works(12, request(Operation::Read, 8)));
        EXPECT_EQ(data_sent().size(), 8) << "no more Reads than their ring holds";

        for (const u32 rights : {0x70000000U, 0x60000000U, 0x50000000U, 0x30000000U}) {
            open_with([&](NesWords& words) { put(words.misc, 0x70000000, rights); });
            const Sge bytes = region(0, 8, Access::All | Access::Bind);
            const std::array pages{
                testbed().memory(0).translate(VirtualAddress{raw(bytes.address) & ~u64{4095}})};
            const KeyChange window{bytes.address, 8, Access::RemoteRead, false, bytes.key};
            const KeyChange fast{.bytes = 8, .zero_based = true, .pages = pages};
            const SendRequest requests[] = {{.id = 0,
                                             .opcode = SendOpcode::BindWindow,
                                             .key = verbs(0).allocate_window(pd(0)),
                                             .change = &window},
                                            {.id = 1,
                                             .opcode = SendOpcode::FastRegister,
                                             .key = verbs(0).allocate_fast_region(pd(0), 1, false),
                                             .change = &fast}};
            EXPECT_TRUE(verbs(0).post_send(end->qp, requests).ok());
            const bool binds = (rights & 0x10000000) != 0;
            const Status second = rights == 0x70000000 ? Status::Success : Status::MemoryManagement;
            expect_sends(
                *end, {binds ? Status::Success : Status::MemoryManagement, binds ? second : Status::Flushed});
            discard_outcome();
        }
    });
}

// Shows: NES_QPCONTEXT_ORDIRD_RNMC, NES_QPCONTEXT_ORDIRD_WRPDU, NES_QPCONTEXT_ORDIRD_LSMM_PRESENT
// Shows: NES_QPCONTEXT_ORDIRD_IWARP_MODE, nes_qp_context.mrkr_offset
TEST_P(NesContext, FramesFpdus) {
    with_peer([&] {
        for (const bool ignores_crc : {false, true}) {
            open_with([&](NesWords& words) { words.ird_ord_sizes |= ignores_crc ? 0x80000000 : 0; });
            peer->add(peer->header(RdmapOpcode::Write), {});
            peer->stream.back() ^= 1U;
            EXPECT_EQ(fate_of(RdmapOpcode::Write), ignores_crc ? Cause::None : Cause::BadCrc);
        }

        for (const u32 bits : {0x02000000U, 0x06000000U}) {
            open_with([&](NesWords& words) { words.ird_ord_sizes |= bits; });
            post(*end, {request(Operation::Write, 8)});
            EXPECT_EQ(data_sent().size(), bits == 0x02000000 ? 0 : 1);
            peer->send_fpdu(peer->header(RdmapOpcode::Write), {});
            expect_sends(*end, {Status::Success});
        }

        // The peer sends no markers, which shows only where one is due.
        for (const u32 ahead : {0U, 400U}) {
            open_with([&](NesWords& words) {
                words.ird_ord_sizes |= 0x20000000;
                put(words.mrkr_offset, 0xffff, (words.rcv_nxt + ahead / 2 + 16) % 512);
            });
            EXPECT_EQ(fate_of(RdmapOpcode::Write, 2) == Cause::None, ahead != 0);
        }
    });
}

INSTANTIATE_TEST_SUITE_P(, NesContext, testing::Values(ChipSize::Default), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
