// Follows Tstorm's markers from a new QP to its end, and tells the host of each step. The states and their
// errors are those of the RDMA Protocol Verbs Specification, section 6.2.

#include "models/microcode/iwarp/xstorm/xstorm.h"
#include "models/microcode/personality.h"
#include "models/microcode/qp_common.h"

namespace stormsim::microcode::iwarp::xstorm {
namespace {

void raise(const XstormIwarp& qp, AsyncEvent event, Cause cause, u32 detail, Step& step) {
    step.send_to_function(RaiseEvent{.handle = qp.handle, .event = event, .cause = cause, .detail = detail});
}

/// What has been sent and only awaits its acknowledgement does not count.
bool is_busy(const XstormIwarp& qp) {
    const RdmapSender& rdmap = qp.rdmap;
    return qp.phase == SendPhase::Rdma &&
           (personality::posted(rdmap.ring) > 0 || rdmap.reads_answered != rdmap.reads_accepted ||
            rdmap.reads_started != rdmap.reads_placed);
}

/// Whether the only work in hand is MPA's own, which the host knows nothing of.
bool only_awaits_rtr_response(const XstormIwarp& qp) {
    const RdmapSender& rdmap = qp.rdmap;
    return qp.phase == SendPhase::Rdma && rdmap.settings.initiator && rdmap.settings.rtr == Rtr::Read &&
           rdmap.reads_placed == 0 && rdmap.ring.number == 0 && personality::posted(rdmap.ring) == 0;
}

void terminate(const StreamMarker& marker, XstormIwarp& qp, Step& step) {
    step.took(Branch::Nak);
    const Offence& offence = qp.offence = marker.offence;
    const bool by_peer = marker.milestone == Milestone::PeerTerminated;
    if (by_peer) {
        raise(qp, AsyncEvent::TerminateReceived, offence.cause, marker.detail, step);
    } else if (!offence.reported && offence.cause != Cause::Requested) {
        raise(qp, AsyncEvent::QpError, offence.cause, 0, step);
    }
    if (qp.phase == SendPhase::Rdma) {
        cut_message(qp);
        qp.phase = by_peer ? SendPhase::Closing : SendPhase::Terminating;
        want_turn(qp, step);
        want_answer_turn(qp, step);
    }
}

AsyncEvent event_of_end(const StreamMarker& marker, const XstormIwarp& qp) {
    if (marker.commanded || marker.offence.reported) {
        return AsyncEvent::None;
    }
    if (marker.milestone == Milestone::Closed) {
        return AsyncEvent::Closed;
    }
    return qp.phase == SendPhase::Opening ? AsyncEvent::ConnectFailed : AsyncEvent::QpError;
}

// Segments in the builder may still have to fetch their payload, and a CQE can overtake those reads. The
// flush waits for them, because the host will take the buffers back.
void begin_ending(const StreamMarker& marker, XstormIwarp& qp, Step& step) {
    step.took(Branch::Failed);
    XstormIwarpScratch& scratch = qp.scratch;
    XstormTcp& tcp = qp.tcp;
    scratch.milestone = marker.milestone;
    scratch.commanded = marker.commanded;
    scratch.echo = marker.echo;
    scratch.event = event_of_end(marker, qp);
    scratch.event_cause = marker.offence.cause;
    if (qp.offence.cause == Cause::None) {
        qp.offence = marker.offence;
    }
    if (marker.milestone != Milestone::Closed && qp.common.state != QpState::Error) {
        tcp.ack_owed = tcp.fin_owed = false;
        tcp.duplicates_owed = 0;
        tcp.control = marker.sends_reset ? Control::Reset : Control::None;
        tcp.reset_sequence = tcp.sent + (tcp.fin_sent ? 1 : 0);
    }
    tcp.blocked = false;
    qp.phase = SendPhase::Ended;
    want_answer_turn(qp, step);
    step.send(RetireKeys{});
}

void flush_requests(XstormIwarp& qp, Step& step) {
    RdmapSender& rdmap = qp.rdmap;
    const u32 posted = rdmap.ring.number += personality::posted(rdmap.ring);
    // Unsignalled requests that succeeded would otherwise be counted into what follows.
    if (rdmap.finished != rdmap.reported) {
        complete_requests(qp, Status::Success, Cause::None, step);
    }
    if (qp.offence.fails_request && rdmap.finished != posted) {
        step.took(Branch::Nak);
        ++rdmap.finished;
        complete_requests(qp, status_of(qp.offence.cause), qp.offence.cause, step);
    }
    qp.offence.fails_request = false;
    if (rdmap.finished != posted) {
        step.took(Branch::Failed);
        rdmap.finished = posted;
        complete_requests(qp, Status::Flushed, Cause::None, step);
    }
}

}  // namespace

void close(XstormIwarp& qp, Cause if_busy, Step& step) {
    qp.close_waits = if_busy == Cause::BadClose && only_awaits_rtr_response(qp);
    if (qp.close_waits) {
        step.took(Branch::Waiting);
    } else if (is_busy(qp)) {
        step.took(Branch::Refused);
        step.send(StreamFault{{.cause = if_busy, .resets = if_busy == Cause::BadClose}});
    } else if (qp.phase < SendPhase::Terminating) {
        qp.phase = SendPhase::Closing;
        want_answer_turn(qp, step);
    }
}

void create_qp(const XstormCreateQp& command, XstormIwarp& qp, Step& step) {
    const QpSettings& settings = command.settings;
    create(qp.common, settings);
    qp.handle = settings.handle;
    qp.send_cq = settings.send_cq;
    qp.receive_cq = settings.receive_cq;
    qp.rights = settings.rights;
    qp.rdmap.ring =
        personality::make_ring(settings.personality, settings.send_ring, settings.send_ring_bytes);
    qp.rdmap.peer_reads = settings.inbound_reads;
    qp.log.entries.ring = settings.sent_requests;
    step.send(ResetSchedule{});
    step.finish_command(command.echo);
}

void stream_opened(const StreamOpened& opened, XstormIwarp& qp, Step& step) {
    XstormTcp& tcp = qp.tcp;
    // In a simultaneous open this comes again, to turn our SYN into a SYN-ACK.
    if (qp.phase == SendPhase::Unopened) {
        step.took(Branch::FirstPacket);
        const TcpSequence first = opened.initial_sequence + 1;
        qp.phase = SendPhase::Opening;
        qp.common.traffic_class = opened.traffic_class;
        tcp.path = opened.path;
        tcp.initial = opened.initial_sequence;
        tcp.acknowledged = tcp.sent = tcp.limit = tcp.resent = first;
        qp.log.open_start = first;
        step.finish_command(opened.echo);
    }
    tcp.terms = opened.terms;
    tcp.ack.state = opened.ack;
    tcp.announced = opened.ack.next;
    tcp.passive = opened.opening != Opening::Active;
    tcp.control = opened.opening == Opening::Established ? Control::None : Control::Syn;
    want_answer_turn(qp, step);
}

void send_startup(const XstormSendStartup& command, XstormIwarp& qp, Step& step) {
    qp.rdmap.startup = {command.settings.address, command.settings.bytes};
    qp.rdmap.startup_owed = command.settings.bytes > 0;
    want_turn(qp, step);
    step.finish_command(command.echo);
}

void start_rdma(const XstormStartRdma& command, XstormIwarp& qp, Step& step) {
    RdmapSender& rdmap = qp.rdmap;
    RdmaSettings& settings = rdmap.settings = command.settings;
    if (settings.mulpdu == 0) {
        settings.mulpdu =
            static_cast<u16>(lesser(mulpdu_for(qp.tcp.terms.mss, settings.send_markers), kLargestMulpdu));
    }
    rdmap.origin = qp.tcp.initial + 1 + rdmap.startup.bytes;
    rdmap.send_msn = rdmap.read_msn = 1;
    rdmap.rtr_owed = settings.initiator && settings.rtr != Rtr::None;
    rdmap.may_send = settings.initiator || settings.may_send_first;
    if (qp.phase == SendPhase::Startup) {
        qp.phase = SendPhase::Rdma;
    }
    want_turn(qp, step);
    step.finish_command(command.echo);
}

void take_marker(const XstormMarker& marker, XstormIwarp& qp, Step& step) {
    switch (marker.milestone) {
        case Milestone::Synchronized:
            qp.phase = SendPhase::Startup;
            qp.tcp.terms = marker.terms;
            qp.tcp.control = Control::None;
            raise(qp, AsyncEvent::Connected, Cause::None, 0, step);
            break;
        case Milestone::StartupData:
            step.took(Branch::Receive);
            raise(qp, AsyncEvent::StartupData, Cause::None, marker.detail, step);
            break;
        case Milestone::FirstFpdu:
            step.took(Branch::FirstPacket);
            qp.rdmap.may_send = true;
            want_turn(qp, step);
            raise(qp, AsyncEvent::FirstFpdu, Cause::None, 0, step);
            break;
        case Milestone::Close:
        case Milestone::PeerClosed:
            step.took(Branch::LastPacket);
            close(qp, marker.milestone == Milestone::Close ? Cause::BadClose : Cause::BadLlpClose, step);
            break;
        case Milestone::Terminate:
        case Milestone::PeerTerminated: terminate(marker, qp, step); break;
        default: begin_ending(marker, qp, step); return;
    }
    if (marker.commanded) {
        step.finish_command(marker.echo);
    }
}

void finish_ending(const KeysRetired& /*reply*/, XstormIwarp& qp, Step& step) {
    const XstormIwarpScratch& scratch = qp.scratch;
    const bool destroys = scratch.milestone == Milestone::Destroyed;
    if (!destroys) {
        qp.common.state = QpState::Error;
        flush_requests(qp, step);
    }
    if (scratch.event != AsyncEvent::None) {
        raise(qp, scratch.event, scratch.event_cause, 0, step);
    }
    if (scratch.commanded) {
        step.send_to(qp.send_cq, SendCqMarker{scratch.echo, qp.receive_cq});
    }
    if (destroys) {
        destroy(qp, step);
    }
}

void take_doorbell(XstormIwarp& qp, u32 doorbell, Step& step) {
    personality::ring_doorbell(qp.rdmap.ring, doorbell);
    if (qp.common.state == QpState::Error) {
        flush_requests(qp, step);
    } else if (qp.phase == SendPhase::Closing && qp.offence.cause == Cause::None && !qp.rdmap.fault_raised) {
        step.took(Branch::Refused);
        qp.rdmap.fault_raised = true;
        step.send(StreamFault{{.cause = Cause::BadClose, .resets = true}});
    }
}

void break_down(XstormIwarp& qp, Step& step) {
    step.took(Branch::Failed);
    qp.phase = SendPhase::Ended;
    qp.tcp.blocked = false;
    step.send(StreamFault{{.cause = Cause::QpCatastrophic, .fails_request = true, .resets = true}});
}

}  // namespace stormsim::microcode::iwarp::xstorm
