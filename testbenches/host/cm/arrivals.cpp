// Finds the connection of each message, and takes those that either side may get.

#include "testbenches/host/cm/roce_manager.h"

namespace stormsim::cm {
namespace {

const char* words_for(RejectReason reason) {
    switch (reason) {
        case RejectReason::NoResources: return "the peer could not make its QP ready";
        case RejectReason::Timeout: return "the peer gave up waiting";
        case RejectReason::InvalidService: return "nothing listens on that port";
        case RejectReason::InvalidTransport: return "the peer's QP is of another type";
        case RejectReason::StaleConnection: return "the peer takes the connection for a stale one";
        case RejectReason::InvalidMtu: return "the peer takes no path MTU that this end can offer";
        default: return "the peer rejected the connection";
    }
}

}  // namespace

void RoceManager::take_message(const IpAddress& peer, const CmMessage& message) {
    if (message.kind == MadKind::Req || message.kind == MadKind::SidrReq) {
        take_request(peer, message);
        return;
    }
    Connection* const connection = addressee(peer, message);
    if (message.kind == MadKind::Dreq) {
        if (connection != nullptr && connection->announced_qp != message.qp) {
            return;
        }
        if (connection != nullptr) {
            take_dreq(*connection);
        }
        // Without a connection, an earlier DREP may have been lost.
        port_.send(peer, {MadKind::Drep, message.transaction, message.receiver, message.sender});
        return;
    }
    if (connection == nullptr) {
        return;
    }
    if (message.kind == MadKind::Rep) {
        take_reply(*connection, message);
    } else if (message.kind == MadKind::SidrRep) {
        take_datagram_reply(*connection, message);
    } else if (message.kind == MadKind::Mra) {
        take_mra(*connection, message);
    } else if (message.kind == MadKind::Rej) {
        take_rejection(*connection, message);
    } else if (message.kind == MadKind::Rtu && connection->stage == Stage::Replying) {
        establish(*connection);
    } else if (message.kind == MadKind::Drep && connection->stage == Stage::Closing) {
        end(*connection);
    }
}

RoceManager::Connection* RoceManager::addressee(const IpAddress& peer, const CmMessage& message) {
    // A peer that gives up before any answer does not know our id.
    if (message.kind == MadKind::Rej && message.receiver == CommunicationId{}) {
        const auto found = by_peer_id_.find(key_of(peer, raw(message.sender)));
        return found != by_peer_id_.end() ? &connections_.at(found->second) : nullptr;
    }
    const auto found = by_id_.find(message.receiver);
    if (found == by_id_.end()) {
        return nullptr;
    }
    Connection& connection = connections_.at(found->second);
    const bool is_its_peer = connection.stage == Stage::Requesting
                                 ? message.kind != MadKind::Dreq
                                 : message.sender == connection.heard.sender;
    const bool is_its_kind = (connection.type() == QpType::Ud) == (message.kind == MadKind::SidrRep);
    return connection.peer == peer && is_its_peer && is_its_kind ? &connection : nullptr;
}

/// Only the first counts, so a peer cannot hold a connection up for ever.
void RoceManager::take_mra(Connection& connection, const CmMessage& mra) {
    const bool is_awaited = (connection.stage == Stage::Requesting && mra.subject == Subject::Req) ||
                            (connection.stage == Stage::Replying && mra.subject == Subject::Rep);
    if (is_awaited && !std::exchange(connection.extended, true)) {
        set_deadline(connection, deadline_after(core_.platform.now(),
                                                duration_of(mra.local_timeout) + connection.patience));
    }
}

void RoceManager::take_rejection(Connection& connection, const CmMessage& rejection) {
    if (connection.stage >= Stage::Established) {
        end(connection);
    } else if (connection.stage == Stage::Requesting && rejection.reason == RejectReason::InvalidMtu &&
               rejection.mtu_log2 >= 8 && rejection.mtu_log2 < connection.sent.mtu_log2) {
        request(connection, rejection.mtu_log2);
    } else {
        fail(connection, {.step = rejection.reason == RejectReason::Timeout ? ConnectionStep::Failed
                                                                            : ConnectionStep::Rejected,
                          .peer = {.private_data = rejection.private_data},
                          .vendor_code = raw(rejection.reason),
                          .reason = words_for(rejection.reason)});
    }
}

void RoceManager::take_dreq(Connection& connection) {
    if (connection.stage >= Stage::Established) {
        end(connection);
    } else {
        fail(connection, {.step = ConnectionStep::Failed,
                          .cause = Cause::ConnectionReset,
                          .reason = "the connection ended during its start-up"});
    }
}

}  // namespace stormsim::cm
