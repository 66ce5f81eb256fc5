// The parser's side of TCP and of the raw queue.

#include <cstring>

#include "models/wire/headers.h"
#include "models/wire/mpa.h"
#include "tlm/receive/parser.h"
#include "tlm/stream/fpdu_view.h"

namespace stormsim {
namespace {

Alignment alignment_of(std::span<const u8> payload, MpaFraming framing) {
    u32 fpdus = 0;
    for (; !payload.empty(); ++fpdus) {
        const std::optional<u32> bytes =
            framing.phase % 4 == 0 ? measure_fpdu(payload, framing) : std::nullopt;
        if (!bytes || *bytes > payload.size()) {
            return Alignment::Partial;
        }
        payload = payload.subspan(*bytes);
        framing = framing.after(*bytes);
    }
    return fpdus == 0 ? Alignment::Partial : (fpdus == 1 ? Alignment::OneFpdu : Alignment::WholeFpdus);
}

bool is_group_address(MacAddress address) { return ((raw(address) >> 40U) & 1U) != 0; }

}  // namespace

void Parser::search(Arrival& arrival) const {
    Frame& frame = *arrival.check.frame;
    const ParsedSegment& segment = arrival.segment.emplace(parse_segment(frame.bytes));
    if (segment.verdict != SegmentVerdict::Tcp || segment.local_mac != mac->address().mac) {
        return;
    }
    frame.segment = std::span(frame.bytes).subspan(segment.payload_offset, segment.payload_bytes);
    const Searcher::Connection* const connection = searcher_.find(segment.path);
    if (connection == nullptr) {
        return;
    }
    arrival.qp = connection->qp;
    if (const std::optional<StartFraming>& start = connection->framing) {
        arrival.framing = start->framing.after(distance(start->origin, segment.tcp.sequence));
        arrival.alignment = alignment_of(frame.segment, arrival.framing);
    }
    const bool has_one = arrival.alignment == Alignment::OneFpdu;
    arrival.check.fpdu =
        request_to_check(segment.payload_offset, has_one ? segment.payload_bytes : 0, arrival.framing);
}

void Parser::configure(const Message& message) {
    const std::pair qp(message.header.object.function, message.header.object.index);
    const bool steers = is<HoldSegments>(message);
    if (!steers && !is<SetWireTraits>(message)) {
        searcher_.configure(message);
    }
    if (steers && message.body<HoldSegments>().hold) {
        held_[qp].released = false;
    } else if ((steers || is<RemoveConnection>(message)) && held_.contains(qp)) {
        held_[qp].released = has_released_ = true;
        deliver_ready();
    }
}

bool Parser::hold(const Arrival& arrival) {
    const auto held = arrival.qp ? held_.find({arrival.qp->function, arrival.qp->index}) : held_.end();
    if (held == held_.end()) {
        return false;
    }
    held->second.segments.push_back(arrival);
    return true;
}

/// They are older than anything else that waits.
void Parser::requeue_released() {
    has_released_ = false;
    std::erase_if(held_, [this](const auto& entry) {
        const Held& held = entry.second;
        if (held.released) {
            checked_.insert(checked_.begin(), held.segments.begin(), held.segments.end());
            verdicts_ += held.segments.size();
        }
        return held.released;
    });
}

void Parser::deliver_segment(const Arrival& arrival, const ParsedSegment& segment, const ObjectId& qp) {
    ++counts_.packets;
    Frame& frame = *arrival.check.frame;
    SegmentArrived message{.tcp = segment.tcp,
                           .frame = frame.handle,
                           .now = microseconds_now(),
                           .payload_bytes = static_cast<u16>(segment.payload_bytes),
                           .alignment = arrival.alignment,
                           .options = segment.options};
    if (PathProbe* probe = port_.probes().path) {
        probe->segment_parsed(Bytes(frame.bytes.size()), frame.arrived);
    }
    u32 view_bytes = 0;
    if (arrival.alignment == Alignment::OneFpdu) {
        const ShownFpdu shown = show_fpdu(frame, arrival.framing, arrival.check.good, message.fpdu);
        message.verdict = shown.verdict;
        view_bytes = shown.view_bytes;
        counts_.crc_errors += shown.verdict == FpduVerdict::BadCrc ? 1 : 0;
    } else if (segment.payload_bytes == 0) {
        frames->release(std::exchange(message.frame, FrameHandle::None));
    }
    port_.post(qp, message, segment.traffic_class, nullptr, size_with(&SegmentArrived::fpdu, view_bytes));
}

bool Parser::is_for_raw_queue(const Arrival& arrival) const {
    const std::vector<u8>& bytes = arrival.check.frame->bytes;
    if (!arrival.segment || arrival.qp || !searcher_.has_raw_queue() ||
        bytes.size() < EthernetHeader::kBytes || arrival.check.parsed.verdict != FrameVerdict::Other) {
        return false;
    }
    const auto destination = MacAddress{EthernetHeader::destination.get(bytes.data())};
    const bool is_ours = destination == mac->address().mac;
    return arrival.segment->verdict == SegmentVerdict::Other
               ? is_ours || is_group_address(destination)
               : is_ours && arrival.segment->verdict == SegmentVerdict::Tcp;
}

void Parser::deliver_raw(Frame& frame, const ParsedSegment& segment) {
    ++counts_.raw_frames;
    frame.payload = frame.bytes;
    RawFrame message{
        .frame = frame.handle, .bytes = static_cast<u32>(frame.bytes.size()), .now = microseconds_now()};
    if (segment.verdict == SegmentVerdict::Tcp) {
        message.is_tcp = true;
        message.payload_bytes = static_cast<u16>(segment.payload_bytes);
        message.path = segment.path;
        message.options = segment.options;
        message.tcp = segment.tcp;
        std::memcpy(message.words, frame.segment.data(),
                    std::min(sizeof message.words, frame.segment.size()));
    }
    port_.post({.type = ObjectType::Function}, message, segment.traffic_class);
}

}  // namespace stormsim
