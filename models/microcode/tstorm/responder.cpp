// The order and form of the peer's requests. Whatever passes is provisional until Ustorm commits it.

#include "models/microcode/qp_common.h"
#include "models/microcode/tstorm/tstorm.h"

namespace stormsim::microcode::tstorm {
namespace {

bool is_valid_read(const TransportHeaders& headers) {
    return headers.payload_bytes == 0 && headers.dma_bytes <= kMostMessageBytes;
}

/// Whether the packet may follow the one before it. Opcodes that we do not implement never may.
bool is_well_formed(const TransportHeaders& headers, OpenMessage open, u32 mtu) {
    const Opcode opcode = headers.opcode;
    if (opcode == Opcode::ReadRequest) {
        return open == OpenMessage::None && is_valid_read(headers);
    }
    if (!is_send(opcode) && !is_write(opcode)) {
        return false;
    }
    const bool first = starts_message(opcode);
    const OpenMessage kind = is_send(opcode) ? OpenMessage::Send : OpenMessage::Write;
    if (open != (first ? OpenMessage::None : kind)) {
        return false;
    }
    if (!ends_message(opcode)) {
        return headers.payload_bytes == mtu;
    }
    return headers.payload_bytes <= mtu && (first || headers.payload_bytes > 0);
}

void accept(const PacketArrived& packet, TstormQp& qp, Step& step) {
    const TransportHeaders& headers = packet.headers;
    TstormResponder& responder = qp.responder;
    const bool valid = is_well_formed(headers, responder.open_message, 1U << qp.common.mtu_log2);
    step.send(
        InboundRequest{headers, packet.frame, valid ? Sequence::InOrder : Sequence::Invalid, responder.pass});
    responder.gap_reported = false;
    if (headers.opcode == Opcode::ReadRequest) {
        step.took(Branch::Read);
        responder.expected = headers.psn + packets_for(headers.dma_bytes, qp.common.mtu_log2);
        return;
    }
    responder.expected = headers.psn + 1;
    if (ends_message(headers.opcode)) {
        step.took(Branch::LastPacket);
        responder.open_message = OpenMessage::None;
    } else {
        responder.open_message = is_send(headers.opcode) ? OpenMessage::Send : OpenMessage::Write;
    }
}

void repeat(const TransportHeaders& headers, TstormQp& qp, Step& step) {
    // A repeated Read is executed again, but only within the PSNs that it has already taken.
    const bool answered =
        headers.opcode == Opcode::ReadRequest
            ? is_valid_read(headers) && packets_for(headers.dma_bytes, qp.common.mtu_log2) <=
                                            distance(headers.psn, qp.responder.expected)
            : headers.ack_request;
    if (answered) {
        step.send(InboundRequest{headers, FrameHandle::None, Sequence::Duplicate, qp.responder.pass});
    }
}

}  // namespace

void receive_request(const PacketArrived& packet, TstormQp& qp, Step& step) {
    TstormResponder& responder = qp.responder;
    if (packet.headers.psn == responder.expected) {
        accept(packet, qp, step);
        return;
    }
    step.discard(packet.frame);
    if (precedes(packet.headers.psn, responder.expected)) {
        step.took(Branch::Duplicate);
        repeat(packet.headers, qp, step);
        return;
    }
    step.took(Branch::Gap);
    if (!responder.gap_reported) {
        responder.gap_reported = true;
        step.send(
            InboundRequest{{.psn = responder.expected}, FrameHandle::None, Sequence::Gap, responder.pass});
    }
}

void rewind_receive(const RewindReceive& rewind, TstormQp& qp, Step& step) {
    if (is_current(qp.common, step)) {
        // The RNR NAK has told the peer where to resume, so what it had already sent needs no other NAK.
        qp.responder = {
            .expected = rewind.psn, .pass = static_cast<u8>(qp.responder.pass + 1), .gap_reported = true};
    }
}

}  // namespace stormsim::microcode::tstorm
