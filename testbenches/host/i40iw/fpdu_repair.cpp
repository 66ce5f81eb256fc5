#include "testbenches/host/i40iw/fpdu_repair.h"

#include "models/wire/mpa.h"

namespace stormsim::i40iw {
namespace {

std::span<u8> bytes_of_number(TcpSequence& number) { return {reinterpret_cast<u8*>(&number), sizeof number}; }

u16 vlan_id_of(const TcpPath& path) { return path.tagged ? path.vlan & 0xfffU : 0; }

}  // namespace

FpduRepair::Tuple FpduRepair::tuple_of(const TcpPath& path) {
    return {path.local.high, path.local.low,  path.remote.high,
            path.remote.low, path.local_port, path.remote_port};
}

void FpduRepair::add(u32 qp_index, const OffloadSettings& settings, HostAddress partial_buffer) {
    if (by_qp_.contains(qp_index)) {
        return;
    }
    Stream stream{.vlan = vlan_id_of(settings.path),
                  .partial_buffer = partial_buffer,
                  .markers = settings.rdma.receive_markers,
                  .marker_offset = settings.receive_marker_offset,
                  .next = settings.variables.receive_next};
    memory_.store(partial_buffer, bytes_of_number(stream.next));
    by_qp_[qp_index] = streams_.emplace(tuple_of(settings.path), std::move(stream));
}

void FpduRepair::remove(u32 qp_index) {
    if (const auto found = by_qp_.find(qp_index); found != by_qp_.end()) {
        streams_.erase(found->second);
        by_qp_.erase(found);
    }
}

/// Frames are left in the ring while FPDUs wait to go back, so a slow loop holds the peer up.
void FpduRepair::serve() {
    do {
        ieq_.reap();
        while (ieq_.backlog() < ieq_.sizes().send_entries) {
            const std::optional<std::vector<u8>> frame = ieq_.receive();
            if (!frame) {
                break;
            }
            take(*frame);
        }
    } while (ieq_.flush());
}

/// As in the chip, the newest connection has the tuple. One on another VLAN may ignore VLANs.
FpduRepair::Stream* FpduRepair::find(const TcpPath& path) {
    Stream* found = nullptr;
    for (auto [each, end] = streams_.equal_range(tuple_of(path)); each != end; ++each) {
        if (found == nullptr || found->vlan != vlan_id_of(path) || each->second.vlan == vlan_id_of(path)) {
            found = &each->second;
        }
    }
    return found;
}

void FpduRepair::take(std::span<const u8> frame) {
    const ParsedSegment segment = parse_segment(frame);
    Stream* const stream = segment.verdict == SegmentVerdict::Tcp ? find(segment.path) : nullptr;
    if (stream != nullptr && !stream->broken) {
        follow_chip(*stream);
        insert(*stream, segment.tcp.sequence, frame.subspan(segment.payload_offset, segment.payload_bytes));
        loop_back(*stream, segment);
    }
}

/// We keep our own place in the partial buffer, so any other number there is the chip's. Linux compares it
/// with the one that it saw last, which would miss a gap exactly 4 GiB after another.
void FpduRepair::follow_chip(Stream& stream) {
    TcpSequence first{};
    memory_.load(stream.partial_buffer, bytes_of_number(first));
    if (first != stream.next) {
        stream.next = first;
        stream.bytes.clear();
        stream.ahead.clear();
    }
}

void FpduRepair::insert(Stream& stream, TcpSequence sequence, std::span<const u8> payload) {
    if (precedes(sequence, stream.next)) {
        payload = payload.subspan(lesser<std::size_t>(distance(sequence, stream.next), payload.size()));
        sequence = stream.next;
    }
    std::vector<u8>& kept = stream.ahead[stream.position + distance(stream.next, sequence)];
    if (payload.size() > kept.size()) {
        kept.assign(payload.begin(), payload.end());
    }
    while (!stream.ahead.empty()) {
        const auto& [start, bytes] = *stream.ahead.begin();
        const u64 end = stream.position + stream.bytes.size();
        if (start > end) {
            break;
        }
        const std::span<const u8> fresh = std::span(bytes).subspan(lesser<u64>(end - start, bytes.size()));
        stream.bytes.insert(stream.bytes.end(), fresh.begin(), fresh.end());
        stream.ahead.erase(stream.ahead.begin());
    }
}

/// Each FPDU gets a segment of its own, which spares it the stream engine. Of one that no buffer could hold
/// only the start goes back, and the chip ends the connection.
void FpduRepair::loop_back(Stream& stream, const ParsedSegment& model) {
    Segment segment{.path = model.path,
                    .local_mac = model.path.remote_mac,
                    .traffic_class = model.traffic_class,
                    .tcp = {.acknowledgement = model.tcp.acknowledgement, .flags = TcpFlags::Ack}};
    segment.path.remote_mac = model.local_mac;
    std::swap(segment.path.local, segment.path.remote);
    std::swap(segment.path.local_port, segment.path.remote_port);
    const u32 room = ieq_.sizes().buffer_bytes - header_bytes(segment);

    std::span<const u8> rest = stream.bytes;
    while (!stream.broken) {
        const auto phase = static_cast<u16>((raw(stream.next) - stream.marker_offset) % kMarkerInterval);
        const std::optional<u32> bytes = measure_fpdu(rest, {phase, stream.markers, false});
        if (!bytes || (*bytes > rest.size() && *bytes <= room)) {
            break;
        }
        stream.broken = *bytes > room;
        const std::span<const u8> fpdu = rest.first(stream.broken ? 1 : *bytes);
        segment.tcp.sequence = stream.next;
        ieq_.enqueue(segment_frame(segment, fpdu), true);
        stream.next = stream.next + static_cast<u32>(fpdu.size());
        stream.position += fpdu.size();
        rest = rest.subspan(fpdu.size());
    }
    if (rest.size() != stream.bytes.size()) {
        stream.bytes.erase(stream.bytes.begin(), stream.bytes.end() - std::ssize(rest));
        memory_.store(stream.partial_buffer, bytes_of_number(stream.next));
    }
}

}  // namespace stormsim::i40iw
