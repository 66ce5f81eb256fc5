#include "testbenches/trace/fields.h"

#include <algorithm>
#include <cstring>

#include "models/hsi/everest/bar.h"
#include "models/hsi/qed/bar.h"
#include "models/hsi/qed/ramrods.h"
#include "models/wire/pfc.h"
#include "tlm/pcie/dma_request.h"

namespace stormsim {
namespace {

std::optional<QpNumber> qp_named_by(const Record& record, qed::Command command) {
    using qed::Ramrod;
    const bool is_ramrod = record.channel == Channel::DmaRead && record.purpose == Purpose::Ring &&
                           !record.qp && record.personality == Personality::Qed &&
                           record.data.size() == Ramrod::kBytes;
    return is_ramrod && Ramrod::command.get(record.data.data()) == raw(command)
               ? std::optional(qp_number(Ramrod::object.get(record.data.data())))
               : std::nullopt;
}

void label_with(const ObjectId& object, Record& record) {
    if (is_qp(object.type)) {
        record.qp = qp_number(object.index);
    } else if (object.type == ObjectType::Cq) {
        record.cq = CqNumber{object.index};
    }
}

}  // namespace

std::optional<Doorbell> doorbell_of(const Record& record) {
    if (record.channel != Channel::Mmio || record.is_read) {
        return std::nullopt;
    }
    u64 value = 0;
    std::memcpy(&value, record.data.data(), lesser(record.data.size(), sizeof value));
    const auto bytes = static_cast<u32>(record.data.size());
    return qed::bar::is_direct_piece(record.address, bytes) ? qed::decode_direct_header(record.address, value)
                                                            : decode_bar_write(record.address, value, bytes);
}

bool is_attention(const Record& record) {
    return record.channel == Channel::Interrupt && !record.data.empty() && record.data[0] == kAttentionData;
}

std::optional<QpNumber> qp_stopped_by(const Record& record) {
    const std::optional<QpNumber> destroyed = qp_named_by(record, qed::Command::DestroyQp);
    const std::optional<QpNumber> modified = qp_named_by(record, qed::Command::ModifyQp);
    return modified && qed::Ramrod::data.get(record.data.data()) == 0 ? modified : destroyed;
}

std::optional<QpNumber> qp_created_by(const Record& record) {
    return qp_named_by(record, qed::Command::CreateQp);
}

std::optional<u16> longest_pause(std::span<const u8> frame) {
    const std::optional<PauseRequest> request = pause_request(frame);
    return request ? std::optional(std::ranges::max(request->quanta)) : std::nullopt;
}

void set_count(Record& doorbell, u32 count) {
    if (doorbell.address == qed::bar::kCqDoorbell) {
        qed::CqDoorbell::consumer.set(doorbell.data.data(), count);
    } else if (doorbell.address >= everest::bar::kCqDoorbells) {
        everest::CqDoorbell::consumer.set(doorbell.data.data(), count);
    } else {
        std::memcpy(doorbell.data.data(), &count, sizeof count);
    }
}

void label_input(Record& record) {
    record.cq.reset();
    if (segment_of(record)) {
        return;
    }
    record.qp.reset();
    if (record.channel == Channel::FrameIn) {
        if (const ParsedFrame parsed = view_frame(record.data).parsed; parsed.verdict == FrameVerdict::Roce) {
            record.qp = parsed.qp;
        }
    } else if (const auto doorbell = doorbell_of(record)) {
        label_with(doorbell->object, record);
    }
}

void label_activation(Record& record) { label_with(record.message().header.object, record); }

FrameView view_frame(std::span<const u8> frame) {
    FrameView view{parse_frame(frame)};
    view.icrc_ok = view.parsed.verdict == FrameVerdict::Roce;
    if (view.parsed.payload_offset != 0) {
        view.parsed.verdict = FrameVerdict::Roce;
    }
    return view;
}

std::optional<ParsedSegment> segment_of(const Record& record) {
    if (!is_frame(record.channel)) {
        return std::nullopt;
    }
    const ParsedSegment segment = parse_segment(record.data);
    return segment.verdict <= SegmentVerdict::BadChecksum ? std::optional(segment) : std::nullopt;
}

std::span<const u8> payload_of(const Record& record) {
    if (const auto segment = segment_of(record)) {
        return std::span(record.data).subspan(segment->payload_offset, segment->payload_bytes);
    }
    const ParsedFrame parsed = view_frame(record.data).parsed;
    return std::span(record.data).subspan(parsed.payload_offset, parsed.headers.payload_bytes);
}

}  // namespace stormsim
