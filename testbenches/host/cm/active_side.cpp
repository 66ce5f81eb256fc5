// The end that asks for a connection.

#include "models/wire/segment.h"
#include "testbenches/host/cm/negotiation.h"
#include "testbenches/host/cm/roce_manager.h"

namespace stormsim::cm {

/// A request with another MTU is a new one, and must not pass for a duplicate.
void RoceManager::request(Connection& connection, u8 mtu_log2) {
    const RoceOptions& options = connection.options;
    const ReadLimits reads = own_limits(connection.own, connection.facts.attributes);
    take_id(connection);
    CmMessage message =
        message_for(connection, connection.type() == QpType::Ud ? MadKind::SidrReq : MadKind::Req);
    message.transport = transport_of(connection.type());
    message.starting_psn = options.receive_psn;
    message.responder_resources = reads.inbound;
    message.initiator_depth = reads.outbound;
    message.retries = options.retries;
    message.rnr_retries = options.rnr_retries;
    message.mtu_log2 = mtu_log2;
    message.has_srq = connection.facts.attributes.srq != SrqNumber::None;
    message.remote_timeout = message.local_timeout = time_code_for(options.cm_timeout);
    message.ack_timeout = ack_timeout_code(options.ack_timeout_microseconds);
    message.cm_retries = options.cm_retries;
    message.local_gid = address();
    message.remote_gid = connection.peer;
    message.flow_label = options.flow_label;
    message.traffic_class = options.traffic_class;
    message.hop_limit = options.hop_limit != 0 ? options.hop_limit : kUsualHopLimit;
    message.addressing = connection.sent.addressing;
    message.private_data = connection.own.private_data;
    send_until_answered(connection, Stage::Requesting, std::move(message));
}

void RoceManager::take_reply(Connection& connection, const CmMessage& reply) {
    if (connection.stage == Stage::Established && connection.initiator) {
        port_.send(connection.peer, message_for(connection, MadKind::Rtu));  // The first was lost
    }
    if (connection.stage != Stage::Requesting) {
        return;
    }
    connection.heard = reply;
    connection.path = path_in(connection.sent, port_.path_to(connection.peer, reply.qp));
    connection.agreed =
        agree(connection.sent, reply, connection.options, connection.own, connection.facts.attributes);
    if (connection.has_ticket()) {
        set_deadline(connection, kForever);
        connection.stage = Stage::Confirming;
        report(connection, {.step = ConnectionStep::Requested});
        return;
    }
    const auto give_up = [&](RejectReason code, const char* reason) {
        send_rejection(connection, code);
        fail(connection, {.step = ConnectionStep::Failed, .vendor_code = raw(code), .reason = reason});
    };
    if (connection.type() == QpType::Rc && reply.initiator_depth > connection.sent.responder_resources) {
        give_up(RejectReason::TooFewResponderResources, "the peer would send more Reads than this end takes");
        return;
    }
    try {
        verbs_.ready_qp(connection.qp, connection.agreed, connection.path, Key{});
    } catch (const VerbsError&) {
        give_up(RejectReason::NoResources, "the QP could not be made ready");
        return;
    }
    send_rtu(connection);
    report(connection, {.step = ConnectionStep::Established});
}

void RoceManager::send_rtu(Connection& connection) {
    set_deadline(connection, kForever);
    connection.stage = Stage::Established;
    by_peer_qp_[key_of(connection.peer, raw(connection.heard.qp))] = connection.qp;
    port_.send(connection.peer, message_for(connection, MadKind::Rtu));
}

void RoceManager::take_datagram_reply(Connection& connection, const CmMessage& reply) {
    connection.heard = reply;
    if (reply.status != SidrStatus::Valid) {
        fail(connection,
             {.step = ConnectionStep::Rejected,
              .vendor_code = raw(reply.status),
              .reason = reply.status == SidrStatus::Unsupported ? "nothing listens on that port"
                                                                : "the peer rejected the request"});
        return;
    }
    const QpNumber qp = connection.qp;
    connection.path = path_in(connection.sent, port_.path_to(connection.peer, reply.qp));
    connection.agreed.mtu_log2 = mtu_log2_;
    release(connection);
    report(connection, {.step = ConnectionStep::Established});
    connections_.erase(qp);
}

}  // namespace stormsim::cm
