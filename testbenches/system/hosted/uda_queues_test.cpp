// What a UDA QP does with its WQEs. Their words are spelt out as i40iw_d.h and i40iw_puda.c have them.

#include "testbenches/system/hosted/uda_fixture.h"

namespace stormsim {
namespace {

class UdaQueues : public WithUdaQueues {
  protected:
    static constexpr u64 kValid = 1ULL << 63U;
    static constexpr u64 kSignalledBit = 1ULL << 62U;
    static constexpr u64 kSendHeader = kValid | kSignalledBit | (3ULL << 32U);
    static constexpr u64 kCqeError = 1ULL << 55U;

    static constexpr u64 lengths(u64 mac_bytes, u64 ip_bytes = 0, u64 iipt = 0, u64 l4t = 0,
                                 u64 l4_bytes = 0) {
        return (mac_bytes / 2 << 56U) | (ip_bytes / 4 << 48U) | (l4t << 30U) | (iipt << 28U) |
               (l4_bytes / 4 << 24U);
    }

    Words wqe(const Octets& frame, u64 third = lengths(14), u64 header = kSendHeader) {
        return {raw(stage(frame)), frame.size(), third, header};
    }

    /// Returns what reaches the wire.
    std::vector<Octets> send_wqes(const Uda& uda, const std::vector<Words>& wqes) {
        for (u32 slot = 0; slot < wqes.size(); ++slot) {
            put(uda.queue.layout().send_ring, slot, wqes[slot]);
        }
        ring(uda.id);
        Testbed::sleep(kSettleTime);
        return std::exchange(sent, {});
    }

    /// RFC 1071. It is 0xffff over bytes that hold their checksum.
    static u64 ones_sum(std::span<const u8> bytes, u64 sum = 0) {
        for (u32 index = 0; index < bytes.size(); ++index) {
            sum += u64{bytes[index]} << (index % 2 == 0 ? 8U : 0U);
        }
        return (sum - 1) % 0xffff + 1;
    }

    /// Its IPv4 header is the usual worked example of the checksum, which is 0xb861.
    static Octets udp_frame() {
        Octets frame{2,    0, 0,   0,    0, 9,   2,    0,  0,  0,  0,    1,    0x08, 0,
                     0x45, 0, 0,   0x73, 0, 0,   0x40, 0,  64, 17, 0x55, 0x55, 192,  168,
                     0,    1, 192, 168,  0, 199, 0,    53, 0,  54, 0,    95,   0x55, 0x55};
        const Octets payload = pattern(87);
        frame.insert(frame.end(), payload.begin(), payload.end());
        return frame;
    }
};

// Shows: I40IW_QP_TYPE_UDA, I40IW_UDA_QPSQ_MACLEN, I40IW_UDA_QPSQ_IPLEN, I40IW_UDA_QPSQ_IIPT
// Shows: I40IW_UDA_QPSQ_L4T, I40IW_UDA_QPSQ_SIGCOMPL, I40IW_UDA_QPSQ_VALID
TEST_P(UdaQueues, SendWholeFramesAndMakeTheChecksumsAskedFor) {
    run([&] {
        isolate();
        Segment tagged = segment_to(80, 81, false);
        tagged.path.tagged = true;
        const std::array whole{segment_frame(segment_to(80)), segment_frame(tagged, pattern(333))};
        std::array blank = whole;
        blank[0][24] = blank[0][50] = blank[1][74] = 0x55;
        const Uda& uda = make_uda();
        const std::vector<Octets> frames = send_wqes(
            uda, {wqe(blank[0], lengths(14, 20, 3, 1, 20)), wqe(blank[1], lengths(18, 40, 1, 1, 20)),
                  wqe(blank[0], lengths(14), kSendHeader - kSignalledBit),
                  wqe(udp_frame(), lengths(14, 20, 3, 3, 8)), wqe(udp_frame(), lengths(14, 20, 2)),
                  wqe(Octets(14, 2)), wqe(blank[0], lengths(14), kSendHeader - kValid)});
        ASSERT_EQ(frames.size(), 6);
        EXPECT_EQ(frames[0], whole[0]);
        EXPECT_EQ(frames[1], whole[1]);
        EXPECT_EQ(frames[2], blank[0]);
        EXPECT_EQ(number_at(frames[3], 24, 2), 0xb861);
        EXPECT_EQ(ones_sum(std::span(frames[3]).subspan(26), 17 + 95), 0xffff);
        EXPECT_EQ(frames[4], udp_frame());
        EXPECT_EQ(frames[5].size(), 60);
        u32 slot = 0;
        for (const u64 index : {0, 1, 3, 4, 5}) {
            EXPECT_EQ(cqe(uda, slot++)[3], kValid | (1ULL << 62U) | (3ULL << 56U) | (index << 32U));
        }
        EXPECT_EQ(cqe(uda, slot)[3], 0);
    });
}

TEST_P(UdaQueues, ABufferMayBeReusedAtItsCqe) {
    run([&] {
        isolate();
        const Uda& uda = make_uda();
        const Octets frame = pattern(2000);
        const Words request = wqe(frame);
        bus().watch(uda.queue.layout().cq_ring,
                    [&](u64) { bus().clear(HostAddress{request[0]}, frame.size()); });
        EXPECT_THAT(send_wqes(uda, {request}), testing::ElementsAre(frame));
        EXPECT_EQ(bus().view(HostAddress{request[0]})[0], 0);
    });
}

// Shows: I40IW_AE_UDA_XMIT_DGRAM_TOO_LONG, I40IW_AE_UDA_XMIT_DGRAM_TOO_SHORT, I40IW_UDA_QPC_MAXFRAMESIZE
// Shows: I40IW_UDA_QPSQ_L4LEN, I40IW_UDA_QPSQ_OPCODE
TEST_P(UdaQueues, ABadDatagramStopsItsQpAfterThoseBeforeIt) {
    run([&] {
        isolate();
        const Octets longest = pattern(300);
        const std::vector<std::pair<Words, testing::Matcher<u32>>> cases{
            {wqe(pattern(301)), 0x132},
            {wqe(pattern(13)), 0x134},
            {wqe(pattern(60), lengths(14, 20, 3, 1, 28)), 0x134},
            {wqe(longest, lengths(14), kValid), testing::_},
            {wqe(longest, lengths(0)), testing::_}};
        for (const auto& [bad, code] : cases) {
            const Uda& uda = make_uda({16, 16, 300});
            EXPECT_THAT(send_wqes(uda, {wqe(longest), bad, wqe(longest)}), testing::ElementsAre(longest));
            EXPECT_THAT(std::exchange(event_codes, {}), testing::ElementsAre(code));
            EXPECT_EQ(cqe(uda, 0)[3] & (kValid | kCqeError), kValid);
            EXPECT_EQ(cqe(uda, 1)[3], 0);
        }
    });
}

TEST_P(UdaQueues, ABufferThatCannotBeReadIsNotSent) {
    expects_bus_errors = true;
    run([&] {
        isolate();
        const Uda& uda = make_uda();
        EXPECT_THAT(send_wqes(uda, {wqe(pattern(60)), {0, 60, lengths(14), kSendHeader}}),
                    testing::SizeIs(1));
        EXPECT_THAT(event_codes, testing::ElementsAre(0x700));
        EXPECT_EQ(cqe(uda, 1)[3], 0);
    });
}

// Shows: I40IW_CQP_OP_CREATE_ADDR_VECT, I40IW_CQP_OP_MODIFY_ADDR_VECT, I40IW_CQP_OP_DESTROY_ADDR_VECT
// Shows: I40IW_CQP_OP_MANAGE_ARP, I40IW_UDA_QPSQ_AVIDX, I40IW_UDA_QPSQ_NEXT_HEADER
TEST_P(UdaQueues, AnAddressVectorGivesADatagramItsHeaders) {
    using Vector = i40iw::cqp::AddressVectorCommand;
    run([&] {
        isolate();
        const auto vector = [](CqpOpcode opcode) {
            return Order(opcode)
                .with(Vector::index, 5)
                .with(Vector::arp_index, 9)
                .with(Vector::hop_limit, 33)
                .with(Vector::traffic_class, 0x28)
                .with(Vector::source_low, 0xc0a80001)
                .with(Vector::destination_low, 0xc0a800c7);
        };
        const Octets example = udp_frame();
        const Words request = wqe({example.begin() + 34, example.end()},
                                  lengths(0, 0, 0, 3, 8) | (17U << 16U), kSendHeader | 5U);
        set_arp(9, kStrangerMac);
        command(vector(CqpOpcode::CreateAddressVector).with(Vector::ipv4, true));
        const Octets first = send_wqes(make_uda(), {request}).at(0);
        EXPECT_EQ(number_at(first, 0, 6), raw(kStrangerMac));
        EXPECT_EQ(number_at(first, 6, 6), raw(own_mac()));
        EXPECT_EQ(number_at(first, 12, 6), 0x0800'4528'0073);
        EXPECT_EQ(number_at(first, 22, 2), 0x2111);
        EXPECT_EQ(number_at(first, 26, 8), 0xc0a80001'c0a800c7);
        EXPECT_EQ(ones_sum(std::span(first).subspan(14, 20)), 0xffff);
        EXPECT_EQ(ones_sum(std::span(first).subspan(26), 17 + 95), 0xffff);

        set_arp(9, MacAddress{0x020000000078});
        command(vector(CqpOpcode::ModifyAddressVector)
                    .with(Vector::source_mac, 0x020000000079)
                    .with(Vector::insert_vlan, true)
                    .with(Vector::vlan, 0x6007)
                    .with(Vector::flow_label, 0xabcde));
        const Octets second = send_wqes(make_uda(), {request}).at(0);
        EXPECT_EQ(number_at(second, 5, 7), 0x78'020000000079);
        EXPECT_EQ(number_at(second, 12, 6), 0x8100'6007'86dd);
        EXPECT_EQ(number_at(second, 18, 8), 0x628abcde'005f'11'21);
        EXPECT_EQ(ones_sum(std::span(second).subspan(26), 17 + 95), 0xffff);

        EXPECT_THAT(send_wqes(make_uda({16, 16, 152}), {request}), testing::IsEmpty());
        set_arp(9, {}, false);
        EXPECT_THAT(send_wqes(make_uda(), {request}), testing::IsEmpty());
        set_arp(9, kStrangerMac);
        command(vector(CqpOpcode::DestroyAddressVector));
        EXPECT_THAT(send_wqes(make_uda(), {request}), testing::IsEmpty());
        EXPECT_THAT(event_codes, testing::ElementsAre(0x132, testing::_, testing::_));
    });
}

// Shows: I40IW_UDA_PAYLOADLEN, I40IW_UDA_L3PROTO, I40IW_VLAN_TAG_VALID
TEST_P(UdaQueues, AReceiveTakesAWholeFrameAndWithoutOneItIsDropped) {
    run([&] {
        isolate();
        Uda& uda = make_uda({4, 4, 200});
        Segment tagged = segment_to(81, 999, false);
        tagged.path.tagged = true;
        tagged.path.vlan = 7;
        listen_for(segment_to(80), uda);
        listen_for(tagged, uda);
        const Octets fits = segment_frame(segment_to(80), pattern(146));
        const Octets other = segment_frame(tagged);
        for (const Octets& frame : {fits, other, segment_frame(segment_to(80), pattern(147)), fits, other}) {
            arrive(frame);
        }
        EXPECT_EQ(cqe(uda, 0), (Words{200, uda.id, u64{uda.id} << 32U, kValid}));
        EXPECT_EQ(cqe(uda, 1),
                  (Words{78, uda.id, (u64{uda.id} << 32U) | 1U, kValid | (1ULL << 50U) | (1ULL << 32U)}));
        EXPECT_NE(cqe(uda, 2)[3] & kCqeError, 0);
        EXPECT_THAT(uda.frames(), testing::ElementsAre(fits, other, fits));
        arrive(other);
        EXPECT_THAT(uda.frames(), testing::ElementsAre(other));
        EXPECT_EQ(testbed().statistics(0).dma.bytes_placed, Bytes{});
    });
}

// Shows: I40IW_UDA_QPSQ_DOLOOPBACK
TEST_P(UdaQueues, FramesThatAreLoopedBackComeInOrderAndNeedNoRoomInTheRxBuffer) {
    run([&] {
        isolate();
        Uda& from = make_uda({64, 4, 9000});
        Uda& to = make_uda({4, 64, 9000});
        listen_for(segment_to(80), to);
        std::vector<Octets> frames;
        for (u32 count = 0; count < 60; ++count) {
            from.queue.enqueue(
                frames.emplace_back(segment_frame(segment_to(80), pattern(count * 150, count))), true);
        }
        from.queue.flush();
        Testbed::sleep(5 * kSettleTime);
        EXPECT_EQ(to.frames(), frames);
        EXPECT_THAT(sent, testing::IsEmpty());
        EXPECT_EQ(testbed().statistics(0).rx_buffer.peak, Bytes{});
    });
}

TEST_P(UdaQueues, GarbageInTheRingsGivesErrorsAndSparesOtherQps) {
    run([&] {
        isolate();
        Random random(6, Random::Stream::Test);
        const HostAddress arena = bus().map(1U << 20U);
        // Mostly plausible, or few would get past the first check.
        const auto garbage = [&] {
            const auto seldom = [&](u64 usual) { return random.below(12) == 0 ? random.next() : usual; };
            return Words{seldom(raw(arena) + random.below(1U << 19U)), seldom(random.below(2100)),
                         random.next(), seldom(kSendHeader | (random.next() & 0x1000'ffff'ffffU))};
        };
        Octets noise(1U << 19U);
        std::ranges::generate(noise, [&] { return static_cast<u8>(random.next()); });
        bus().store(arena, noise);
        expects_bus_errors = true;
        u32 errors = 0;
        for (u16 round = 1; round <= 24; ++round) {
            const Uda& uda = make_uda();
            listen_for(segment_to(round), uda);
            std::vector<Words> sends(16);
            for (u32 slot = 0; slot < 16; ++slot) {
                put(uda.queue.layout().receive_ring, slot, garbage());
                sends[slot] = garbage();
            }
            for (u32 count = 0; count < 6; ++count) {
                arrive(segment_frame(segment_to(round), pattern(count * 250)));
                errors += (cqe(uda, count)[3] & kCqeError) != 0 ? 1 : 0;
            }
            send_wqes(uda, sends);
            command(i40iw::qp_command(CqpOpcode::DestroyQp, i40iw::cqp::QpType::Uda, uda.id, {}, {}));
        }
        EXPECT_GT(errors, 10);
        EXPECT_GT(event_codes.size(), 10);
        device().watch_events({});
        End& near = connect_nodes();
        transfer(near, {work(near, Operation::Send, 3000)});
    });
}

INSTANTIATE_TEST_SUITE_P(, UdaQueues, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
