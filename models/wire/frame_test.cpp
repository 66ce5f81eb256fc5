#include "models/wire/frame.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <numeric>
#include <vector>

#include "models/base/bit_field_text.h"
#include "models/base/random.h"
#include "models/wire/checksums.h"
#include "models/wire/crc_interface.h"
#include "models/wire/headers.h"

namespace stormsim {
namespace {

using Frame = std::vector<u8>;
using testing::Each;

constexpr Endpoint kSource{MacAddress{0x020000000001}, Ipv4Address{0xc0000201}};
constexpr Route kRoute{MacAddress{0x020000000002}, Ipv4Address{0xc0000202}, QpNumber{0xabcdef}};
constexpr u32 kIp = 14;
constexpr u32 kUdp = 34;
constexpr u32 kBth = 42;

/// Built in a dirty buffer, as a pool would hand it out. The payload is the dirt.
Frame build(const TransportHeaders& headers, QpNumber source_qp = QpNumber{7}, const Route& route = kRoute) {
    Frame frame(frame_bytes(headers), 0xee);
    write_headers(frame, kSource, source_qp, route, 0x6a, headers);
    write_icrc(frame);
    return frame;
}

void mend_ip_checksum(Frame& frame) {
    Ipv4Header::checksum.set(&frame[kIp], 0);
    Ipv4Header::checksum.set(&frame[kIp], ipv4_checksum({&frame[kIp], Ipv4Header::kBytes}));
}

/// The verdict on a frame with one field changed and both checksums right.
template <class Field>
FrameVerdict verdict_with(u32 header, Field field, u64 value) {
    Frame frame = build({.opcode = Opcode::SendOnly});
    field.set(&frame[header], value);
    mend_ip_checksum(frame);
    write_icrc(frame);
    return parse_frame(frame).verdict;
}

TEST(Frame, FieldsSurviveTheWire) {
    const Frame frame = build({.opcode = Opcode::WriteOnly,
                               .ack_request = true,
                               .solicited = true,
                               .psn = Psn{0xfffffe},
                               .payload_bytes = 5,
                               .address = VirtualAddress{0xfedcba9876543210},
                               .key = Key{0x80000102},
                               .dma_bytes = 5});
    EXPECT_EQ(to_string<Bth>(&frame[kBth]),
              "Bth{opcode=0xa solicited=0x1 migrated=0x1 pad_bytes=0x3 version=0x0 partition_key=0xffff "
              "congestion=0x0 destination_qp=0xabcdef ack_request=0x1 psn=0xfffffe}");
    const ParsedFrame parsed = parse_frame(frame);
    ASSERT_EQ(parsed.verdict, FrameVerdict::Roce);
    EXPECT_EQ(parsed.source, kSource);
    EXPECT_EQ(parsed.destination, (Endpoint{kRoute.mac, kRoute.ip}));
    EXPECT_EQ(parsed.qp, kRoute.qp);
    EXPECT_EQ(parsed.partition_key, 0xffff);
    EXPECT_EQ(parsed.traffic_class, 0x6a);
    EXPECT_EQ(parsed.payload_offset, 70);
    EXPECT_EQ(raw(parsed.headers.address), 0xfedcba9876543210);
    EXPECT_EQ(build(parsed.headers), frame);
}

TEST(Frame, EveryOpcodeIsPaddedWithZerosThatTheIcrcCovers) {
    for (u32 code = 0; code < 256; ++code) {
        for (const auto& [bytes, pad] : {std::pair{0U, 0U}, {1, 3}, {2, 2}, {3, 1}, {4096, 0}}) {
            Frame frame = build({.opcode = static_cast<Opcode>(code), .payload_bytes = bytes});
            const ParsedFrame parsed = parse_frame(frame);
            ASSERT_EQ(parsed.verdict, FrameVerdict::Roce) << code;
            ASSERT_EQ(parsed.headers.payload_bytes, bytes);
            ASSERT_EQ(Bth::pad_bytes.get(&frame[kBth]), pad);
            ASSERT_THAT(std::span(frame).subspan(parsed.payload_offset + bytes, pad), Each(0));
            frame[parsed.payload_offset + bytes + pad - 1] ^= 1U;
            ASSERT_EQ(parse_frame(frame).verdict, FrameVerdict::BadIcrc);
        }
    }
}

RocePacket over_ipv6(Opcode opcode, u16 vlan) {
    return {.source = kSource,
            .source_ipv6 = {0x20010db800000000, 1},
            .path = {.route = kRoute, .ipv6 = {0x20010db800000000, 2}, .flow_label = 0x12345, .vlan = vlan},
            .headers = {.opcode = opcode,
                        .address = VirtualAddress{0x1112131415161718},
                        .key = Key{0x21222324},
                        .dma_bytes = 0x31323334},
            .extended = {0x4142434445464748, 0x5152535455565758, 0x61626364, 0x717273}};
}

// No capture has XRC. InfiniBand's annex A14 puts the XRCETH first, and in requests only.
TEST(Frame, XrcRequestsStartWithTheirSrq) {
    const std::pair<u8, const char*> cases[] = {{0xa1, "00717273"},
                                                {0xab,
                                                 "00717273"
                                                 "1112131415161718"
                                                 "21222324"
                                                 "31323334"
                                                 "61626364"},
                                                {0xb3,
                                                 "00717273"
                                                 "1112131415161718"
                                                 "21222324"
                                                 "4142434445464748"
                                                 "5152535455565758"},
                                                {0xb7,
                                                 "00717273"
                                                 "61626364"},
                                                {0xae, ""},
                                                {0xb2,
                                                 "00000000"
                                                 "4142434445464748"}};
    for (const auto& [code, hex] : cases) {
        const Frame frame = roce_frame(over_ipv6(Opcode{code}, 0x6064));
        EXPECT_EQ(fmt::format("{:02x}", fmt::join(frame.begin() + 78, frame.end() - 4, "")), hex);
        EXPECT_EQ(roce_frame(packet_of(parse_frame(frame))), frame);
    }
}

TEST(Frame, OverIpv6OnlyTheVariantBitsMayChangeAndNoTruncationPasses) {
    const Frame original = roce_frame(over_ipv6(Opcode::WriteOnlyImmediate, 0), Frame(5, 7));
    for (u32 bit = 0; bit < 8 * (original.size() - kIp); ++bit) {
        const u32 byte = bit / 8;
        const bool masked = (bit >= 4 && bit < 32) || byte == 7 || byte == 46 || byte == 47 || byte == 52;
        Frame frame = original;
        frame[kIp + byte] ^= static_cast<u8>(0x80U >> (bit % 8));
        ASSERT_EQ(parse_frame(frame).verdict == FrameVerdict::Roce, masked) << bit;
        ASSERT_NE(parse_frame(Frame(original.begin(), original.begin() + kIp + byte)).verdict,
                  FrameVerdict::Roce);
    }
}

TEST(Frame, OverIpv6AMappedAddressOrNoDestinationIsMalformed) {
    const auto verdict = [](const IpAddress& source, const IpAddress& destination) {
        Frame frame = roce_frame(over_ipv6(Opcode::SendOnly, 0));
        Ipv6Header::source_high.set(&frame[kIp], source.high);
        Ipv6Header::source_low.set(&frame[kIp], source.low);
        Ipv6Header::destination_high.set(&frame[kIp], destination.high);
        Ipv6Header::destination_low.set(&frame[kIp], destination.low);
        write_icrc(frame);
        return parse_frame(frame).verdict;
    };
    constexpr IpAddress kUsual{0x20010db800000000, 3};
    EXPECT_EQ(verdict(kUsual, kUsual), FrameVerdict::Roce);
    EXPECT_EQ(verdict(mapped(kSource.ip), kUsual), FrameVerdict::Malformed);
    EXPECT_EQ(verdict(kUsual, mapped(kRoute.ip)), FrameVerdict::Malformed);
    EXPECT_EQ(verdict(kUsual, {}), FrameVerdict::Malformed);
}

TEST(Frame, EthernetPaddingAndAnFcsAreNotPayload) {
    Frame frame = build({.opcode = Opcode::SendOnly});
    ASSERT_EQ(frame.size(), 60);
    EXPECT_THAT(std::span(frame).subspan(58), Each(0));
    for (const size_t size : {58, 60, 64}) {
        frame.resize(size, 0x55);
        EXPECT_EQ(parse_frame(frame).verdict, FrameVerdict::Roce);
        EXPECT_EQ(parse_frame(frame).headers.payload_bytes, 0);
    }
}

TEST(Frame, SourcePortFollowsLinux) {
    const auto port = [](u32 local, u32 remote) {
        const Frame frame = build({.opcode = Opcode::SendOnly}, QpNumber{local}, {.qp = QpNumber{remote}});
        return UdpHeader::source_port.get(&frame[kUdp]);
    };
    EXPECT_EQ(port(17, 17), 0xc000 + 289);
    EXPECT_EQ(port(0x4000, 3), 0xc003);          // Bits 14 and up of the label fold to the bottom,
    EXPECT_EQ(port(0x1000, 0x500), 0xc005);      // as do bits 20 and up of the product,
    EXPECT_EQ(port(0x800000, 0xe0000), 0xc007);  // and bits 40 and up
}

TEST(Frame, RoutersMayChangeOnlyWhatTheIcrcMasks) {
    const Frame original = build({.opcode = Opcode::WriteOnly, .payload_bytes = 9});
    for (u32 byte = kIp; byte < original.size(); ++byte) {
        const bool masked = byte == kIp + 1 || byte == kIp + 8 || byte == kIp + 10 || byte == kIp + 11 ||
                            byte == kUdp + 6 || byte == kUdp + 7 || byte == kBth + 4;
        for (u32 bit = 0; bit < 8; ++bit) {
            Frame frame = original;
            frame[byte] ^= static_cast<u8>(1U << bit);
            if (byte < kUdp) {
                ASSERT_EQ(parse_frame(frame).verdict, FrameVerdict::Malformed) << byte;
            }
            mend_ip_checksum(frame);
            ASSERT_EQ(parse_frame(frame).verdict == FrameVerdict::Roce, masked) << byte;
        }
    }
}

TEST(Frame, RightChecksumsDoNotExcuseWrongHeaders) {
    using enum FrameVerdict;
    EXPECT_EQ(verdict_with(kUdp, UdpHeader::source_port, 53), Roce);
    EXPECT_EQ(verdict_with(kBth, Bth::pad_bytes, 1), Malformed);
    EXPECT_EQ(verdict_with(kBth, Bth::version, 1), Malformed);
    EXPECT_EQ(verdict_with(kBth, Bth::opcode, raw(Opcode::ReadRequest)), Malformed);
    EXPECT_EQ(verdict_with(kBth, Bth::opcode, raw(Opcode::Acknowledge)), Malformed);
    EXPECT_EQ(verdict_with(kUdp, UdpHeader::total_bytes, 28), Malformed);
    EXPECT_EQ(verdict_with(kIp, Ipv4Header::version, 6), Malformed);
    EXPECT_EQ(verdict_with(kIp, Ipv4Header::header_words, 4), Malformed);
    EXPECT_EQ(verdict_with(kIp, Ipv4Header::more_fragments, 1), Other);
    EXPECT_EQ(verdict_with(kIp, Ipv4Header::fragment_offset, 1), Other);
    EXPECT_EQ(verdict_with(kIp, Ipv4Header::protocol, 6), Other);
    EXPECT_EQ(verdict_with(kUdp, UdpHeader::destination_port, 4790), Other);
    EXPECT_EQ(verdict_with(0, EthernetHeader::type, 0x0806), Other);
}

// Each frame has an allocation of its exact size, so that AddressSanitizer sees a read past its end.
TEST(Frame, AVerdictFromOutsideReplacesTheCheckOfTheIcrc) {
    Frame frame = build({.opcode = Opcode::SendOnly});
    EXPECT_EQ(parse_frame(frame, false).verdict, FrameVerdict::BadIcrc);
    frame[icrc_offset(frame)] ^= 1U;
    EXPECT_EQ(parse_frame(frame, true).verdict, FrameVerdict::Roce);
}

TEST(Frame, TheRocePacketLeavesOutTagAndPadding) {
    Frame frame = build({.opcode = Opcode::SendOnly});
    frame.insert(frame.begin() + 12, {0x81, 0x00, 0x00, 0x05});
    EXPECT_EQ(roce_packet(frame).data(), &frame[kIp + 4]);
    EXPECT_EQ(roce_packet(frame).size(), 44);
    EXPECT_EQ(crc_result({.start = kIp + 4, .stop = kIp + 48}, frame).good, 1);
    frame[kUdp + 4 + 2] ^= 1U;  // Another port
    EXPECT_TRUE(roce_packet(frame).empty());
    EXPECT_TRUE(roce_packet({}).empty());
}

// RFC 3720, B.4, which gives each CRC as the bytes that follow the data.
TEST(Crc32c, GivesThePublishedValues) {
    Frame rising(32);
    std::iota(rising.begin(), rising.end(), 0);
    const std::pair<Frame, Frame> examples[] = {
        {Frame(32, 0x00), {0xaa, 0x36, 0x91, 0x8a}},
        {Frame(32, 0xff), {0x43, 0xab, 0xa8, 0x62}},
        {rising, {0x4e, 0x79, 0xdd, 0x46}},
        {Frame(rising.rbegin(), rising.rend()), {0x5c, 0xdb, 0x3f, 0x11}}};
    for (auto [bytes, published] : examples) {
        bytes.insert(bytes.end(), published.begin(), published.end());
        const CrcResult made = crc_result({.stop = 32, .kind = CrcKind::Crc32c}, bytes);
        EXPECT_EQ(made.crc, (BitField<ByteOrder::Little, u32, 0>::get(published.data())));
        EXPECT_EQ(made.good, 0);
        EXPECT_EQ(crc_result({.stop = 36, .kind = CrcKind::Crc32c}, bytes).good, 1);
    }
}

TEST(Frame, EveryTruncationIsMalformed) {
    const Frame plain = build({.opcode = Opcode::WriteOnly, .payload_bytes = 7});
    Frame tagged = plain;
    tagged.insert(tagged.begin() + 12, {0x81, 0x00, 0x60, 0x64});
    for (const Frame& frame : {plain, tagged}) {
        ASSERT_EQ(parse_frame(frame).verdict, FrameVerdict::Roce);
        for (auto end = frame.begin(); end != frame.end(); ++end) {
            ASSERT_EQ(parse_frame(Frame(frame.begin(), end)).verdict, FrameVerdict::Malformed);
        }
    }
}

TEST(Frame, RandomDamageNeverPutsThePayloadOutsideTheFrame) {
    Random random(1, Random::Stream::Test);
    u32 accepted = 0;
    for (u32 round = 0; round < 50'000; ++round) {
        Frame frame = build({.opcode = static_cast<Opcode>(random.below(32)),
                             .payload_bytes = static_cast<u32>(random.below(24))});
        frame.resize(kUdp + random.below(frame.size()));
        Ipv4Header::total_bytes.set(&frame[kIp], frame.size() - kIp);
        if (frame.size() >= kBth) {
            UdpHeader::total_bytes.set(&frame[kUdp], frame.size() - kUdp);
        }
        for (u64 damage = random.below(4); damage > 0; --damage) {
            frame[random.below(frame.size())] = static_cast<u8>(random.next());
        }
        mend_ip_checksum(frame);
        const u32 total_bytes = Ipv4Header::total_bytes.get(&frame[kIp]);
        if (type_before(&frame[kIp]) == EtherType::Ipv4 && total_bytes >= 44 &&
            kIp + total_bytes <= frame.size()) {
            write_icrc(frame);
        }
        if (const ParsedFrame parsed = parse_frame(Frame(frame)); parsed.verdict == FrameVerdict::Roce) {
            ++accepted;
            ASSERT_LE(u64{parsed.payload_offset} + parsed.headers.payload_bytes + kIcrcBytes, frame.size());
        }
    }
    EXPECT_GT(accepted, 1000);
}

TEST(Frame, PriorityFlowControlIsNoPause) {
    Frame frame(kPauseFrameBytes);
    write_pause(frame, kSource.mac, 0x1234);
    EXPECT_EQ(pause_quanta(frame), 0x1234);
    EXPECT_EQ(pause_quanta(std::span(frame).first(17)), std::nullopt);
    PauseHeader::opcode.set(&frame[EthernetHeader::kBytes], 0x0101);
    EXPECT_EQ(pause_quanta(frame), std::nullopt);
    EXPECT_EQ(parse_frame(frame).verdict, FrameVerdict::Other);
    EXPECT_EQ(pause_quanta(build({.opcode = Opcode::SendOnly})), std::nullopt);
}

TEST(Frame, PathMtuLeavesNinetySixBytesForHeaders) {
    for (const auto& [ethernet, path] : {std::pair{0U, 0U},
                                         {351, 0},
                                         {352, 256},
                                         {576, 256},
                                         {1119, 512},
                                         {1500, 1024},
                                         {4191, 2048},
                                         {4192, 4096},
                                         {9000, 4096}}) {
        EXPECT_EQ(path_mtu_for(ethernet), path) << ethernet;
    }
}

}  // namespace
}  // namespace stormsim
