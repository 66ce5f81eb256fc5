// Where the chip takes only established connections: the host's own TCP, as far as the offload.

#include "testbenches/host/connection/manager.h"

namespace stormsim {

MpaOffer ConnectionManager::usable(MpaOffer offer, bool initiator) const {
    if (!core_.device.offloads()) {
        return offer;
    }
    require(std::erase(offer.rtrs, Rtr::Send) == 0 || !offer.rtrs.empty() || offer.revision < 2 ||
                !offer.enhanced,
            "this personality cannot use a Send as its ready-to-receive message");
    require(initiator || !offer.may_send_first, "this personality cannot send first as a responder");
    if (!initiator && offer.rtrs.empty()) {
        offer.rtrs = {Rtr::Write, Rtr::Read};
    }
    return offer;
}

void ConnectionManager::open_on_host(Connection& connection, const ParsedSegment* syn) {
    OffloadSettings expressible{.path = connection.path, .tcp = connection.options.tcp};
    core_.device.fit(expressible);
    expressible.tcp.receive_window = connection.options.tcp.receive_window;
    connection.wants_segments = true;
    core_.device.want_segments(connection.path, true);
    connection.tcp = std::make_unique<HostTcp>(
        HostTcp::Surroundings{[this](std::span<const u8> frame) { raw_.send(frame); },
                              [this] { return core_.platform.now(); }, interface_.mac},
        connection.path, expressible.tcp, connection.options.initial_sequence);
    connection.stage = Stage::Opening;
    if (syn != nullptr) {
        connection.tcp->answer(*syn);
    } else {
        connection.tcp->connect();
    }
    follow_tcp(connection);
}

/// Acts on whatever has changed in the host's TCP.
void ConnectionManager::follow_tcp(Connection& connection) {
    using enum HostTcp::Phase;
    HostTcp& tcp = *connection.tcp;
    if (tcp.phase() == Established) {
        connected(connection);
        receive(connection, 0);
    }
    if (tcp.phase() == Established && tcp.peer_closed()) {
        give_up(connection,
                {.step = ConnectionStep::Failed, .reason = "the connection ended during its start-up"});
    }
    tcp.settle();
    if (connection.stage == Stage::Established) {
        tcp.pass_on_early_frames();
    }
    if (tcp.phase() >= Reset && connection.stage < Stage::Established) {
        const bool refused = tcp.phase() == Reset;
        const char* const unopened = refused ? "the peer refused the connection" : "the peer did not answer";
        core_.commands.enqueue(HostCommand::ResetStream, connection.index());
        fail(connection,
             {.step = ConnectionStep::Failed,
              .cause = refused ? Cause::ConnectionReset : Cause::ConnectionLost,
              .reason = connection.stage == Stage::Opening ? unopened
                                                           : "the connection ended during its start-up"});
    }
    if (tcp.phase() >= Closed) {
        release_path(connection);
    }
    set_deadline(connection, tcp.deadline(), Timer::Tcp);
}

void ConnectionManager::offload(Connection& connection) {
    const RdmaSettings& agreed = connection.agreed;
    OffloadSettings settings{.rdma = agreed, .pd = connection.traits.pd, .rights = connection.traits.rights};
    connection.tcp->hand_over(settings);
    // It is the first request that makes a responder's later ones wait.
    settings.rdma.may_send_first = true;
    settings.reassembly_bytes = map_ring(connection);
    settings.reassembly_ring = connection.ring;

    FirstRequest first{.rtr = connection.initiator ? agreed.rtr : Rtr::None};
    if (connection.startup) {
        first.streamed = {VirtualAddress{raw(connection.startup->address)}, connection.startup_bytes,
                          startup_keys_.at(connection.traits.pd)};
    }
    const TcpVariables& variables = settings.variables;
    settings.send_marker_offset =
        static_cast<u16>(raw(variables.send_next + first.streamed.bytes) % kMarkerInterval);
    settings.receive_marker_offset = static_cast<u16>(raw(variables.receive_next) % kMarkerInterval);
    core_.device.fit(settings);
    services_.post_first(connection.index(), first);
    command(connection, HostCommand::OffloadStream, CommandQueue::bytes_of(settings),
            &ConnectionManager::offloaded);
}

void ConnectionManager::offloaded(Connection& connection) {
    establish(connection);
    if (connection.tcp) {
        follow_tcp(connection);
    }
}

void ConnectionManager::reset_on_host(Connection& connection) {
    if (connection.tcp) {
        connection.tcp->reset();
        set_deadline(connection, kForever, Timer::Tcp);
    }
}

}  // namespace stormsim
