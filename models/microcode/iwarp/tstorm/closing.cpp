// The ways in which a connection ends: FINs, a Terminate and then FINs, or a reset. Each change travels on
// through Ustorm and Xstorm as a marker.

#include "models/microcode/iwarp/rdmap_payloads.h"
#include "models/microcode/iwarp/tstorm/tstorm.h"
#include "models/microcode/qp_common.h"

namespace stormsim::microcode::iwarp::tstorm {
namespace {

void forget_connection(TstormIwarp& qp, Step& step) {
    for (u8 timer = 0; timer < kStreamTimers; ++timer) {
        stop_timer(qp, StreamTimer{timer}, step);
    }
    if (qp.state != TcpState::Unused && qp.state != TcpState::Closed) {
        step.send(RemoveConnection{});
    }
    qp.state = TcpState::Closed;
    qp.mode = StreamMode::Discarding;
    qp.common.state = QpState::Error;
    qp.suspended = qp.frozen = false;
}

StreamMarker& abort(TstormIwarp& qp, Milestone milestone, const Offence& offence, Step& step) {
    step.took(Branch::Failed);
    const bool peer_knows_us = qp.state >= TcpState::SynReceived && qp.state < TcpState::TimeWait;
    forget_connection(qp, step);
    qp.hosting.was_aborted = true;
    StreamMarker& marker = mark(qp, milestone, step);
    marker.offence = offence;
    marker.sends_reset = peer_knows_us && offence.cause != Cause::ConnectionReset;
    return marker;
}

void begin_closing(TstormIwarp& qp, StreamMode mode, Step& step) {
    if (qp.mode < StreamMode::Closing) {
        start_timer(qp, StreamTimer::Idle, qp.settings.close_timeout, step);
    }
    qp.mode = mode;
    if (qp.suspended) {
        qp.suspended = qp.frozen = false;
        restart_retransmit_timer(qp, step);
    }
}

void finish_closing(TstormIwarp& qp, bool lingers, Step& step) {
    step.took(Branch::Destroyed);
    if (lingers) {
        qp.state = TcpState::TimeWait;
        qp.mode = StreamMode::Discarding;
        start_timer(qp, StreamTimer::Idle, qp.settings.close_timeout, step);
    } else {
        forget_connection(qp, step);
    }
    mark(qp, Milestone::Closed, step);
}

/// The caller fills in the FPDU.
ReportFpdu& report_frame(const TstormIwarp& qp, Step& step) {
    step.took(Branch::Spilled);
    auto& report = step.start<ReportFpdu>();
    report = {.address = qp.hosting.frame_buffer, .path = qp.hosting.path};
    return report;
}

StreamMarker& begin_terminating(TstormIwarp& qp, const Offence& offence, Step& step) {
    step.took(Branch::Nak);
    begin_closing(qp, StreamMode::Discarding, step);
    qp.terminating = true;
    const bool has_frame = qp.hosting.frame_buffer != HostAddress{} && offence.has_header;
    if (has_frame) {
        ReportFpdu& report = report_frame(qp, step);
        report.fpdu.header = offence.header;
        if (offence.has_read) {
            encode_read_request(offence.read, report.fpdu.words);
            report.payload_bytes = kReadRequestBytes;
        }
    }
    StreamMarker& marker = mark(qp, Milestone::Terminate, step);
    marker.offence = offence;
    marker.has_frame = has_frame;
    return marker;
}

void keep_alive(Microseconds now, TstormIwarp& qp, Step& step) {
    const TcpSettings& settings = qp.settings;
    TcpReceiver& receiver = qp.receiver;
    const u32 silence = distance(receiver.heard_at, now);
    if (qp.timer_runs[raw(StreamTimer::Retransmit)]) {
        start_timer(qp, StreamTimer::Idle, settings.keep_alive_idle, step);
    } else if (receiver.probes_sent == 0 && silence < settings.keep_alive_idle) {
        start_timer(qp, StreamTimer::Idle, settings.keep_alive_idle - silence, step);
    } else if (receiver.probes_sent++ >= settings.keep_alive_probes) {
        lose_connection(qp, Cause::ConnectionLost, step, Nuance::KeepAlive);
    } else {
        order_control(qp, Control::Probe, step);
        start_timer(qp, StreamTimer::Idle, settings.keep_alive_interval, step);
    }
}

}  // namespace

void close_stream(const CloseStream& command, TstormIwarp& qp, Step& step) {
    const CloseSettings& settings = command.settings;
    const bool allowed = settings.terminate ? qp.mode == StreamMode::Rdma : is_synchronized(qp);
    if (!admit(allowed, command.echo, step)) {
        return;
    }
    if (settings.terminate) {
        answer_with(begin_terminating(qp, {.code = settings.code, .cause = Cause::Requested}, step),
                    command.echo);
    } else if (qp.mode >= StreamMode::Closing) {
        step.finish_command(command.echo);  // The peer was first
    } else {
        // Before RDMA has started, what still arrives has no form to check.
        begin_closing(qp, qp.mode == StreamMode::Rdma ? StreamMode::Closing : StreamMode::Discarding, step);
        answer_with(mark(qp, Milestone::Close, step), command.echo);
    }
}

void host_terminate(const TstormTerminate& command, TstormIwarp& qp, Step& step) {
    const bool goes_on = qp.terminating && qp.state < TcpState::TimeWait;
    if (!admit(qp.hosting.host_terminates && (goes_on || qp.mode == StreamMode::Rdma), command.echo, step)) {
        return;
    }
    if (!goes_on) {
        begin_terminating(qp, {.cause = Cause::Requested}, step);
    }
    step.send(UstormTerminate{command});
}

void stop_qp(const TstormStopQp& command, TstormIwarp& qp, Step& step) {
    if (!admit(qp.common.state != QpState::Free, command.echo, step)) {
        return;
    }
    const bool destroys = command.cause == StopCause::Destroy;
    StreamMarker& marker =
        abort(qp, destroys ? Milestone::Destroyed : Milestone::Aborted, {.cause = Cause::Requested}, step);
    marker.sends_reset = marker.sends_reset && command.cause != StopCause::Silence;
    answer_with(marker, command.echo);
    if (destroys) {
        destroy(qp, step);
    }
}

void terminate(TstormIwarp& qp, const Offence& offence, Step& step) {
    if (offence.resets || qp.mode == StreamMode::Startup) {
        abort(qp, Milestone::Aborted, offence, step);
    } else if (qp.mode != StreamMode::Discarding) {
        begin_terminating(qp, offence, step);
    }
}

void stream_fault(const StreamFault& fault, TstormIwarp& qp, Step& step) {
    if (qp.hosting.is_datagram && !step.is_stale(qp.common) && qp.common.state == QpState::Created) {
        abort(qp, Milestone::Aborted, fault.offence, step);
    } else if (is_live(qp, step) && qp.state != TcpState::TimeWait) {
        terminate(qp, fault.offence, step);
        // Ustorm drops acknowledgements between its fault and the marker.
        acknowledge(qp, Urgency::Now, step);
    }
}

void qp_fault(const QpFault& fault, TstormIwarp& qp, Step& step) {
    stream_fault({{.cause = fault.cause}}, qp, step);
}

void take_terminate(const FpduView& fpdu, TstormIwarp& qp, Step& step) {
    step.took(Branch::Nak);
    const u32 bytes = lesser(fpdu.header.payload_bytes(), kMostTerminateBytes);
    const bool has_frame = qp.hosting.frame_buffer != HostAddress{};
    if (has_frame) {
        ReportFpdu& report = report_frame(qp, step);
        report.fpdu = fpdu;
        report.payload_bytes = bytes;
    } else {
        TerminateArrived message{.qp_handle = qp.handle, .bytes = bytes};
        copy_words(message.words, fpdu.words, sizeof fpdu.words / 8, step);
        step.send_to_function(message);
    }
    qp.sender.peer_terminated = qp.terminating = true;
    begin_closing(qp, StreamMode::Discarding, step);
    StreamMarker& marker = mark(qp, Milestone::PeerTerminated, step);
    marker.offence = {.cause = Cause::RemoteTermination, .fails_request = true};
    marker.has_frame = has_frame;
    marker.detail = terminate_control(fpdu.words);
}

void lose_connection(TstormIwarp& qp, Cause cause, Step& step, Nuance nuance) {
    abort(qp, Milestone::Aborted,
          {.cause = cause, .fails_request = cause == Cause::ConnectionLost, .nuance = nuance}, step);
}

void take_fin(TstormIwarp& qp, Step& step) {
    step.took(Branch::MissedResponse);
    TcpReceiver& receiver = qp.receiver;
    const bool cut_short = qp.mode == StreamMode::Rdma &&
                           (receiver.framed != receiver.expected || qp.ddp.send_open || qp.ddp.write_open);
    receiver.fin_taken = true;
    if (cut_short) {
        begin_terminating(qp, {.cause = Cause::BadLlpClose}, step);
    }
    acknowledge(qp, Urgency::Now, step);
    if (qp.state == TcpState::FinWait2) {
        finish_closing(qp, true, step);
        return;
    }
    qp.state = qp.state == TcpState::FinWait1 ? TcpState::Closing : TcpState::CloseWait;
    if (qp.mode < StreamMode::Closing) {
        begin_closing(qp, StreamMode::Closing, step);
        mark(qp, Milestone::PeerClosed, step);
    }
}

void fin_sent(TstormIwarp& qp) {
    qp.state = qp.state == TcpState::CloseWait ? TcpState::LastAck : TcpState::FinWait1;
}

void everything_acknowledged(TstormIwarp& qp, Step& step) {
    if (qp.state == TcpState::FinWait1) {
        qp.state = TcpState::FinWait2;
    } else if (qp.state == TcpState::Closing || qp.state == TcpState::LastAck) {
        finish_closing(qp, qp.state == TcpState::Closing, step);
    }
}

void idle_timer_expired(Microseconds now, TstormIwarp& qp, Step& step) {
    if (qp.state == TcpState::TimeWait) {
        forget_connection(qp, step);
    } else if (qp.mode >= StreamMode::Closing) {
        lose_connection(qp, Cause::ConnectionLost, step);
    } else {
        keep_alive(now, qp, step);
    }
}

}  // namespace stormsim::microcode::iwarp::tstorm
