#include "models/wire/checksums.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "models/wire/headers.h"

namespace stormsim {
namespace {

/// Whatever a router may change counts as all ones, as does InfiniBand's absent local route header.
template <class IpHeader>
u32 masked_crc(std::span<const u8> packet) {
    constexpr u32 kRouteHeaderBytes = 8;
    constexpr u32 kHeaderBytes = IpHeader::kBytes + UdpHeader::kBytes + Bth::kBytes;
    constexpr bool kIsIpv4 = IpHeader::kVersion == Ipv4Header::kVersion;
    constexpr u64 kOnes = ~u64{0};

    // The first byte alone says IPv6, and so does not promise headers that long.
    const std::size_t header_bytes =
        kIsIpv4 ? kHeaderBytes : lesser<std::size_t>(kHeaderBytes, packet.size());
    std::array<u8, kRouteHeaderBytes + kHeaderBytes> masked{};
    u8* const ip = &masked[kRouteHeaderBytes];
    u8* const udp = ip + IpHeader::kBytes;
    std::memset(masked.data(), 0xff, kRouteHeaderBytes);
    std::memcpy(ip, packet.data(), header_bytes);
    IpHeader::traffic_class.set(ip, kOnes);
    if constexpr (kIsIpv4) {
        IpHeader::time_to_live.set(ip, kOnes);
        IpHeader::checksum.set(ip, kOnes);
    } else {
        IpHeader::flow_label.set(ip, kOnes);
        IpHeader::hop_limit.set(ip, kOnes);
    }
    UdpHeader::checksum.set(udp, kOnes);
    Bth::congestion.set(udp + UdpHeader::kBytes, kOnes);

    const auto rest = packet.subspan(header_bytes);
    return crc32_gzip_refl(crc32_gzip_refl(0, masked.data(), kRouteHeaderBytes + header_bytes), rest.data(),
                           rest.size());
}

}  // namespace

#ifdef __x86_64__
[[gnu::target_clones("avx2", "default")]]
#endif
u16 internet_sum(std::span<const u8> bytes) {
    // The sum does not depend on the byte order, nor on how wide the words are that are added up.
    std::array<u64, 4> sums{};
    const auto add = [&](const u8* block) {
        for (std::size_t lane = 0; lane < sums.size(); ++lane) {
            u64 words = 0;
            std::memcpy(&words, block + lane * sizeof words, sizeof words);
            sums[lane] += (words >> 32U) + (words & 0xffffffffU);
        }
    };
    for (; bytes.size() >= sizeof sums; bytes = bytes.subspan(sizeof sums)) {
        add(bytes.data());
    }
    std::array<u8, sizeof sums> rest{};
    std::ranges::copy(bytes, rest.begin());
    add(rest.data());
    return __builtin_bswap16(fold_sum(sums[0] + sums[1] + sums[2] + sums[3]));
}

u16 ipv4_checksum(std::span<const u8> header) { return static_cast<u16>(~internet_sum(header)); }

u32 invariant_crc(std::span<const u8> packet) {
    return Ipv6Header::version.get(packet.data()) == Ipv6Header::kVersion ? masked_crc<Ipv6Header>(packet)
                                                                          : masked_crc<Ipv4Header>(packet);
}

u32 crc32c(std::span<const u8> bytes) {
    // ISA-L only reads the buffer, and inverts nothing here.
    return ~crc32_iscsi(const_cast<u8*>(bytes.data()), static_cast<int>(bytes.size()), ~0U);
}

}  // namespace stormsim
