#include "models/wire/mpa.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "models/wire/checksums.h"
#include "models/wire/tcp_headers.h"

namespace stormsim {
namespace {

u32 length_field_at(MpaFraming framing) { return framing.markers && framing.phase == 0 ? kMarkerBytes : 0; }

/// A marker counts from the length field, unless it comes before that.
u32 pointer_at(u32 offset, MpaFraming framing) { return offset == 0 ? 0 : offset - length_field_at(framing); }

/// Spreads the FPDU's first `plain_bytes` out, from the back.
void insert_markers(std::span<u8> fpdu, u32 plain_bytes, MpaFraming framing) {
    const u32 first = framing.before_marker();
    for (u32 index = (static_cast<u32>(fpdu.size()) - plain_bytes) / kMarkerBytes; index-- > 0;) {
        const u32 from = first + index * kBytesBetweenMarkers;
        const u32 marker = first + index * kMarkerInterval;
        std::memmove(&fpdu[marker + kMarkerBytes], &fpdu[from],
                     std::min(kBytesBetweenMarkers, plain_bytes - from));
        MpaMarker::reserved.set(&fpdu[marker], 0);
        MpaMarker::pointer.set(&fpdu[marker], pointer_at(marker, framing));
    }
}

}  // namespace

void frame_fpdu(std::span<u8> fpdu, const DdpHeader& header, MpaFraming framing) {
    u8* const start = fpdu.data();
    FpduHeader::ulpdu_bytes.set(start, header.ulpdu_bytes);
    FpduHeader::ddp_control.set(start, header.ddp_control);
    FpduHeader::rdmap_control.set(start, header.rdmap_control);
    FpduHeader::key.set(start, raw(header.key));
    if (header.tagged()) {
        FpduHeader::tagged_offset.set(start, raw(header.tagged_offset));
    } else {
        FpduHeader::queue.set(start, raw(header.queue));
        FpduHeader::msn.set(start, header.msn);
        FpduHeader::message_offset.set(start, header.message_offset);
    }
    const u32 plain_bytes = fpdu_bytes(header.ulpdu_bytes);
    std::fill(start + kMpaLengthBytes + header.ulpdu_bytes, start + plain_bytes, 0);
    insert_markers(fpdu, plain_bytes, framing);
}

void append_fpdu(std::vector<u8>& stream, DdpHeader header, std::span<const u8> payload, MpaFraming framing) {
    header.ulpdu_bytes = static_cast<u16>(header.bytes() + payload.size());
    const u32 bytes = framing.with_markers(fpdu_bytes(header.ulpdu_bytes));
    stream.resize(stream.size() + bytes);
    const std::span<u8> fpdu = std::span(stream).last(bytes);
    std::ranges::copy(payload, fpdu.begin() + payload_offset(header));
    frame_fpdu(fpdu, header, framing);
    if (framing.crc) {
        const u32 crc = crc32c(fpdu.first(bytes - kMpaCrcBytes));
        std::memcpy(fpdu.last(kMpaCrcBytes).data(), &crc, kMpaCrcBytes);
    }
}

std::optional<u32> measure_fpdu(std::span<const u8> stream, MpaFraming framing) {
    if (stream.size() < length_field_at(framing) + kMpaLengthBytes) {
        return std::nullopt;
    }
    return framing.with_markers(fpdu_bytes(FpduHeader::ulpdu_bytes.get(&stream[length_field_at(framing)])));
}

bool has_right_crc(std::span<const u8> fpdu) {
    u32 crc = 0;
    std::memcpy(&crc, fpdu.last(kMpaCrcBytes).data(), kMpaCrcBytes);
    return crc == crc32c(fpdu.first(fpdu.size() - kMpaCrcBytes));
}

bool strip_markers(std::span<const u8> fpdu, MpaFraming framing, std::vector<u8>& plain) {
    // The pointer has 16 bits, of which a receiver ignores the low two.
    constexpr u32 kPointerMask = 0xfffc;
    const auto size = static_cast<u32>(fpdu.size());
    u32 offset = framing.markers ? std::min(framing.before_marker(), size) : size;
    plain.assign(fpdu.begin(), fpdu.begin() + offset);
    bool right = true;
    for (; offset < size; offset += kMarkerInterval) {
        right = right &&
                ((MpaMarker::pointer.get(&fpdu[offset]) ^ pointer_at(offset, framing)) & kPointerMask) == 0;
        plain.insert(plain.end(), fpdu.begin() + offset + kMarkerBytes,
                     fpdu.begin() + std::min(offset + kMarkerInterval, size));
    }
    return right;
}

DdpHeader read_ddp_header(std::span<const u8> plain) {
    std::array<u8, kMpaLengthBytes + kUntaggedHeaderBytes> bytes{};
    const u16 ulpdu_bytes = FpduHeader::ulpdu_bytes.get(plain.data());
    std::memcpy(bytes.data(), plain.data(),
                std::min<std::size_t>(bytes.size(), kMpaLengthBytes + ulpdu_bytes));
    DdpHeader header{.key = Key{FpduHeader::key.get(bytes.data())},
                     .ulpdu_bytes = ulpdu_bytes,
                     .ddp_control = FpduHeader::ddp_control.get(bytes.data()),
                     .rdmap_control = FpduHeader::rdmap_control.get(bytes.data())};
    if (header.tagged()) {
        header.tagged_offset = VirtualAddress{FpduHeader::tagged_offset.get(bytes.data())};
    } else {
        header.queue = DdpQueue{FpduHeader::queue.get(bytes.data())};
        header.msn = FpduHeader::msn.get(bytes.data());
        header.message_offset = FpduHeader::message_offset.get(bytes.data());
    }
    return header;
}

}  // namespace stormsim
