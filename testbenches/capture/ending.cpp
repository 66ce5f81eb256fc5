#include "testbenches/capture/ending.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/hsi/cause.h"
#include "testbenches/capture/habits.h"

namespace stormsim::capture {
namespace {

bool is_quoted(const Complaint& complaint, const Messages& sender, const Fpdu& fpdu) {
    const DdpHeader& header = fpdu.header;
    // siw fills in the rest of a Read Request's DDP header wrongly.
    if (!complaint.quoted_read_request.empty()) {
        return header.opcode() == RdmapOpcode::ReadRequest &&
               std::ranges::equal(complaint.quoted_read_request, sender.payload_of(fpdu));
    }
    const std::optional<DdpHeader>& quoted = complaint.quoted_header;
    return quoted && quoted->opcode() == header.opcode() &&
           complaint.quoted_ulpdu_bytes.value_or(header.ulpdu_bytes) == header.ulpdu_bytes &&
           (header.tagged() ? quoted->key == header.key && quoted->tagged_offset == header.tagged_offset
                            : quoted->msn == header.msn && quoted->message_offset == header.message_offset);
}

/// Of FPDUs with the same header, the first that the end did not evidently accept.
std::optional<std::size_t> find_offender(const Complaint& complaint, const Transcript& own,
                                         const Transcript& peer) {
    const Messages& ours = own.messages;
    // A key can go out of use between two accesses, and a message of ours may be what tells the peer so.
    const bool is_of_key = complaint.code == facts_of(Cause::TaggedKey).terminate_code;
    const u64 last_word = is_of_key && !ours.requests.empty() ? own.frame_of(ours.requests.back()) : 0;
    std::optional<std::size_t> offender;
    bool was_accepted = true;
    std::size_t reads = 0;
    for (std::size_t index = 0; index < peer.messages.fpdus.size(); ++index) {
        const Fpdu& fpdu = peer.messages.fpdus[index];
        if (was_accepted && is_quoted(complaint, peer.messages, fpdu)) {
            offender = index;
            was_accepted = peer.stream.frame_at(fpdu.start) < last_word;
        }
        const RdmapOpcode opcode = fpdu.header.opcode();
        was_accepted |= opcode == RdmapOpcode::ReadRequest && ++reads <= ours.responses.size();
        was_accepted |= is_of_key && invalidates(opcode) && complaint.quoted_header &&
                        complaint.quoted_header->key == fpdu.header.key;
    }
    return offender;
}

}  // namespace

std::optional<Ending> infer_ending(const Recording& recording, u32 end, Findings& findings) {
    const Transcript& own = recording.ends[end];
    if (!own.messages.terminate) {
        return std::nullopt;
    }
    const u64 frame = own.frame_of(*own.messages.terminate);
    Complaint complaint = read_complaint(*own.messages.terminate);
    if (complaint.in_siw_layout) {
        findings.warn(frame,
                      fmt::format("the Terminate's control word has siw's layout, not that of RFC 5040; it "
                                  "was read as {}",
                                  describe(complaint.code)));
    }
    const Transcript& peer = recording.ends[other(end)];
    Ending ending{complaint.code, complaint.code, find_offender(complaint, own, peer)};
    if (!ending.offender) {
        complaint.quoted_ulpdu_bytes.reset();
        ending.offender = find_offender(complaint, own, peer);
    }
    constexpr u16 kLocalCodes[] = {0x0000, 0x0207, 0x0208, 0x1000, 0x2001, 0x2005};
    if (std::ranges::count(kLocalCodes, raw(complaint.code)) > 0 && !peer.messages.fault) {
        ending.is_local = true;
        findings.warn(frame,
                      fmt::format("the capture cannot show the cause of the Terminate {}; the model was told "
                                  "to send it",
                                  describe(complaint.code)));
    }
    if (!ending.offender) {
        ending.misquotes = complaint.quoted_header && !peer.messages.fault;
        return ending;
    }
    const DdpHeader& header = peer.messages.fpdus[*ending.offender].header;
    if (complaint.in_siw_layout && complaint.code == facts_of(Cause::NoReceive).terminate_code &&
        header.message_offset > 0) {
        findings.warn(frame, "siw reports a Send that is too long for its buffer as having no buffer");
        ending.expected = facts_of(Cause::SendTooLong).terminate_code;
    }
    // RFC 5040 has the code under two types, and does not say what made the STag unfit.
    if (constexpr u8 kCannotInvalidate = 9; invalidates(header.opcode()) &&
                                            layer_of(complaint.code) == TerminateLayer::Rdmap &&
                                            static_cast<u8>(complaint.code) == kCannotInvalidate) {
        ending.expected = facts_of(Cause::RemoteInvalidateKey).terminate_code;
    }
    return ending;
}

}  // namespace stormsim::capture
