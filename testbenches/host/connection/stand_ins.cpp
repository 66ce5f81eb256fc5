// Passive connections that get their QP only after their MPA Request.

#include "testbenches/host/connection/manager.h"

namespace stormsim {

void ConnectionManager::listen_as_stand_in(u16 port, QpNumber stand_in, const StreamOptions& options) {
    require(!core_.device.answers_syns(), "this personality's host cannot answer a SYN");
    connection_in(Stage::Idle, stand_in, "a QP carries one connection in its life").stands_in = true;
    listen(port, stand_in, options);
}

void ConnectionManager::accept_from(QpNumber stand_in, QpNumber qp, const MpaOffer& offer) {
    prepare_to_reply(qp);
    Connection& connection = connection_in(Stage::Deciding, stand_in, "the peer has withdrawn its request");
    Connection& unused = connection_in(Stage::Idle, qp, "a QP carries one connection in its life");
    require(connection.stands_in, "the request came to a QP of its own");
    check(unused, offer);
    const MpaOffer own = usable(offer, false);

    // The two records change places, and leave behind what is their QP's.
    set_deadline(connection, kForever, Timer::Tcp);
    std::swap(connections_[connection.index()], connections_[unused.index()]);
    std::swap(connection.handle, unused.handle);
    std::swap(connection.capacity, unused.capacity);
    std::swap(connection.traits, unused.traits);
    paths_[key_of(connection.path)] = connection.index();
    if (core_.device.offloads()) {
        reply(connection, own, false);
        follow_tcp(connection);
    } else {
        // When the chip says that it is connected, the Request is read again and accepted.
        OpenSettings settings{};
        const std::unique_ptr<HostTcp> tcp = std::move(connection.tcp);
        tcp->hand_over(settings);
        connection.received.assign(tcp->received().begin(), tcp->received().end());
        connection.own = own;
        connection.accepts_at_once = true;
        open(connection, settings);
    }
    core_.commands.flush();
}

ConnectionManager::Standing ConnectionManager::standing_of(QpNumber stand_in) const {
    const Connection& connection = *connections_.at(index_of(stand_in));
    const bool is_closing = connection.tcp && connection.tcp->phase() < HostTcp::Phase::Closed;
    switch (connection.stage) {
        case Stage::Idle: return Standing::Free;
        case Stage::Listening: return Standing::Listening;
        case Stage::Failed: return is_closing ? Standing::Busy : Standing::Spent;
        default: return Standing::Busy;
    }
}

}  // namespace stormsim
