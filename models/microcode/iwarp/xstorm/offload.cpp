// Xstorm's part of a connection that the host has opened, and of an end that the host directs.

#include "models/microcode/iwarp/terms.h"
#include "models/microcode/iwarp/xstorm/xstorm.h"
#include "models/microcode/personality.h"

namespace stormsim::microcode::iwarp::xstorm {
namespace {

void begin(XstormIwarp& qp, const OffloadSettings& settings, Step& step) {
    step.took(Branch::FirstPacket);
    const TcpVariables& variables = settings.variables;
    const TcpSequence next = variables.send_max;
    XstormTcp& tcp = qp.tcp;
    tcp.acknowledged = tcp.sent = tcp.limit = tcp.resent = qp.log.open_start = next;
    tcp.announced = variables.receive_next;
    tcp.ack.state = {
        variables.receive_next, variables.recent_timestamp,
        static_cast<u16>(lesser<u32>(variables.receive_window >> tcp.terms.receive_scale, 0xffff))};
    RdmapSender& rdmap = qp.rdmap;
    rdmap.settings = settings.rdma;
    rdmap.settings.rtr = Rtr::None;
    rdmap.settings.mulpdu = mulpdu_of(settings.rdma, tcp.terms);
    rdmap.origin = marker_before(next, settings.send_marker_offset);
    rdmap.send_msn = rdmap.read_msn = 1;
    rdmap.may_send = settings.rdma.may_send_first;
    qp.phase = SendPhase::Rdma;
    qp.tcp_state = TcpState::Established;
    qp.may_stream = true;
    // Until Tstorm's first word of the window, which follows this.
    tcp.blocked = true;
    // The host may have posted without a doorbell.
    if (qp.policy.polls_rings) {
        personality::ring_doorbell(rdmap.ring, 0);
    }
}

}  // namespace

void create_hosted_qp(const XstormCreateHostedQp& command, XstormIwarp& qp, Step& step) {
    const QpExtras& extras = command.settings.extras;
    set_up(qp, command.settings.qp, step);
    qp.rdmap.ring.shadow = extras.send_shadow;
    qp.largest_datagram = extras.largest_datagram;
    qp.phase = extras.largest_datagram != 0 ? SendPhase::Datagram : SendPhase::Unopened;
    step.finish_command(command.echo);
}

void offload(const XstormOffload& command, XstormIwarp& qp, Step& step) {
    const OffloadSettings& settings = command.settings;
    qp.common.traffic_class = settings.tcp.traffic_class;
    qp.common.pd = settings.pd;
    qp.rights = settings.rights;
    qp.tcp.path = settings.path;
    qp.tcp.terms = terms_of(settings);
    if (qp.phase == SendPhase::Unopened) {
        begin(qp, settings, step);
    }
    RdmapSender& rdmap = qp.rdmap;
    rdmap.settings.outbound_read_limit =
        static_cast<u8>(lesser<u32>(settings.rdma.outbound_read_limit, kMostReads));
    rdmap.settings.inbound_read_limit =
        static_cast<u8>(lesser<u32>(settings.rdma.inbound_read_limit, rdmap.peer_reads.entries / 2));
    rdmap.waits = false;
    step.finish_command(command.echo);
}

void host_terminate(const XstormTerminate& command, XstormIwarp& qp, Step& step) {
    const TerminateSettings& settings = command.settings;
    qp.fin_follows = qp.fin_follows || settings.sends_fin;
    if (qp.phase == SendPhase::Halted && settings.bytes > 0 && qp.rdmap.startup.bytes == 0) {
        step.took(Branch::Nak);
        qp.rdmap.startup = {settings.payload, settings.bytes};
        qp.phase = SendPhase::Terminating;
        want_turn(qp, step);
    } else if (qp.phase == SendPhase::Halted) {
        qp.phase = settings.sends_fin ? SendPhase::Closing : SendPhase::Halted;
        release_withheld(qp, step);
        want_answer_turn(qp, step);
    }
    step.finish_command(command.echo);
}

void flush(const XstormFlush& command, XstormIwarp& qp, Step& step) {
    if (command.settings.sends) {
        Completion& completion = complete_requests(qp, Status::Flushed, Cause::None, step);
        completion.bytes = command.settings.send_code;
        completion.position = static_cast<u16>(qp.unfinished_position / kPositionUnit);
    }
    step.send_to(qp.send_cq, SendCqMarker{command.echo, qp.receive_cq});
}

}  // namespace stormsim::microcode::iwarp::xstorm
