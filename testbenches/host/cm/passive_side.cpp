// The end that listens.

#include <algorithm>

#include "testbenches/host/cm/negotiation.h"
#include "testbenches/host/cm/roce_manager.h"

namespace stormsim::cm {
namespace {

/// What rdma_cm asks for while its application decides: 69 s.
constexpr TimeCode kTimeToDecide{24};

}  // namespace

void RoceManager::take_request(const IpAddress& peer, const CmMessage& request) {
    const bool is_req = request.kind == MadKind::Req;
    if (is_req && answer_duplicate(peer, request)) {
        return;
    }
    const auto listener = listeners_.find(request.service);
    if (listener == listeners_.end()) {
        turn_down(peer, request, {RejectReason::InvalidService});
        return;
    }
    std::deque<QpNumber>& qps = listener->second;
    while (!qps.empty() && !connections_.at(qps.front()).has_ticket() &&
           services_.facts_of_qp(qps.front()).phase == QpPhase::Error) {
        connections_.erase(take_first(qps));
    }
    if (qps.empty()) {
        return;  // As with a full backlog, the peer will ask again
    }
    Connection& connection = connections_.at(qps.front());
    if (const std::optional<RejectReason> fault = fault_in(peer, request, connection)) {
        turn_down(peer, request, {*fault}, connection.options.mtu_log2);
        return;
    }
    // The peer has used its QP again, so our connection to that is dead.
    if (const auto stale = by_peer_qp_.find(key_of(peer, raw(request.qp)));
        is_req && stale != by_peer_qp_.end()) {
        turn_down(peer, request, {RejectReason::StaleConnection});
        if (Connection& old = connections_.at(stale->second); old.stage == Stage::Established) {
            disconnect(old);
        }
        return;
    }
    qps.pop_front();
    if (connection.has_ticket()) {
        add_listener(issue_ticket(connection.service));
    }
    connection.stage = Stage::Deciding;
    connection.peer = peer;
    connection.heard = request;
    connection.path = path_in(request, port_.path_to(peer, request.qp));
    connection.agreed.mtu_log2 = is_req ? request.mtu_log2 : mtu_log2_;
    if (is_req) {
        take_id(connection);
        by_peer_id_[key_of(peer, raw(request.sender))] = by_peer_qp_[key_of(peer, raw(request.qp))] =
            connection.qp;
    }
    if (connection.accepts_at_once) {
        reply(connection);
    } else {
        report(connection, {.step = ConnectionStep::Requested});
    }
}

bool RoceManager::answer_duplicate(const IpAddress& peer, const CmMessage& request) {
    while (!refusal_ends_.empty() && refusal_ends_.begin()->first < core_.platform.now()) {
        refusals_.erase(refusal_ends_.extract(refusal_ends_.begin()).mapped());
    }
    const PeerKey key = key_of(peer, raw(request.sender));
    if (const auto refusal = refusals_.find(key); refusal != refusals_.end()) {
        turn_down(peer, request, refusal->second);
        return true;
    }
    const auto known = by_peer_id_.find(key);
    if (known == by_peer_id_.end()) {
        return false;
    }
    const Connection& connection = connections_.at(known->second);
    if (connection.stage == Stage::Deciding) {
        CmMessage mra = message_for(connection, MadKind::Mra);
        mra.local_timeout = kTimeToDecide;
        port_.send(peer, mra);
    } else if (connection.stage == Stage::Replying) {
        port_.send(peer, connection.sent);
    }
    return true;
}

std::optional<RejectReason> RoceManager::fault_in(const IpAddress& peer, const CmMessage& request,
                                                  const Connection& listener) const {
    if ((listener.type() == QpType::Ud) != (request.kind == MadKind::SidrReq)) {
        return RejectReason::InvalidService;
    }
    if (!request.addressing || request.addressing->destination != address()) {
        return RejectReason::Consumer;
    }
    if (request.kind == MadKind::SidrReq) {
        return std::nullopt;
    }
    if (request.transport != transport_of(listener.type())) {
        return RejectReason::InvalidTransport;
    }
    if (request.local_gid != peer || request.remote_gid != address()) {
        return RejectReason::InvalidGid;
    }
    if (request.mtu_log2 < 8 || request.mtu_log2 > listener.options.mtu_log2) {
        return RejectReason::InvalidMtu;
    }
    return std::nullopt;
}

void RoceManager::turn_down(const IpAddress& peer, const CmMessage& request, const Refusal& refusal,
                            u8 mtu_log2) {
    port_.send(peer, {.kind = request.kind == MadKind::Req ? MadKind::Rej : MadKind::SidrRep,
                      .transaction = request.transaction,
                      .receiver = request.sender,
                      .service = request.service,
                      .guid = guid_of(port_.interface().mac),
                      .mtu_log2 = mtu_log2,
                      .subject = Subject::Req,
                      .reason = refusal.reason,
                      .status = SidrStatus::Unsupported,
                      .private_data = refusal.private_data});
}

/// The QP takes packets before the peer hears of it, and sends none until the peer's is known to take them.
void RoceManager::reply(Connection& connection) {
    if (connection.type() == QpType::Ud) {
        answer_datagram_request(connection, SidrStatus::Valid, connection.own.private_data);
        return;
    }
    const QpAttributes& attributes = connection.facts.attributes;
    connection.agreed =
        agree(connection.heard, connection.heard, connection.options, connection.own, attributes);
    try {
        if (connection.has_ticket()) {
            // Its QP has these already, so the peer must hear them as they are.
            const ReadLimits reads = own_limits(connection.own, attributes);
            connection.agreed.inbound_read_limit = reads.inbound;
            connection.agreed.outbound_read_limit = reads.outbound;
        } else {
            verbs_.modify_qp(connection.qp,
                             change_to_receive(connection.agreed, connection.path, connection.type()));
        }
    } catch (const VerbsError&) {
        send_rejection(connection, RejectReason::NoResources);
        fail(connection, {.step = ConnectionStep::Failed, .reason = "the QP could not be made ready"},
             {RejectReason::NoResources});
        return;
    }
    CmMessage message = message_for(connection, MadKind::Rep);
    message.transport = connection.heard.transport;
    message.starting_psn = connection.agreed.receive_psn;
    message.responder_resources = connection.agreed.inbound_read_limit;
    message.initiator_depth = connection.agreed.outbound_read_limit;
    message.rnr_retries = connection.options.rnr_retries;
    message.has_srq = attributes.srq != SrqNumber::None || connection.type() == QpType::XrcReceive;
    message.private_data = connection.own.private_data;
    send_until_answered(connection, Stage::Replying, std::move(message));
}

/// A datagram QP then listens again, if its port still does.
void RoceManager::answer_datagram_request(Connection& connection, SidrStatus status,
                                          std::vector<u8> private_data) {
    const QpNumber qp = connection.qp;
    CmMessage message = message_for(connection, MadKind::SidrRep);
    message.status = status;
    message.qp = status == SidrStatus::Valid ? qp : QpNumber{};
    message.queue_key = status == SidrStatus::Valid ? connection.options.queue_key : Key{};
    message.private_data = std::move(private_data);
    port_.send(connection.peer, message);
    if (const auto listener = listeners_.find(connection.service); listener != listeners_.end()) {
        connection.stage = Stage::Listening;
        listener->second.push_back(qp);
    } else {
        connections_.erase(qp);
    }
}

void RoceManager::establish(Connection& connection) {
    set_deadline(connection, kForever);
    try {
        if (!connection.has_ticket()) {
            verbs_.modify_qp(connection.qp, change_to_send(connection.agreed, connection.type()));
        }
    } catch (const VerbsError&) {
        // The peer's first request may have stopped the QP. It is connected all the same, and flushes.
        verbs_.move_to_error(connection.qp);
    }
    connection.stage = Stage::Established;
    report(connection, {.step = ConnectionStep::Established});
}

}  // namespace stormsim::cm
