// From a new QP, through TCP's handshake and the host's MPA start-up, to RDMA.

#include "models/microcode/iwarp/terms.h"
#include "models/microcode/iwarp/tstorm/tstorm.h"
#include "models/microcode/personality.h"
#include "models/microcode/qp_common.h"

namespace stormsim::microcode::iwarp::tstorm {
namespace {

/// RFC 9293 section 3.7.1: what a peer that announces nothing can take.
constexpr u32 kDefaultIpv4Mss = 536;
constexpr u32 kDefaultIpv6Mss = 1220;
/// Linux's floor, which leaves room for the options.
constexpr u32 kSmallestMss = 48;

TcpTerms agree(const TstormIwarp& qp, const PeerSyn& peer) {
    const TcpSettings& ours = qp.settings;
    const bool scaled = ours.window_scale && peer.has_window_scale;
    const bool timestamps = ours.timestamps && peer.has_timestamps;
    const u32 peer_mss = peer.mss != 0 ? peer.mss : (qp.is_ipv4 ? kDefaultIpv4Mss : kDefaultIpv6Mss);
    const u32 smaller = lesser<u32>(ours.mss, peer_mss);
    const u32 mss =
        (smaller < kSmallestMss ? kSmallestMss : smaller) - (timestamps ? kTimestampOptionBytes : 0);
    return {.initial_window = initial_window(ours, mss),
            .mss = static_cast<u16>(mss),
            .announced_mss = ours.mss,
            .send_scale = scaled ? lesser(peer.window_scale, kLargestWindowScale) : u8{0},
            .receive_scale = scaled ? window_scale_for(ours.receive_window) : u8{0},
            .scaled = scaled,
            .timestamps = timestamps,
            .sack = ours.sack && peer.sack_permitted,
            .nagle = ours.nagle};
}

/// A SYN's window is never scaled.
u16 syn_window(const TstormIwarp& qp) {
    return static_cast<u16>(lesser<u32>(qp.settings.receive_window, 0xffff));
}

void learn_peer(TstormIwarp& qp, const PeerSyn& peer, u32 received) {
    TcpReceiver& receiver = qp.receiver;
    qp.terms = agree(qp, peer);
    receiver.first = peer.sequence + 1;
    const TcpSequence next = receiver.first + received;
    receiver.expected = receiver.committed = receiver.target = receiver.framed = receiver.needed = next;
    receiver.acknowledged = qp.sender.window_sequence = next;
    receiver.edge = next + syn_window(qp);
    receiver.recent_timestamp = peer.timestamp;
}

StreamOpened& tell_xstorm(const TstormIwarp& qp, Opening opening, Step& step) {
    auto& opened = step.start<StreamOpened>();
    opened = {.terms = qp.terms,
              .ack = {qp.receiver.expected, qp.receiver.recent_timestamp, syn_window(qp)},
              .initial_sequence = qp.sender.sent - 1,
              .opening = opening,
              .traffic_class = qp.settings.traffic_class};
    return opened;
}

bool can_send(const TstormIwarp& qp) {
    return qp.state == TcpState::Established && qp.mode == StreamMode::Startup;
}

}  // namespace

bool admit(bool allowed, Echo echo, Step& step) {
    if (!allowed) {
        step.took(Branch::Refused);
        step.finish_command(echo, CommandResult::WrongState);
    }
    return allowed;
}

bool try_create(TstormIwarp& qp, const QpSettings& settings, Echo echo, Step& step) {
    if (!admit(qp.common.state == QpState::Free, echo, step)) {
        return false;
    }
    create(qp.common, settings);
    qp.handle = settings.handle;
    qp.hosting.host_terminates = personality::policy_of(settings.personality).host_terminates;
    return true;
}

void create_qp(const TstormCreateQp& command, TstormIwarp& qp, Step& step) {
    if (try_create(qp, command.settings, command.echo, step)) {
        step.send(UstormCreateQp{command});
    }
}

void open_stream(const OpenStream& command, TstormIwarp& qp, Step& step) {
    if (!admit(qp.common.state == QpState::Created && !qp.hosting.is_datagram, command.echo, step)) {
        return;
    }
    const OpenSettings& settings = command.settings;
    const bool active = settings.opening == Opening::Active;
    const bool established = settings.opening == Opening::Established;
    qp.common.state = QpState::Connected;
    qp.common.traffic_class = settings.tcp.traffic_class;
    qp.state = active ? TcpState::SynSent : TcpState::SynReceived;
    qp.settings = settings.tcp;
    qp.is_ipv4 = is_ipv4(settings.path.local);
    qp.receiver.ring = settings.reassembly_ring;
    qp.receiver.ring_bytes = settings.reassembly_bytes;
    TcpSender& sender = qp.sender;
    sender.unacknowledged = sender.limit = sender.recover = settings.initial_sequence;
    sender.sent = settings.initial_sequence + 1;
    sender.rto = settings.tcp.initial_rto;
    if (active) {
        qp.terms = agree(qp, {.has_window_scale = true, .has_timestamps = true, .sack_permitted = true});
    } else {
        step.took(Branch::Responding);
        learn_peer(qp, settings.peer, established ? settings.received : 0);
    }

    step.send(AddConnection{settings.path});
    StreamOpened& opened = tell_xstorm(qp, settings.opening, step);
    opened.path = settings.path;
    opened.echo = command.echo;
    if (established) {
        synchronize(qp, u32{settings.peer.window} << qp.terms.send_scale, step);
        acknowledge(qp, settings.received > 0 ? Urgency::Duplicate : Urgency::Later, step);
    } else {
        restart_retransmit_timer(qp, step);
    }
}

void take_syn(const SegmentArrived& segment, TstormIwarp& qp, Step& step) {
    step.took(Branch::FirstPacket);
    const TcpHeaders& tcp = segment.tcp;
    const bool acknowledges = has_any(tcp.flags, TcpFlags::Ack);
    const bool resets = has_any(tcp.flags, TcpFlags::Rst);
    if (acknowledges && tcp.acknowledgement != qp.sender.sent) {
        if (!resets) {
            order_control(qp, Control::Reset, step, tcp.acknowledgement);
        }
    } else if (resets) {
        if (acknowledges) {
            lose_connection(qp, Cause::ConnectionReset, step);
        }
    } else if (has_any(tcp.flags, TcpFlags::Syn)) {
        learn_peer(qp, peer_syn(tcp, segment.options), 0);
        if (acknowledges) {
            synchronize(qp, tcp.window, step);
            acknowledge(qp, Urgency::Duplicate, step);
        } else {
            qp.state = TcpState::SynReceived;
            tell_xstorm(qp, Opening::Passive, step);
        }
    }
}

void synchronize(TstormIwarp& qp, u32 window, Step& step) {
    TcpSender& sender = qp.sender;
    // After a lost SYN, RFC 5681 starts with one segment and RFC 6298 with three times the timeout.
    const bool lost_syn = sender.backoff > 0;
    qp.state = TcpState::Established;
    sender.unacknowledged = sender.sent;
    sender.window = window;
    sender.congestion_window = lost_syn ? qp.terms.mss : qp.terms.initial_window;
    sender.threshold = kLargestWindow;
    sender.rto *= lost_syn ? 3 : 1;
    sender.backoff = sender.retries_used = 0;
    stop_timer(qp, StreamTimer::Retransmit, step);
    if (qp.settings.keep_alive_idle > 0) {
        start_timer(qp, StreamTimer::Idle, qp.settings.keep_alive_idle, step);
    }
    grant_window(qp, step);
    mark(qp, Milestone::Synchronized, step).terms = qp.terms;
}

void send_startup(const TstormSendStartup& command, TstormIwarp& qp, Step& step) {
    if (admit(can_send(qp) && !qp.startup_sent, command.echo, step)) {
        qp.startup_sent = true;
        step.send(XstormSendStartup{command});
    }
}

void start_rdma(const TstormStartRdma& command, TstormIwarp& qp, Step& step) {
    const RdmaSettings& settings = command.settings;
    TcpReceiver& receiver = qp.receiver;
    const TcpSequence origin = receiver.first + settings.consumed;
    if (!admit(
            can_send(qp) && distance(receiver.framed, origin) <= distance(receiver.framed, receiver.expected),
            command.echo, step)) {
        return;
    }
    qp.mode = StreamMode::Rdma;
    qp.ddp = {.origin = origin,
              .framing = {0, settings.receive_markers, settings.crc},
              .send_msn = 1,
              .read_msn = 1,
              .version = settings.version,
              .rtr = settings.rtr,
              .awaits_first = !settings.initiator};
    receiver.framed = receiver.needed = origin;
    step.send(StartFraming{origin, qp.ddp.framing});
    step.send(UstormStartRdma{command});
    frame_spilled(qp, step);
}

}  // namespace stormsim::microcode::iwarp::tstorm
