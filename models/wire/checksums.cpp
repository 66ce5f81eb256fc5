#include "models/wire/checksums.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "models/wire/headers.h"

namespace stormsim {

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
    // Whatever a router may change counts as all ones, as does InfiniBand's absent local route header.
    constexpr u32 kRouteHeaderBytes = 8;
    constexpr u32 kHeaderBytes = Ipv4Header::kBytes + UdpHeader::kBytes + Bth::kBytes;
    constexpr u64 kOnes = ~u64{0};

    std::array<u8, kRouteHeaderBytes + kHeaderBytes> masked{};
    u8* const ip = &masked[kRouteHeaderBytes];
    u8* const udp = ip + Ipv4Header::kBytes;
    std::memset(masked.data(), 0xff, kRouteHeaderBytes);
    std::memcpy(ip, packet.data(), kHeaderBytes);
    Ipv4Header::traffic_class.set(ip, kOnes);
    Ipv4Header::time_to_live.set(ip, kOnes);
    Ipv4Header::checksum.set(ip, kOnes);
    UdpHeader::checksum.set(udp, kOnes);
    Bth::congestion.set(udp + UdpHeader::kBytes, kOnes);

    const auto rest = packet.subspan(kHeaderBytes);
    return crc32_gzip_refl(crc32_gzip_refl(0, masked.data(), masked.size()), rest.data(), rest.size());
}

u32 crc32c(std::span<const u8> bytes) {
    // ISA-L only reads the buffer, and inverts nothing here.
    return ~crc32_iscsi(const_cast<u8*>(bytes.data()), static_cast<int>(bytes.size()), ~0U);
}

}  // namespace stormsim
