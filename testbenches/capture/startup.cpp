#include "testbenches/capture/startup.h"

#include <algorithm>

#include "testbenches/capture/big_endian.h"

namespace stormsim::capture {

bool has_startup_key(std::span<const u8> bytes) {
    const auto start = bytes.first(std::min<std::size_t>(bytes.size(), kStartupKeyBytes));
    return std::ranges::equal(start, std::string_view("MPA ID Req Frame")) ||
           std::ranges::equal(start, std::string_view("MPA ID Rep Frame"));
}

std::optional<Startup> read_startup(std::span<const u8> stream) {
    if (stream.size() < kStartupHeaderBytes ||
        stream.size() < kStartupHeaderBytes + big_endian<u16>(stream, 18)) {
        return std::nullopt;
    }
    std::span<const u8> data = stream.subspan(kStartupHeaderBytes, big_endian<u16>(stream, 18));
    const u8 flags = stream[16];
    Startup startup{.key = {stream.begin(), stream.begin() + kStartupKeyBytes},
                    .markers = (flags & 0x80U) != 0,
                    .crc = (flags & 0x40U) != 0,
                    .rejects = (flags & 0x20U) != 0,
                    .enhanced = (flags & 0x10U) != 0 && stream[17] >= 2 && data.size() >= 4,
                    .revision = stream[17],
                    .bytes = static_cast<u32>(kStartupHeaderBytes + data.size())};
    if (startup.enhanced) {
        const u32 words = big_endian<u32>(data, 0);
        startup.inbound_reads = (words >> 16U) & kReadLimitBits;
        startup.outbound_reads = words & kReadLimitBits;
        constexpr u32 kPeerToPeer = 1U << 31U;
        for (const auto& [bit, rtr] : {std::pair(15U, Rtr::Write), {14U, Rtr::Read}, {30U, Rtr::Send}}) {
            if ((words & kPeerToPeer) != 0 && ((words >> bit) & 1U) != 0) {
                startup.rtrs.push_back(rtr);
            }
        }
        data = data.subspan(4);
    }
    startup.private_data.assign(data.begin(), data.end());
    return startup;
}

}  // namespace stormsim::capture
