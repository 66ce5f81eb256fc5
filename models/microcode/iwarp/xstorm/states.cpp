// Follows Tstorm's markers from a new QP to its end, and tells the host of each step. The states and their
// errors are those of the RDMA Protocol Verbs Specification, section 6.2.

#include "models/microcode/iwarp/xstorm/xstorm.h"
#include "models/microcode/personality.h"
#include "models/microcode/qp_common.h"

namespace stormsim::microcode::iwarp::xstorm {
namespace {

RdmaState rdma_state_of(const XstormIwarp& qp) {
    const bool failed = qp.offence.cause != Cause::None;
    if (qp.phase <= SendPhase::Rdma) {
        return qp.phase == SendPhase::Rdma ? RdmaState::Rts : RdmaState::Idle;
    }
    if (qp.phase == SendPhase::Ended) {
        return failed ? RdmaState::Error : RdmaState::Idle;
    }
    return failed ? RdmaState::Terminate : RdmaState::Closing;
}

void raise(const XstormIwarp& qp, AsyncEvent event, const StreamMarker& marker, Step& step) {
    const Offence& offence = marker.offence;
    step.send_to_function(RaiseEvent{.handle = qp.handle,
                                     .event = event,
                                     .cause = offence.cause,
                                     .nuance = offence.nuance,
                                     .origin = offence.origin,
                                     .detail = marker.detail,
                                     .index = static_cast<u16>(step.object().index),
                                     .position = offence.position,
                                     .rdma_state = rdma_state_of(qp),
                                     .tcp_state = qp.tcp_state,
                                     .has_frame = marker.has_frame});
}

/// Whether a CQE tells the host of it.
bool is_reported(const Offence& offence, const XstormIwarp& qp) {
    return offence.reported && !qp.policy.host_flushes;
}

/// What has been sent and only awaits its acknowledgement does not count.
bool is_busy(const XstormIwarp& qp) {
    const RdmapSender& rdmap = qp.rdmap;
    // A ring that cannot be served yet has not been read either.
    const bool has_requests =
        personality::posted(rdmap.ring) > 0 && (rdmap.may_send || !qp.policy.polls_rings);
    return qp.phase == SendPhase::Rdma && (has_requests || rdmap.reads_answered != rdmap.reads_accepted ||
                                           rdmap.reads_started != rdmap.reads_placed);
}

/// Whether the only work in hand is MPA's own, which the host knows nothing of.
bool only_awaits_rtr_response(const XstormIwarp& qp) {
    const RdmapSender& rdmap = qp.rdmap;
    return qp.phase == SendPhase::Rdma && rdmap.settings.initiator && rdmap.settings.rtr == Rtr::Read &&
           rdmap.reads_placed == 0 && rdmap.ring.number == 0 && personality::posted(rdmap.ring) == 0;
}

/// Whether the only sign of work is a doorbell, or a WQE behind which there may be another.
bool must_look_at_ring(const XstormIwarp& qp) {
    return qp.policy.polls_rings && qp.pending_close == Cause::None && !qp.scratch.request.loaded &&
           qp.log.open.kind == Outgoing::None && next_message(qp) == Outgoing::Request;
}

void terminate(const StreamMarker& marker, XstormIwarp& qp, Step& step) {
    step.took(Branch::Nak);
    const Offence& offence = qp.offence = marker.offence;
    const bool by_peer = marker.milestone == Milestone::PeerTerminated;
    qp.pending_close = Cause::None;
    if (qp.phase == SendPhase::Rdma) {
        cut_message(qp);
        qp.phase = qp.policy.host_terminates ? SendPhase::Halted
                   : by_peer                 ? SendPhase::Closing
                                             : SendPhase::Terminating;
        want_turn(qp, step);
        want_answer_turn(qp, step);
    }
    if (by_peer) {
        raise(qp, AsyncEvent::TerminateReceived, marker, step);
    } else if (!is_reported(offence, qp) && offence.cause != Cause::Requested) {
        raise(qp, AsyncEvent::QpError, marker, step);
    }
}

AsyncEvent event_of_end(const StreamMarker& marker, const XstormIwarp& qp) {
    if (marker.commanded || is_reported(marker.offence, qp)) {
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
    scratch.event_nuance = marker.offence.nuance;
    const bool had_connection = qp.phase >= SendPhase::Opening && qp.common.state != QpState::Error;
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
    if (qp.policy.reports_steps && marker.commanded && had_connection &&
        marker.milestone == Milestone::Aborted) {
        raise(qp, AsyncEvent::ResetSent, {.detail = marker.sends_reset ? 1U : 0U}, step);
    }
    want_answer_turn(qp, step);
    step.send(RetireKeys{});
}

void flush_requests(XstormIwarp& qp, Step& step) {
    if (qp.policy.host_flushes) {
        return;
    }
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

STORMSIM_SHARED_WORK void follow(const StreamMarker& marker, XstormIwarp& qp, Step& step) {
    qp.tcp_state = marker.tcp_state;
    if (qp.suspended && marker.milestone >= Milestone::Resumed) {
        step.took(Branch::Refilled);
        qp.suspended = false;
        want_turn(qp, step);
    }
    switch (marker.milestone) {
        case Milestone::Synchronized:
            qp.phase = SendPhase::Startup;
            qp.tcp.terms = marker.terms;
            qp.tcp.control = Control::None;
            raise(qp, AsyncEvent::Connected, marker, step);
            break;
        case Milestone::StartupData:
            step.took(Branch::Receive);
            raise(qp, AsyncEvent::StartupData, marker, step);
            break;
        case Milestone::FirstFpdu:
            step.took(Branch::FirstPacket);
            qp.rdmap.may_send = qp.heard_fpdu = true;
            want_turn(qp, step);
            raise(qp, AsyncEvent::FirstFpdu, marker, step);
            break;
        case Milestone::Suspended:
            qp.suspended = true;
            raise(qp, AsyncEvent::Suspended, marker, step);
            break;
        case Milestone::Resumed: break;
        case Milestone::TerminateSent: raise(qp, AsyncEvent::TerminateSent, marker, step); break;
        case Milestone::Close:
        case Milestone::PeerClosed:
            step.took(Branch::LastPacket);
            close(qp, marker.milestone == Milestone::Close ? Cause::BadClose : Cause::BadLlpClose, step);
            if (marker.milestone == Milestone::PeerClosed && qp.policy.reports_steps) {
                raise(qp, AsyncEvent::PeerClosed, marker, step);
            }
            break;
        case Milestone::Terminate:
        case Milestone::PeerTerminated: terminate(marker, qp, step); break;
        default:
            // What has been acknowledged completes first.
            qp.retiring ? step.send(OwnMarker{marker}) : begin_ending(marker, qp, step);
            return;
    }
    if (marker.commanded) {
        step.finish_command(marker.echo);
    }
}

}  // namespace

void close(XstormIwarp& qp, Cause if_busy, Step& step) {
    const bool waits = (if_busy == Cause::BadClose && only_awaits_rtr_response(qp)) || must_look_at_ring(qp);
    qp.pending_close = waits ? if_busy : Cause::None;
    if (waits) {
        step.took(Branch::Waiting);
        want_turn(qp, step);
    } else if (is_busy(qp)) {
        step.took(Branch::Refused);
        step.send(StreamFault{{.cause = if_busy, .resets = if_busy == Cause::BadClose}});
    } else if (qp.phase < SendPhase::Halted) {
        qp.phase = SendPhase::Closing;
        want_answer_turn(qp, step);
    }
}

void set_up(XstormIwarp& qp, const QpSettings& settings, Step& step) {
    create(qp.common, settings);
    qp.handle = settings.handle;
    qp.send_cq = settings.send_cq;
    qp.receive_cq = settings.receive_cq;
    qp.rights = settings.rights;
    qp.rdmap.ring =
        personality::make_ring(settings.personality, settings.send_ring, settings.send_ring_bytes);
    qp.rdmap.peer_reads = settings.inbound_reads;
    qp.log.entries.ring = settings.sent_requests;
    qp.policy = personality::policy_of(settings.personality);
    personality::open_ring(qp.rdmap.ring, false);
    step.send(ResetSchedule{});
}

void create_qp(const XstormCreateQp& command, XstormIwarp& qp, Step& step) {
    set_up(qp, command.settings, step);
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
    settings.mulpdu = mulpdu_of(settings, qp.tcp.terms);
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

void take_marker(const XstormMarker& marker, XstormIwarp& qp, Step& step) { follow(marker, qp, step); }

void take_own_marker(const OwnMarker& marker, XstormIwarp& qp, Step& step) {
    if (!step.is_stale(qp.common)) {
        follow(marker, qp, step);
    } else if (marker.commanded) {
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
        raise(qp, scratch.event, {.offence = {.cause = scratch.event_cause, .nuance = scratch.event_nuance}},
              step);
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
