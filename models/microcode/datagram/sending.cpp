// A turn sends one request as one frame. The request finishes when the packet builder has read it.

#include "models/microcode/datagram/datagram.h"
#include "models/microcode/datagram/formats.h"
#include "models/microcode/iwarp/xstorm/xstorm.h"
#include "models/microcode/personality.h"
#include "models/wire/tcp_headers.h"

namespace stormsim::microcode::datagram {
namespace {

using iwarp::xstorm::fail_request;

bool may_have_request(const XstormIwarp& qp) {
    return qp.rdmap.failure == Cause::None && personality::posted(qp.rdmap.ring) > 0;
}

u32 added_bytes(const DatagramOrder& order) {
    const TcpPath& path = order.route.path;
    return !order.routed ? 0
                         : EthernetHeader::kBytes + (path.tagged ? VlanTag::kBytes : 0) +
                               (is_ipv4(path.local) ? Ipv4Header::kBytes : Ipv6Header::kBytes);
}

/// False if it has failed the request.
bool check_request(XstormIwarp& qp, Step& step) {
    const SendRequest& request = qp.scratch.request;
    const OutboundDatagram& datagram = qp.scratch.datagram;
    if (request.cause != Cause::None) {
        fail_request(qp, request.cause, request.nuance, step);
    } else if (datagram.stage == RoutingStage::Failed) {
        fail_request(qp, Cause::BadWqe, Nuance::None, step);
    } else if (request.bytes > qp.largest_datagram ||
               request.bytes + added_bytes(datagram.order) > qp.largest_datagram) {
        fail_request(qp, Cause::BadLength, Nuance::TooLong, step);
    } else if (request.bytes == 0 || request.bytes < datagram.least_bytes) {
        fail_request(qp, Cause::BadLength, Nuance::None, step);
    }
    return qp.rdmap.failure == Cause::None;
}

void send_request(XstormIwarp& qp, Step& step) {
    step.took(Branch::Send);
    XstormIwarpScratch& scratch = qp.scratch;
    SendRequest& request = scratch.request;
    WorkRing& ring = qp.rdmap.ring;
    const u32 size = u32{ring.wqe_bytes} / kPositionUnit;
    step.send(SendDatagram{
        .frame = {HostAddress{raw(request.sges[0].address)}, request.bytes},
        .ticket = {ring.position | (size << LoggedMessage::kSizeShift),
                   static_cast<u8>(request.opcode | (request.signalled ? LoggedMessage::kSignalled : 0))},
        .order = scratch.datagram.order});
    personality::advance(ring, scratch.prefetch);
    request.loaded = false;
    scratch.datagram.stage = RoutingStage::Start;
}

}  // namespace

STORMSIM_SHARED_WORK void run_turn(XstormIwarp& qp, Step& step) {
    XstormIwarpScratch& scratch = qp.scratch;
    SendRequest& request = scratch.request;
    if (may_have_request(qp) && !request.loaded &&
        !personality::load(qp.rdmap.ring, scratch.prefetch, request, step)) {
        return;
    }
    if (!request.loaded || qp.rdmap.failure != Cause::None) {
        step.send(TurnDone{});
        return;
    }
    OutboundDatagram& datagram = scratch.datagram;
    if (request.cause == Cause::None && datagram.stage == RoutingStage::Start) {
        formats::begin_order(request, datagram, step);
    }
    if (datagram.stage == RoutingStage::Vector || datagram.stage == RoutingStage::Neighbour) {
        return;
    }
    if (!check_request(qp, step)) {
        step.send(TurnDone{});
        return;
    }
    send_request(qp, step);
    step.send(TurnDone{1, may_have_request(qp), true});
}

void route_arrived(const HmcData& reply, XstormIwarp& qp, Step& step) {
    formats::continue_order(reply, qp.scratch.datagram, step);
    run_turn(qp, step);
}

void datagram_fetched(const DatagramFetched& fetched, XstormIwarp& qp, Step& step) {
    RdmapSender& rdmap = qp.rdmap;
    if (step.is_stale(qp.common) || qp.phase != SendPhase::Datagram || rdmap.fault_raised) {
        step.took(Branch::Ignored);
        return;
    }
    if (fetched.readable) {
        iwarp::xstorm::finish_request(qp, {.place = fetched.ticket.place, .report = fetched.ticket.report},
                                      step);
    } else {
        rdmap.failure = Cause::QpCatastrophic;
        rdmap.failed_request = rdmap.finished;
        qp.failure_nuance = Nuance::None;
    }
    if (rdmap.failure != Cause::None) {
        iwarp::xstorm::raise_failure(qp, step);
    }
}

}  // namespace stormsim::microcode::datagram
