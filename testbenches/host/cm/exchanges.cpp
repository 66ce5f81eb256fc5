// The manager's thread, messages that await an answer, and how connections end.

#include "testbenches/host/cm/roce_manager.h"

namespace stormsim::cm {

RoceManager::Turn::Turn(RoceManager& manager) : manager_(manager) {
    ++manager.waiting_for_turn_;
    manager.core_.wait_for(kForever, [&] { return !manager.is_busy_; });
    --manager.waiting_for_turn_;
    manager.is_busy_ = true;
}

RoceManager::Turn::~Turn() {
    RoceManager& manager = manager_;
    manager.is_busy_ = false;
    const Duration now = manager.core_.platform.now();
    if (manager.waiting_for_turn_ > 0) {
        manager.core_.platform.wake(now);
    }
    const Duration next = manager.deadlines_.empty() ? kForever : manager.deadlines_.begin()->first;
    manager.timer_.set_timer(manager.has_news_ ? now : next, [&manager] { manager.serve(); });
}

void RoceManager::call_back() {
    has_news_ = true;
    timer_.set_timer(core_.platform.now(), [this] { serve(); });
}

void RoceManager::serve() {
    const Turn turn(*this);
    for (;;) {
        has_news_ = false;
        if (const std::optional<ManagementPort::Letter> letter = port_.receive()) {
            if (const std::optional<CmMessage> message = read_mad(letter->mad)) {
                take_message(letter->peer, *message);
            }
        } else if (!first_packets_.empty()) {
            const auto found = connections_.find(take_first(first_packets_));
            if (found != connections_.end() && found->second.stage == Stage::Replying) {
                establish(found->second);
            }
        } else if (!deadlines_.empty() && deadlines_.begin()->first <= core_.platform.now()) {
            expire(connections_.at(deadlines_.begin()->second));
        } else {
            return;
        }
    }
}

void RoceManager::set_deadline(Connection& connection, Duration deadline) {
    deadlines_.erase({std::exchange(connection.deadline, deadline), connection.qp});
    if (deadline != kForever) {
        deadlines_.emplace(deadline, connection.qp);
    }
}

/// Two ports' ids differ, so that a capture is easy to follow.
void RoceManager::take_id(Connection& connection) {
    by_id_.erase(connection.id);
    do {
        connection.id = static_cast<CommunicationId>((raw(port_.interface().mac) << 24U) + ++ids_taken_);
    } while (connection.id == CommunicationId{} || !by_id_.emplace(connection.id, connection.qp).second);
}

/// A DREQ starts a transaction, and the others belong to that of the REQ.
CmMessage RoceManager::message_for(const Connection& connection, MadKind kind) const {
    const bool is_dreq = kind == MadKind::Dreq;
    const u64 own_transaction = (is_dreq ? u64{1} << 32U : 0) | raw(connection.id);
    return {.kind = kind,
            .transaction = is_dreq || connection.initiator ? own_transaction : connection.heard.transaction,
            .sender = connection.id,
            .receiver = connection.heard.sender,
            .service = connection.service,
            .guid = guid_of(port_.interface().mac),
            .qp = is_dreq ? connection.heard.qp : connection.announced_qp};
}

void RoceManager::send_until_answered(Connection& connection, Stage stage, CmMessage message) {
    const bool initiator = connection.initiator;
    connection.stage = stage;
    connection.sent = std::move(message);
    connection.retries_left = initiator ? connection.options.cm_retries : connection.heard.cm_retries;
    connection.patience = duration_of(initiator ? time_code_for(connection.options.cm_timeout)
                                                : connection.heard.local_timeout);
    connection.extended = false;
    set_deadline(connection, deadline_after(core_.platform.now(), connection.patience));
    port_.send(connection.peer, connection.sent);
}

void RoceManager::send_rejection(const Connection& connection, RejectReason reason,
                                 std::vector<u8> private_data) {
    CmMessage rejection = message_for(connection, MadKind::Rej);
    const bool answers_reply = connection.initiator && connection.heard.kind == MadKind::Rep;
    rejection.subject =
        connection.stage == Stage::Deciding ? Subject::Req : (answers_reply ? Subject::Rep : Subject::Other);
    rejection.reason = reason;
    rejection.private_data = std::move(private_data);
    port_.send(connection.peer, rejection);
}

void RoceManager::expire(Connection& connection) {
    if (connection.retries_left > 0) {
        --connection.retries_left;
        set_deadline(connection, deadline_after(core_.platform.now(), connection.patience));
        port_.send(connection.peer, connection.sent);
    } else if (connection.stage == Stage::Closing) {
        end(connection);
    } else {
        if (connection.type() != QpType::Ud) {
            send_rejection(connection, RejectReason::Timeout);
        }
        fail(connection,
             {.step = ConnectionStep::Failed,
              .cause = Cause::ConnectionLost,
              .reason = "the peer did not answer"},
             {RejectReason::Timeout});
    }
}

void RoceManager::report(const Connection& connection, ConnectionEvent event) {
    const CmMessage& heard = connection.heard;
    event.qp = connection.qp;
    event.peer.inbound_reads = heard.responder_resources;
    event.peer.outbound_reads = heard.initiator_depth;
    if (event.peer.private_data.empty()) {
        event.peer.private_data = heard.private_data;
    }
    event.agreed = {.inbound_read_limit = connection.agreed.inbound_read_limit,
                    .outbound_read_limit = connection.agreed.outbound_read_limit,
                    .access = connection.own.access,
                    .initiator = connection.initiator};
    event.roce = {.peer = connection.peer,
                  .path = connection.path,
                  .queue_key = heard.queue_key,
                  .mtu_log2 = connection.agreed.mtu_log2};
    events_.push_back(std::move(event));
    core_.platform.wake(core_.platform.now());
}

/// Takes it out of every table but `connections_`.
void RoceManager::release(Connection& connection, Refusal refusal) {
    const CmMessage& heard = connection.heard;
    set_deadline(connection, kForever);
    by_id_.erase(std::exchange(connection.id, {}));
    if (std::exchange(connection.stage, Stage::Ended) == Stage::Ended) {
        return;
    }
    const auto by_qp = by_peer_qp_.find(key_of(connection.peer, raw(heard.qp)));
    if (by_qp != by_peer_qp_.end() && by_qp->second == connection.qp) {
        by_peer_qp_.erase(by_qp);
    }
    if (const PeerKey key = key_of(connection.peer, raw(heard.sender)); heard.kind == MadKind::Req) {
        by_peer_id_.erase(key);
        refusals_[key] = std::move(refusal);
        refusal_ends_.emplace(
            deadline_after(core_.platform.now(), (heard.cm_retries + 1) * duration_of(heard.remote_timeout)),
            key);
    }
}

/// A datagram QP serves other peers too, so it goes on, and its record goes.
void RoceManager::fail(Connection& connection, ConnectionEvent event, Refusal refusal) {
    const QpNumber qp = connection.qp;
    release(connection, std::move(refusal));
    if (connection.type() != QpType::Ud) {
        flush_qp(connection);
    }
    report(connection, std::move(event));
    if (connection.type() == QpType::Ud) {
        connections_.erase(qp);
    }
}

void RoceManager::disconnect(Connection& connection) {
    flush_qp(connection);
    send_until_answered(connection, Stage::Closing, message_for(connection, MadKind::Dreq));
}

void RoceManager::end(Connection& connection) {
    if (connection.stage != Stage::Closing) {
        flush_qp(connection);
    }
    release(connection);
    if (connection.has_ticket()) {
        report(connection, {.step = ConnectionStep::Failed, .reason = "the connection was closed"});
    } else {
        services_.announce({.event = AsyncEvent::Closed, .handle = connection.facts.handle});
    }
}

void RoceManager::flush_qp(const Connection& connection) {
    if (!connection.has_ticket()) {
        verbs_.move_to_error(connection.qp);
    }
}

}  // namespace stormsim::cm
