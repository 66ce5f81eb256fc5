#include "testbenches/capture/recording.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/wire/mpa.h"
#include "testbenches/capture/habits.h"
#include "testbenches/capture/segments.h"

namespace stormsim::capture {
namespace {

void reassemble(Recording& recording) {
    recording.ends = {};
    std::array<Offset, 2> acknowledged{};
    // The bytes of a damaged frame count only where no sound one has them.
    for (const bool damaged : {false, true}) {
        for (const RecordedSegment& segment : recording.connection.segments) {
            Transcript& sender = recording.ends[segment.from];
            // RFC 9293 lets a keep-alive carry any byte.
            const bool is_keep_alive = segment.payload.size() == 1 &&
                                       segment.end() <= acknowledged[segment.from] &&
                                       segment.end() <= sender.stream.size();
            if (segment.is_damaged() == damaged && !is_keep_alive) {
                sender.stream.add(segment.offset, segment.payload, segment.frame);
                sender.sent_fin |= !damaged && segment.has(TcpFlags::Fin);
                sender.sent_reset |= segment.has(TcpFlags::Rst);
                acknowledged[other(segment.from)] = segment.acknowledged;
            }
        }
    }
    for (Transcript& end : recording.ends) {
        end.startup = read_startup(end.stream.bytes());
    }
    for (const u32 end : kEnds) {
        if (Transcript& sender = recording.ends[end]; recording.is_established()) {
            sender.messages = {sender.startup->bytes, recording.framing(end)};
            sender.messages.read(sender.stream.bytes());
        }
    }
}

/// True if the connection had to be cut short.
bool cut_at_missing_bytes(Recording& recording, Findings& findings) {
    std::vector<RecordedSegment>& segments = recording.connection.segments;
    // A FIN takes a number too.
    const auto size = [&](u32 end) { return recording.ends[end].stream.size() + 1; };
    const auto proof = std::ranges::find_if(segments, [&](const RecordedSegment& each) {
        return !each.is_damaged() && each.acknowledged > size(other(each.from));
    });
    const auto sign = std::find_if(segments.begin(), proof, [&](const RecordedSegment& each) {
        return !each.is_damaged() && each.offset > size(each.from);
    });
    if (proof == segments.end()) {
        if (sign != proof) {
            findings.warn(sign->frame,
                          "the connection ends with a gap in its stream; nothing behind that is placed");
        }
        return false;
    }
    const std::string text = fmt::format(
        "bytes are missing from the capture: frame {} acknowledges {} bytes of the {}, and only the first {} "
        "are there",
        proof->frame, proof->acknowledged, end_name(other(proof->from)), size(other(proof->from)) - 1);
    if (std::ranges::any_of(segments, &RecordedSegment::is_damaged)) {
        findings.warn(0, text);
    } else {
        findings.lack(text);
    }
    segments.erase(sign, segments.end());
    return true;
}

/// Behind a wrong length everything has a wrong CRC, so only what still looks like an FPDU counts.
void report_later_crcs(const Transcript& sender, u32 end, Findings& findings) {
    std::vector<u8> plain;
    for (Offset at = sender.messages.fault.value().end; at < sender.stream.size();) {
        const MpaFraming framing = sender.messages.framing_at(at);
        const std::span<const u8> rest = sender.stream.bytes().subspan(at);
        const std::optional<u32> bytes = measure_fpdu(rest, framing);
        if (!bytes || *bytes > rest.size() || !strip_markers(rest.first(*bytes), framing, plain) ||
            !looks_like_fpdu(plain)) {
            return;
        }
        if (!has_right_crc(rest.first(*bytes))) {
            findings.fail(Findings::Kind::Crc, sender.stream.frame_at(at),
                          fmt::format("an FPDU of the {} has a wrong CRC32c", end_name(end)));
        }
        at += *bytes;
    }
}

bool spoils_crc(const Reassembly::Contradiction& copy, const Transcript& sender) {
    const std::vector<Fpdu>& fpdus = sender.messages.fpdus;
    const auto fpdu = std::ranges::upper_bound(fpdus, copy.offset, {}, &Fpdu::end);
    if (fpdu == fpdus.end() || copy.offset < fpdu->start || !sender.messages.framing_at(fpdu->start).crc) {
        return false;
    }
    const std::span<const u8> first = sender.stream.bytes().subspan(fpdu->start, fpdu->end - fpdu->start);
    std::vector<u8> repeated(first.begin(), first.end());
    std::copy_n(copy.bytes.begin(), std::min(std::ssize(copy.bytes), fpdu->end - copy.offset),
                repeated.begin() + (copy.offset - fpdu->start));
    return !has_right_crc(repeated);
}

void report_faults(const Recording& recording, u32 end, Findings& findings) {
    const Transcript& sender = recording.ends[end];
    const Messages& messages = sender.messages;
    if (const auto& found = sender.stream.contradiction()) {
        findings.diverge(found->frame,
                         fmt::format("it repeats byte {} of the {}'s stream with another value than frame {}",
                                     found->offset, end_name(end), sender.stream.frame_at(found->offset)));
        if (spoils_crc(*found, sender)) {
            findings.fail(Findings::Kind::Crc, found->frame,
                          fmt::format("an FPDU that the {} repeats has a wrong CRC32c", end_name(end)));
        }
    }
    if (const auto& fault = messages.fault) {
        const u64 first = sender.stream.frame_at(fault->start);
        const u64 last = sender.stream.frame_at(fault->end - 1);
        findings.fail(
            fault->is_crc ? Findings::Kind::Crc : Findings::Kind::Divergence, first,
            fmt::format("an FPDU of the {}{} {}", end_name(end),
                        first == last ? "" : fmt::format(", which ends in frame {},", last), fault->text));
        if (fault->is_crc) {
            report_later_crcs(sender, end, findings);
        }
    } else if (recording.closed_in_order() && sender.stream.size() > 0 &&
               (!sender.startup || (recording.is_established() && messages.end() < sender.stream.size()))) {
        findings.diverge(
            sender.stream.frame_at(messages.end()),
            fmt::format("the {} closes its stream in the middle of {}", end_name(end),
                        sender.startup ? "the FPDU that starts here" : "its MPA start-up frame"));
    }
}

bool responder_sends_first(const Recording& recording) {
    const Transcript& initiator = recording.ends[kInitiator];
    const Transcript& responder = recording.ends[kResponder];
    return !responder.messages.requests.empty() &&
           (initiator.messages.fpdus.empty() ||
            responder.frame_of(responder.messages.requests[0]) <
                initiator.stream.frame_at(initiator.messages.fpdus[0].end - 1));
}

}  // namespace

bool Recording::is_established() const {
    return ends[kInitiator].startup && ends[kResponder].startup && !ends[kResponder].startup->rejects;
}

MpaFraming Recording::framing(u32 end) const {
    const Startup& receiver = ends[other(end)].startup.value();
    return {.markers = receiver.markers, .crc = receiver.crc || ends[end].startup.value().crc};
}

Rtr Recording::rtr() const {
    if (!is_established() || ends[kResponder].startup->rtrs.empty()) {
        return Rtr::None;
    }
    const std::vector<Rtr>& agreed = ends[kResponder].startup->rtrs;
    const std::vector<Message>& requests = ends[kInitiator].messages.requests;
    const Rtr used = requests.empty()                                   ? Rtr::None
                     : requests[0].opcode() == RdmapOpcode::Write       ? Rtr::Write
                     : requests[0].opcode() == RdmapOpcode::ReadRequest ? Rtr::Read
                                                                        : Rtr::Send;
    return std::ranges::count(agreed, used) > 0 ? used : agreed.front();
}

bool Recording::closed_in_order() const {
    return std::ranges::all_of(ends, [](const Transcript& end) {
        return end.sent_fin && !end.sent_reset && !end.messages.terminate;
    });
}

Recording read_recording(Connection connection, Findings& findings) {
    prepare_segments(connection, findings);
    Recording recording{std::move(connection)};
    reassemble(recording);
    if (cut_at_missing_bytes(recording, findings)) {
        reassemble(recording);
    }
    if (translate_habits(recording, findings)) {
        reassemble(recording);
    }
    infer_losses(recording.connection);
    for (const u32 end : kEnds) {
        report_faults(recording, end, findings);
    }
    recording.responder_sends_first = responder_sends_first(recording);
    if (const Transcript& responder = recording.ends[kResponder]; recording.responder_sends_first) {
        findings.warn(
            responder.frame_of(responder.messages.requests[0]),
            "the responder sends the first FPDU, which RFC 5044 section 7.1.2 forbids; the model was "
            "allowed to do the same");
    }
    return recording;
}

}  // namespace stormsim::capture
