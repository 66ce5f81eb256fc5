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

}  // namespace

const Searcher::Connection* Parser::find_connection(Arrival& arrival, const ParsedSegment& segment) {
    const Searcher::Connection* found = nullptr;
    for (auto [each, end] = searcher_.candidates(segment.path); each != end; ++each) {
        const Searcher::Connection& connection = each->second;
        const WireTraits& traits = traits_.of(connection.qp).traits;
        const bool shares_port = traits.local_mac == MacAddress{} && segment.local_mac == mac->address().mac;
        const bool owns_address = connection.qp.function == arrival.owner;
        if (!owns_address && !shares_port) {
            continue;
        }
        const bool on_its_vlan = connection.vlan == Searcher::vlan_of(segment.path);
        if (on_its_vlan && owns_address) {
            return &connection;
        }
        if (on_its_vlan || traits.ignores_vlan) {
            found = &connection;
        } else {
            arrival.wrong_vlan = traits.statistics_set;
        }
    }
    return found;
}

void Parser::search(Arrival& arrival) {
    Frame& frame = *arrival.check.frame;
    const ParsedSegment& segment = arrival.segment.emplace(parse_segment(frame.bytes));
    if (frame.bytes.size() >= EthernetHeader::kBytes) {
        const MacAddress destination{EthernetHeader::destination.get(frame.bytes.data())};
        arrival.owner = addresses_.owner_of(destination, mac->address().mac);
    }
    if (segment.verdict != SegmentVerdict::Tcp || !arrival.owner) {
        return;
    }
    frame.segment = std::span(frame.bytes).subspan(segment.payload_offset, segment.payload_bytes);
    const Searcher::Connection* const connection = find_connection(arrival, segment);
    if (connection == nullptr) {
        return;
    }
    arrival.qp = connection->qp;
    if (const std::optional<ObjectId>& sender = frame.looped_by) {
        const SetWireTraits& traits = traits_.of(connection->qp);
        arrival.is_repaired = traits.host_repairs && sender->function == connection->qp.function &&
                              sender->index == traits.exception_qp;
    }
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
    if (is<SetWireTraits>(message)) {
        traits_.set(message.header.object, message.body<SetWireTraits>());
    } else if (is<SetLocalAddress>(message)) {
        addresses_.set(qp.first, message.body<SetLocalAddress>());
    } else if (is<SetManagementQp>(message)) {
        set_management_qp(qp.second, message.body<SetManagementQp>().enabled);
    } else if (is<EnableSteering>(message)) {
        traits_.start_using();
        steering_.insert(qp.first);
    } else if (is<EnableRawQueue>(message)) {
        has_raw_queue_ = message.body<EnableRawQueue>().enabled;
    } else if (!steers) {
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
            for (auto segment = held.segments.rbegin(); segment != held.segments.rend(); ++segment) {
                checked_.push_front(&(arrivals_.take() = *segment));
            }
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
    if (traits_.of(qp).host_repairs) {
        message.options.looped_back = arrival.is_repaired;
        message.options.headers_and_tag =
            static_cast<u8>(segment.payload_offset + (segment.path.tagged ? 1 : 0));
    }
    if (PathProbe* probe = port_.probes().path; probe != nullptr && frame.lender == nullptr) {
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
    if (!arrival.segment || arrival.qp || !has_raw_queue_ || bytes.size() < EthernetHeader::kBytes ||
        arrival.check.parsed.verdict != FrameVerdict::Other) {
        return false;
    }
    const auto destination = MacAddress{EthernetHeader::destination.get(bytes.data())};
    const bool is_ours = arrival.owner == FunctionId{};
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
