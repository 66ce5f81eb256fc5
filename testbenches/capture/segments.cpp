#include "testbenches/capture/segments.h"

#include <fmt/core.h>

#include <algorithm>

namespace stormsim::capture {
namespace {

void judge_checksums(Connection& connection, Findings& findings) {
    const auto judge = [&](RecordedSegment& segment) {
        if (segment.checksums == Checksums::ZeroTcp) {
            const bool syn_has_one = connection.syns[segment.from].checksums == Checksums::Right;
            segment.checksums = syn_has_one ? Checksums::WrongTcp : Checksums::Unfilled;
        }
        if (segment.checksums == Checksums::Unfilled) {
            findings.warn(
                segment.frame,
                "checksum offload left the checksum unfilled in the capture, so it cannot be checked; "
                "the model got a right one");
        } else if (segment.is_damaged()) {
            findings.fail(Findings::Kind::Checksum, segment.frame,
                          fmt::format("the {} checksum is wrong",
                                      segment.checksums == Checksums::WrongIp ? "IPv4 header" : "TCP"));
        }
    };
    std::ranges::for_each(connection.syns, judge);
    std::ranges::for_each(connection.segments, judge);
}

void place_segments(Connection& connection) {
    std::array<Offset, 2> latest{};
    const auto place = [&](u32 end, TcpSequence sequence) {
        return unwrap(sequence, connection.syns[end].tcp.sequence + 1 + static_cast<u32>(latest[end]),
                      latest[end]);
    };
    for (RecordedSegment& segment : connection.segments) {
        segment.offset = place(segment.from, segment.tcp.sequence);
        segment.acknowledged =
            segment.has(TcpFlags::Ack) ? place(other(segment.from), segment.tcp.acknowledgement) : 0;
        if (segment.has(TcpFlags::Rst)) {
            segment.payload.clear();
        }
        if (!segment.is_damaged()) {
            latest[segment.from] = segment.offset;
        }
    }
}

/// A reset ends the connection unless its sender goes on sending.
void end_at_reset(std::vector<RecordedSegment>& segments) {
    std::array<bool, 2> goes_on{};
    auto end = segments.end();
    for (auto each = segments.rbegin(); each != segments.rend(); ++each) {
        goes_on[each->from] |= !each->payload.empty();
        if (each->has(TcpFlags::Rst) && !each->is_damaged() && !goes_on[each->from]) {
            end = each.base();
        } else if (each->has(TcpFlags::Rst)) {
            each->tcp.flags = TcpFlags::None;
        }
    }
    segments.erase(end, segments.end());
}

}  // namespace

void prepare_segments(Connection& connection, Findings& findings) {
    judge_checksums(connection, findings);
    place_segments(connection);
    end_at_reset(connection.segments);
}

}  // namespace stormsim::capture
