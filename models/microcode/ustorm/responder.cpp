// Executes the peer's requests, and only then lets Xstorm answer them.

#include "models/microcode/personality.h"
#include "models/microcode/protection.h"
#include "models/microcode/ustorm/ustorm.h"

namespace stormsim::microcode::ustorm {
namespace {

void answer(const UstormQp& qp, Psn psn, Syndrome syndrome, Step& step) {
    step.send(Answer{psn, qp.responder.msn, syndrome});
}

void complete_receives(const UstormQp& qp, u32 finished, Status status, bool solicited, Step& step) {
    step.send_to(qp.receive_cq, Completion{.qp_handle = qp.handle,
                                           .finished = finished,
                                           .bytes = qp.responder.offset,
                                           .status = status,
                                           .is_receive = true,
                                           .solicited = solicited,
                                           .qp = step.object()});
}

void complete_shared_receive(UstormQp& qp, Status status, bool solicited, Step& step) {
    qp.shared.request.loaded = false;
    step.send_to(qp.receive_cq, Completion{.qp_handle = qp.handle,
                                           .bytes = qp.responder.offset,
                                           .status = status,
                                           .is_receive = true,
                                           .solicited = solicited,
                                           .qp = step.object(),
                                           .srq = qp.srq,
                                           .shared_id = qp.shared.id});
}

/// Refuses the request in hand, which ends the connection.
void refuse(UstormQp& qp, Syndrome nak, AsyncEvent event, Step& step, Cause cause = Cause::None) {
    step.took(Branch::Failed);
    qp.responder.failed = true;
    step.discard(qp.scratch.request.frame);
    answer(qp, qp.scratch.request.headers.psn, nak, step);
    step.send(QpFault{.event = event, .cause = cause});
}

void refuse_as_invalid(UstormQp& qp, Step& step) {
    refuse(qp, Syndrome::InvalidRequest, AsyncEvent::InvalidRequest, step);
}

void refuse_access(UstormQp& qp, Step& step) {
    refuse(qp, Syndrome::RemoteAccessError, AsyncEvent::AccessViolation, step);
}

/// The receive WQE's completion reports the error, so no event is needed.
void refuse_send(UstormQp& qp, Syndrome nak, Status status, Step& step) {
    if (qp.srq == SrqNumber::None) {
        complete_receives(qp, ++qp.responder.ring.number, status, false, step);
    } else {
        complete_shared_receive(qp, status, false, step);
    }
    refuse(qp, nak, AsyncEvent::None, step);
}

void count_message(UstormResponder& responder) { responder.msn = (responder.msn + 1) & kPsnMask; }

void commit(UstormQp& qp, Step& step) {
    const InboundRequest& request = qp.scratch.request;
    place(request.frame, qp.scratch.gathering, step);
    qp.responder.offset += request.headers.payload_bytes;
    qp.responder.committed = request.headers.psn;
    if (ends_message(request.headers.opcode)) {
        step.took(Branch::LastPacket);
        count_message(qp.responder);
    }
    if (request.headers.ack_request) {
        answer(qp, request.headers.psn, Syndrome::Ack, step);
    }
}

Progress gather_payload(UstormQp& qp, const Sge* sges, Claim claim, Step& step) {
    UstormScratch& scratch = qp.scratch;
    return gather(scratch.gathering, scratch.responder_pages, sges, qp.responder.offset,
                  scratch.request.headers.payload_bytes, claim, step);
}

void execute_write(UstormQp& qp, Step& step) {
    step.took(Branch::Write);
    const TransportHeaders& headers = qp.scratch.request.headers;
    const u32 left = qp.responder.write_target.bytes - qp.responder.offset;
    const bool fits =
        ends_message(headers.opcode) ? headers.payload_bytes == left : headers.payload_bytes < left;
    if (!fits || !allows(qp.common.access, Access::RemoteWrite)) {
        refuse_as_invalid(qp, step);
        return;
    }
    switch (gather_payload(qp, &qp.responder.write_target, {qp.common.pd, Access::RemoteWrite}, step)) {
        case Progress::Done: commit(qp, step); break;
        case Progress::Refused: refuse_access(qp, step); break;
        case Progress::Waiting: break;
    }
}

void report_not_ready(UstormQp& qp, Step& step) {
    step.took(Branch::Nak);
    const InboundRequest& request = qp.scratch.request;
    ++qp.responder.pass;
    step.discard(request.frame);
    step.send(RewindReceive{request.headers.psn});
    answer(qp, request.headers.psn, rnr_nak(qp.responder.rnr_timer_code), step);
}

/// True if the packet was placed and ended its message.
bool fill_receive(UstormQp& qp, const ReceiveRequest& receive, PdNumber pd, Step& step) {
    const TransportHeaders& headers = qp.scratch.request.headers;
    if (receive.fault != Status::Success) {
        refuse_send(qp, Syndrome::RemoteOperationalError, receive.fault, step);
        return false;
    }
    if (qp.responder.offset + headers.payload_bytes > receive.bytes) {
        refuse_send(qp, Syndrome::InvalidRequest, Status::LocalLength, step);
        return false;
    }
    const Progress progress = gather_payload(qp, receive.sges, {pd, Access::LocalWrite}, step);
    if (progress == Progress::Refused) {
        refuse_send(qp, Syndrome::RemoteOperationalError, Status::LocalProtection, step);
    } else if (progress == Progress::Done) {
        commit(qp, step);
        return ends_message(headers.opcode);
    }
    return false;
}

void execute_shared_send(UstormQp& qp, Step& step) {
    step.took(Branch::Receive);
    if (!qp.shared.request.loaded) {
        step.send_to(ObjectType::Srq, raw(qp.srq), ClaimReceive{});
    } else if (fill_receive(qp, qp.shared.request, qp.shared.pd, step)) {
        complete_shared_receive(qp, Status::Success, qp.scratch.request.headers.solicited, step);
    }
}

void execute_send(UstormQp& qp, Step& step) {
    step.took(Branch::Send);
    WorkRing& ring = qp.responder.ring;
    ReceiveRequest& receive = qp.scratch.receive;
    if (personality::posted(ring) == 0) {
        if (qp.srq == SrqNumber::None) {
            report_not_ready(qp, step);
        } else {
            execute_shared_send(qp, step);
        }
        return;
    }
    if ((receive.loaded || personality::OfRoce::load(ring, qp.scratch.prefetch, receive, step)) &&
        fill_receive(qp, receive, qp.common.pd, step)) {
        personality::OfRoce::advance(ring, qp.scratch.prefetch);
        receive.loaded = false;
        complete_receives(qp, ring.number, Status::Success, qp.scratch.request.headers.solicited, step);
    }
}

void accept_read(UstormQp& qp, Step& step) {
    step.took(Branch::Read);
    const TransportHeaders& headers = qp.scratch.request.headers;
    const Sge source{headers.address, headers.dma_bytes, headers.key};
    if (!allows(qp.common.access, Access::RemoteRead)) {
        refuse_as_invalid(qp, step);
        return;
    }
    const Progress progress = source.bytes == 0 ? Progress::Done
                                                : check(qp.scratch.responder_pages, source,
                                                        {qp.common.pd, Access::RemoteRead}, step);
    if (progress == Progress::Refused) {
        refuse_access(qp, step);
    } else if (progress == Progress::Done) {
        const bool duplicate = qp.scratch.request.sequence == Sequence::Duplicate;
        if (!duplicate) {
            qp.responder.committed = headers.psn + (packets_for(source.bytes, qp.common.mtu_log2) - 1);
            count_message(qp.responder);
        }
        step.send(ReadAccepted{{source, headers.psn, qp.responder.msn, duplicate}});
    }
}

}  // namespace

void inbound_request(const InboundRequest& request, UstormQp& qp, Step& step) {
    UstormResponder& responder = qp.responder;
    const TransportHeaders& headers = request.headers;
    if (responder.failed || request.pass != responder.pass) {
        step.took(Branch::Ignored);
        step.discard(request.frame);
        return;
    }
    if (request.sequence == Sequence::Gap) {
        step.took(Branch::Gap);
        answer(qp, headers.psn, Syndrome::SequenceError, step);
        return;
    }
    if (request.sequence == Sequence::Duplicate && headers.opcode != Opcode::ReadRequest) {
        step.took(Branch::Duplicate);
        answer(qp, responder.committed, Syndrome::Ack, step);
        return;
    }
    qp.scratch.request = request;
    qp.scratch.on_response = false;
    if (request.sequence == Sequence::Invalid) {
        refuse_as_invalid(qp, step);
        return;
    }
    if (starts_message(headers.opcode) && headers.opcode != Opcode::ReadRequest) {
        step.took(Branch::FirstPacket);
        responder.offset = 0;
        responder.write_target = {headers.address, headers.dma_bytes, headers.key};
    }
    continue_request(qp, step);
}

void continue_request(UstormQp& qp, Step& step) {
    const Opcode opcode = qp.scratch.request.headers.opcode;
    if (is_write(opcode)) {
        execute_write(qp, step);
    } else if (is_send(opcode)) {
        execute_send(qp, step);
    } else {
        accept_read(qp, step);
    }
}

void receive_claimed(const ReceiveClaimed& reply, UstormQp& qp, Step& step) {
    if (reply.cause == Cause::None) {
        qp.shared = reply.receive;
        execute_shared_send(qp, step);
    } else if (reply.cause == Cause::NoReceive) {
        report_not_ready(qp, step);
    } else {
        refuse(qp, Syndrome::RemoteOperationalError, AsyncEvent::QpError, step, reply.cause);
    }
}

void receive_doorbell(const ReceiveDoorbell& doorbell, UstormQp& qp, Step& step) {
    if (qp.common.state == QpState::Free || qp.srq != SrqNumber::None) {
        step.took(Branch::Ignored);
        return;
    }
    personality::OfRoce::ring_doorbell(qp.responder.ring, doorbell.doorbell);
    if (qp.common.state == QpState::Error) {
        flush_receives(qp, step);
    }
}

void flush_receives(UstormQp& qp, Step& step) {
    WorkRing& ring = qp.responder.ring;
    if (const u32 posted = personality::posted(ring); posted > 0) {
        step.took(Branch::Receive);
        ring.number += posted;
        qp.responder.offset = 0;
        complete_receives(qp, ring.number, Status::Flushed, false, step);
    } else if (qp.shared.request.loaded) {
        step.took(Branch::Refilled);
        qp.responder.offset = 0;
        complete_shared_receive(qp, Status::Flushed, false, step);
    }
}

}  // namespace stormsim::microcode::ustorm
