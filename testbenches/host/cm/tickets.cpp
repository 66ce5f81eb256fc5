// Connections whose QPs the application takes through their states.

#include "testbenches/host/cm/roce_manager.h"

namespace stormsim::cm {

RoceManager::Connection RoceManager::issue_ticket(ServiceId service) {
    Connection connection{.qp = QpNumber{kFirstTicket + tickets_issued_++}, .service = service};
    choose(connection, {});
    return connection;
}

void RoceManager::name_qp(Connection& connection, OwnQp qp) {
    connection.announced_qp = qp.number;
    connection.facts.attributes.srq = qp.has_srq ? SrqNumber{1} : SrqNumber::None;  // No number travels
}

void RoceManager::listen_by_tickets(u16 port) {
    const Turn turn(*this);
    add_listener(issue_ticket(service_for(QpType::Rc, port)));
}

QpNumber RoceManager::connect_by_ticket(OwnQp qp, const IpAddress& peer, u16 port,
                                        const StreamOptions& options, const MpaOffer& offer) {
    const Turn turn(*this);
    require_reachable(peer);
    Connection connection = issue_ticket(service_for(QpType::Rc, port));
    const QpNumber ticket = connection.qp;
    choose(connection, options.roce);
    name_qp(connection, qp);
    start_request(std::move(connection), peer, options.local_port, offer);
    return ticket;
}

void RoceManager::accept_by_ticket(QpNumber ticket, OwnQp qp, const RoceOptions& options,
                                   const MpaOffer& offer) {
    const Turn turn(*this);
    Connection& connection = connection_in(Stage::Deciding, ticket, "the peer has withdrawn its request");
    check(connection, offer, MadKind::Rep);
    choose(connection, options);
    name_qp(connection, qp);
    connection.own = offer;
    reply(connection);
}

void RoceManager::confirm(QpNumber ticket) {
    const Turn turn(*this);
    Connection& connection = connections_.at(ticket);
    if (connection.stage == Stage::Confirming) {
        send_rtu(connection);
    } else if (connection.stage == Stage::Replying) {
        establish(connection);
    }
}

bool RoceManager::is_deciding(QpNumber ticket) const {
    const auto found = connections_.find(ticket);
    return found != connections_.end() && found->second.stage == Stage::Deciding;
}

RoceManager::Exchange RoceManager::exchange_of(QpNumber ticket) const {
    const Connection& connection = connections_.at(ticket);
    return {connection.initiator ? connection.sent : connection.heard, connection.heard};
}

}  // namespace stormsim::cm
