#include "testbenches/capture/messages.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/wire/mpa.h"
#include "testbenches/capture/big_endian.h"

namespace stormsim::capture {
namespace {

bool is_open(const std::vector<Message>& messages) { return !messages.empty() && !messages.back().complete; }

bool continues(const Message& message, const DdpHeader& next) {
    const DdpHeader& first = message.header;
    const u64 so_far = message.payload.size();
    if (next.opcode() != first.opcode() || next.rdmap_version() != first.rdmap_version() ||
        next.ddp_version() != first.ddp_version()) {
        return false;
    }
    return next.tagged() ? next.key == first.key && next.tagged_offset == first.tagged_offset + so_far
                         : next.queue == first.queue && next.msn == first.msn &&
                               next.message_offset == first.message_offset + so_far &&
                               (!invalidates(first.opcode()) || next.key == first.key);
}

}  // namespace

ReadRequest Message::read_request() const {
    return {Key{big_endian<u32>(payload, 0)}, big_endian<u64>(payload, 4), big_endian<u32>(payload, 12),
            Key{big_endian<u32>(payload, 16)}, big_endian<u64>(payload, 20)};
}

void Messages::read(std::span<const u8> stream) {
    std::vector<u8> plain;
    while (!fault && end_ < std::ssize(stream)) {
        const MpaFraming framing = framing_at(end_);
        const std::optional<u32> bytes = measure_fpdu(stream.subspan(end_), framing);
        if (!bytes || end_ + *bytes > std::ssize(stream)) {
            return;
        }
        const std::span<const u8> fpdu = stream.subspan(end_, *bytes);
        const Offset end = end_ + *bytes;
        const bool has_right_markers = strip_markers(fpdu, framing, plain);
        const DdpHeader header = read_ddp_header(plain);
        if (framing.crc && !has_right_crc(fpdu)) {
            fault = {end_, end, "has a wrong CRC32c", true};
        } else if (!has_right_markers) {
            fault = {end_, end,
                     "has a bad marker: one is due every 512 bytes, and must point at the FPDU's start"};
        } else if (std::string objection = objection_to(header); !objection.empty()) {
            fault = {end_, end, std::move(objection)};
        } else {
            add(header, std::span(plain).subspan(payload_offset(header), header.payload_bytes()), end);
        }
    }
}

std::string Messages::objection_to(const DdpHeader& header) const {
    const RdmapOpcode opcode = header.opcode();
    if (terminate) {
        return "comes after its sender's Terminate";
    }
    if (header.ulpdu_bytes < header.bytes()) {
        return "is shorter than its DDP header";
    }
    if (opcode > RdmapOpcode::Terminate) {
        return fmt::format("has opcode {}, which RFC 5040 does not define", raw(opcode));
    }
    if (header.tagged() != is_tagged(opcode)) {
        return fmt::format("is a {} with the wrong tagged flag", opcode_name(opcode));
    }
    if (opcode == RdmapOpcode::Terminate || opcode == RdmapOpcode::ReadRequest) {
        const bool fits = opcode == RdmapOpcode::Terminate ? header.payload_bytes() >= 4
                                                           : header.payload_bytes() == kReadRequestBytes;
        if (!fits || !header.last()) {
            return fmt::format("is a {} of the wrong length", opcode_name(opcode));
        }
    }
    const std::vector<Message>& list = opcode == RdmapOpcode::ReadResponse ? responses : requests;
    if (opcode != RdmapOpcode::Terminate && is_open(list) && !continues(list.back(), header)) {
        return fmt::format(
            "does not continue the unfinished {} before it: its opcode, STag, MSN or offset differs",
            opcode_name(list.back().opcode()));
    }
    return "";
}

void Messages::add(const DdpHeader& header, std::span<const u8> payload, Offset end) {
    std::vector<Message>& list = header.opcode() == RdmapOpcode::ReadResponse ? responses : requests;
    if (header.opcode() == RdmapOpcode::ReadRequest) {
        reads.push_back(static_cast<u32>(requests.size()));
    }
    Message& message = header.opcode() == RdmapOpcode::Terminate ? terminate.emplace(Message{header, end_})
                       : is_open(list)                           ? list.back()
                                                                 : list.emplace_back(Message{header, end_});
    fpdus.push_back({.header = header,
                     .start = end_,
                     .end = end,
                     .message = static_cast<u32>(list.size() - 1),
                     .payload_at = static_cast<u32>(message.payload.size()),
                     .progress = progress() + payload.size() + (header.last() ? 1 : 0)});
    message.payload.insert(message.payload.end(), payload.begin(), payload.end());
    message.complete = header.last();
    end_ = end;
}

const Message& Messages::message_of(const Fpdu& fpdu) const {
    const RdmapOpcode opcode = fpdu.header.opcode();
    return opcode == RdmapOpcode::Terminate      ? terminate.value()
           : opcode == RdmapOpcode::ReadResponse ? responses[fpdu.message]
                                                 : requests[fpdu.message];
}

std::span<const u8> Messages::payload_of(const Fpdu& fpdu) const {
    return std::span(message_of(fpdu).payload).subspan(fpdu.payload_at, fpdu.header.payload_bytes());
}

u64 Messages::progress_at(Offset offset) const {
    const auto partial = std::ranges::upper_bound(fpdus, offset, {}, &Fpdu::end);
    const u64 whole = partial == fpdus.begin() ? 0 : std::prev(partial)->progress;
    return partial == fpdus.end()
               ? whole
               : whole + std::clamp<i64>(offset - partial->start - payload_offset(partial->header), 0,
                                         partial->header.payload_bytes());
}

Offset Messages::offset_of(u64 progress) const {
    const auto beyond = std::ranges::upper_bound(fpdus, progress, {}, &Fpdu::progress);
    return beyond == fpdus.end() ? end_ : beyond->start;
}

bool looks_like_fpdu(std::span<const u8> bytes) {
    if (bytes.size() < fpdu_bytes(kTaggedHeaderBytes)) {
        return false;
    }
    const DdpHeader header = read_ddp_header(bytes);
    const DdpHeader usual = ddp_header(header.opcode(), RdmaVersion::Ietf);
    return header.opcode() <= RdmapOpcode::Terminate && header.rdmap_control == usual.rdmap_control &&
           (header.ddp_control & ~DdpHeader::kLast) == usual.ddp_control &&
           (header.tagged() ? fpdu_bytes(header.ulpdu_bytes) == bytes.size() : header.queue == usual.queue);
}

const char* opcode_name(RdmapOpcode opcode) {
    constexpr const char* kNames[] = {"Write",
                                      "Read Request",
                                      "Read Response",
                                      "Send",
                                      "Send with Invalidate",
                                      "Send with Solicited Event",
                                      "Send with Solicited Event and Invalidate",
                                      "Terminate"};
    return kNames[raw(opcode)];
}

}  // namespace stormsim::capture
