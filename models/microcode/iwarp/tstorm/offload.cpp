// Connections that the host has opened: taking one over, suspending it, and giving its variables back.

#include "models/microcode/iwarp/terms.h"
#include "models/microcode/iwarp/tstorm/tstorm.h"

namespace stormsim::microcode::iwarp::tstorm {
namespace {

/// Keeps the sums of RFC 6298 within 32 bits.
constexpr u32 kLargestEstimate = 1U << 30U;
/// The host's room does not narrow the window.
constexpr u32 kHostsRoom = 1U << 31U;

bool has_ended(const TstormIwarp& qp) {
    return qp.common.state == QpState::Error || qp.state == TcpState::TimeWait;
}

RdmaState rdma_state_of(const TstormIwarp& qp) {
    if (qp.common.state == QpState::Free) {
        return RdmaState::None;
    }
    if (has_ended(qp)) {
        return qp.hosting.was_aborted || qp.terminating ? RdmaState::Error : RdmaState::Idle;
    }
    if (qp.mode < StreamMode::Closing) {
        return qp.mode == StreamMode::Rdma ? RdmaState::Rts : RdmaState::Idle;
    }
    return qp.terminating ? RdmaState::Terminate : RdmaState::Closing;
}

TcpVariables variables_of(const TstormIwarp& qp) {
    const TcpSender& sender = qp.sender;
    return {.send_next = sender.recovery == Recovery::Timeout ? later(sender.resent, sender.unacknowledged)
                                                              : sender.sent,
            .send_max = sender.sent,
            .send_unacknowledged = sender.unacknowledged,
            .window_sequence = sender.window_sequence,
            .receive_next = next_expected(qp.receiver),
            .send_window = sender.window,
            .receive_window = qp.settings.receive_window,
            .congestion_window = sender.congestion_window,
            .threshold = sender.threshold,
            .smoothed_rtt = sender.smoothed_rtt,
            .rtt_variation = sender.rtt_variation,
            .recent_timestamp = qp.receiver.recent_timestamp,
            .retries_used = sender.retries_used,
            .probes_sent = qp.receiver.probes_sent,
            .state = qp.state};
}

bool can_begin(const OffloadSettings& settings) {
    const TcpVariables& variables = settings.variables;
    return variables.state == TcpState::Established && variables.send_max == variables.send_unacknowledged &&
           (!settings.rdma.receive_markers ||
            (raw(variables.receive_next) - settings.receive_marker_offset) % 4 == 0);
}

bool continues(const TstormIwarp& qp, const OffloadSettings& settings) {
    const TcpVariables& variables = settings.variables;
    const TcpPath& path = qp.hosting.path;
    // What was on its way to or from a host that repairs FPDUs is counted even while frozen.
    const u32 most_since = qp.receiver.host_repairs ? qp.settings.receive_window : 0;
    return variables.state == qp.state && variables.send_unacknowledged == qp.sender.unacknowledged &&
           variables.send_max == qp.sender.sent &&
           distance(variables.receive_next, next_expected(qp.receiver)) <= most_since &&
           settings.path.local == path.local && settings.path.remote == path.remote &&
           settings.path.local_port == path.local_port && settings.path.remote_port == path.remote_port &&
           settings.rdma.crc == qp.ddp.framing.crc && settings.rdma.receive_markers == qp.ddp.framing.markers;
}

void begin(TstormIwarp& qp, const OffloadSettings& settings, Step& step) {
    step.took(Branch::FirstPacket);
    const RdmaSettings& rdma = settings.rdma;
    const TcpSequence next = settings.variables.receive_next;
    qp.common.state = QpState::Connected;
    qp.state = TcpState::Established;
    qp.mode = StreamMode::Rdma;
    qp.is_ipv4 = is_ipv4(settings.path.local);
    qp.hosting.path = settings.path;
    TcpReceiver& receiver = qp.receiver;
    receiver.host_repairs = settings.reassembly_bytes == 0;
    receiver.ring = settings.reassembly_ring;
    receiver.ring_bytes = receiver.host_repairs ? kHostsRoom : settings.reassembly_bytes;
    receiver.first = receiver.expected = receiver.committed = receiver.target = next;
    receiver.framed = receiver.needed = receiver.acknowledged = next;
    receiver.edge = next + lesser(settings.variables.receive_window, receiver.ring_bytes);
    qp.ddp = {.origin = rdma.receive_markers ? marker_before(next, settings.receive_marker_offset) : next,
              .framing = {0, rdma.receive_markers, rdma.crc},
              .send_msn = 1,
              .read_msn = 1,
              .version = rdma.version,
              .awaits_first = true};
    TcpSender& sender = qp.sender;
    sender.unacknowledged = sender.sent = settings.variables.send_max;
    sender.recover = sender.sent - 1;
    step.send(AddConnection{settings.path});
    step.send(StartFraming{qp.ddp.origin, qp.ddp.framing});
}

void load(TstormIwarp& qp, const OffloadSettings& settings) {
    const TcpVariables& variables = settings.variables;
    qp.common.traffic_class = settings.tcp.traffic_class;
    qp.settings = settings.tcp;
    qp.settings.receive_window = variables.receive_window;
    qp.terms = terms_of(settings);
    qp.hosting.exception_qp = settings.exception_qp;
    qp.receiver.recent_timestamp = variables.recent_timestamp;
    qp.receiver.probes_sent = variables.probes_sent;
    TcpSender& sender = qp.sender;
    sender.window_sequence = variables.window_sequence;
    sender.window = variables.send_window;
    sender.congestion_window = variables.congestion_window;
    sender.threshold = variables.threshold;
    sender.smoothed_rtt = lesser(variables.smoothed_rtt, kLargestEstimate);
    sender.rtt_variation = lesser(variables.rtt_variation, kLargestEstimate);
    sender.retries_used = variables.retries_used;
    sender.rto = settings.tcp.initial_rto;
    if (sender.smoothed_rtt != 0) {
        set_rto(qp);
    }
    if (variables.send_next != variables.send_max) {
        sender.recovery = Recovery::Timeout;
        sender.recover = sender.lost = sender.sent;
        sender.resent = variables.send_next;
    }
}

void thaw(TstormIwarp& qp, Step& step) {
    qp.frozen = false;
    if (qp.settings.keep_alive_idle > 0 && qp.mode == StreamMode::Rdma) {
        start_timer(qp, StreamTimer::Idle, qp.settings.keep_alive_idle, step);
    }
    grant_window(qp, step);
}

}  // namespace

void create_hosted_qp(const TstormCreateHostedQp& command, TstormIwarp& qp, Step& step) {
    if (try_create(qp, command.settings.qp, command.echo, step)) {
        const QpExtras& extras = command.settings.extras;
        qp.hosting.frame_buffer = extras.frame_buffer;
        qp.hosting.partial_buffer = extras.partial_buffer;
        qp.hosting.is_datagram = extras.largest_datagram != 0;
        step.send(UstormCreateHostedQp{command});
    }
}

// Xstorm is told directly, so that no news of the connection can reach it first.
void offload(const TstormOffload& command, TstormIwarp& qp, Step& step) {
    const OffloadSettings& settings = command.settings;
    const bool is_new = qp.common.state == QpState::Created && !qp.hosting.is_datagram;
    if (!admit(is_new || qp.frozen, command.echo, step)) {
        return;
    }
    if (!(is_new ? can_begin(settings) : continues(qp, settings))) {
        step.took(Branch::Failed);
        step.finish_command(command.echo, CommandResult::BadParameter);
        return;
    }
    step.send(SetWireTraits{settings.traits, settings.exception_qp, settings.reassembly_bytes == 0});
    if (is_new) {
        begin(qp, settings, step);
    }
    load(qp, settings);
    step.send(UstormOffload{command});
    step.send(XstormOffload{command});
    thaw(qp, step);
}

void suspend(const SuspendStream& command, TstormIwarp& qp, Step& step) {
    if (admit(qp.mode == StreamMode::Rdma && !qp.suspended, command.echo, step)) {
        qp.suspended = true;
        answer_with(mark(qp, Milestone::Suspended, step), command.echo);
    }
}

void resume(const ResumeStream& command, TstormIwarp& qp, Step& step) {
    if (admit(qp.suspended, command.echo, step)) {
        qp.suspended = false;
        thaw(qp, step);
        restart_retransmit_timer(qp, step);
        acknowledge(qp, Urgency::Now, step);
        answer_with(mark(qp, Milestone::Resumed, step), command.echo);
    }
}

void upload(const UploadStream& command, TstormIwarp& qp, Step& step) {
    const bool allowed = command.freezes ? qp.suspended : qp.common.state != QpState::Free;
    qp.frozen = qp.frozen || (allowed && command.freezes);
    step.send_to_function(
        StreamUploaded{.variables = variables_of(qp),
                       .qp = step.object().index,
                       .echo = command.echo,
                       .state = rdma_state_of(qp),
                       .result = allowed ? CommandResult::Success : CommandResult::WrongState});
}

void flush(const TstormFlush& command, TstormIwarp& qp, Step& step) {
    if (admit(has_ended(qp), command.echo, step)) {
        step.send(UstormFlush{command});
    }
}

void echo_event(const EchoEvent& command, TstormIwarp& qp, Step& step) {
    if (admit(qp.common.state != QpState::Free, command.echo, step)) {
        step.send_to_function(RaiseEvent{.handle = qp.handle,
                                         .event = AsyncEvent::HostEvent,
                                         .detail = command.detail,
                                         .index = static_cast<u16>(step.object().index),
                                         .rdma_state = rdma_state_of(qp),
                                         .tcp_state = qp.state});
        step.finish_command(command.echo);
    }
}

}  // namespace stormsim::microcode::iwarp::tstorm
