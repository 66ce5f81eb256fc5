// From TCP's handshake to RDMA: the exchange of MPA's Request and Reply.

#include <algorithm>

#include "testbenches/host/connection/manager.h"

namespace stormsim {

void ConnectionManager::check(const Connection& connection, const MpaOffer& offer, bool will_read) {
    const auto fits = [](u16 reads, u8 most) { return reads <= most || reads == kReadsNotNegotiated; };
    require(!will_read || (fits(offer.inbound_reads, connection.capacity.inbound) &&
                           fits(offer.outbound_reads, connection.capacity.outbound)),
            "a Read limit is above the one that the QP was created for");
    require(offer.private_data.size() <= room_for_private_data(offer),
            "private data is at most 512 bytes, or 508 in an enhanced frame");
    require(offer.revision <= 2, "MPA has no revision above 2");
    require(std::ranges::count(offer.rtrs, Rtr::None) == 0, "None is no ready-to-receive message");
}

void ConnectionManager::connected(Connection& connection) {
    if (connection.stage != Stage::Opening) {
        return;
    }
    if (connection.initiator) {
        send_startup(connection, encode_startup(StartupKind::Request, request_for(connection.own)));
    }
    await(connection, Stage::AwaitingFrame);
    receive(connection, 0);
}

void ConnectionManager::await(Connection& connection, Stage stage) {
    const Duration timeout = connection.options.startup_timeout;
    connection.stage = stage;
    set_deadline(connection,
                 timeout == Duration{} ? kForever : deadline_after(core_.platform.now(), timeout));
}

void ConnectionManager::receive(Connection& connection, u32 stream_bytes) {
    if (connection.stage != Stage::AwaitingFrame) {
        return;
    }
    std::vector<u8>& received = connection.received;
    if (const HostTcp* const tcp = connection.tcp.get()) {
        if (!tcp->all_acknowledged()) {
            return;  // The chip could not send our Request again
        }
        received.assign(tcp->received().begin(), tcp->received().end());
    } else {
        const std::size_t known = received.size();
        received.resize(
            std::max<std::size_t>(known, lesser(stream_bytes, kStartupHeaderBytes + kMostPrivateBytes)));
        core_.memory.load(connection.ring + known, std::span(received).subspan(known));
    }
    ParsedStartup parsed =
        parse_startup(connection.initiator ? StartupKind::Reply : StartupKind::Request, received);
    if (parsed.fault != nullptr) {
        give_up(connection, {.step = ConnectionStep::Failed, .reason = parsed.fault});
    }
    if (parsed.bytes == 0) {
        return;
    }
    if (connection.tcp) {
        connection.tcp->end_message(parsed.bytes);
    } else {
        // Most connections never use their ring again, and an empty one takes no memory.
        core_.memory.clear(connection.ring, parsed.bytes);
    }
    received = std::vector<u8>();
    connection.peer = std::move(parsed.frame);
    connection.consumed = parsed.bytes;
    set_deadline(connection, kForever);
    if (connection.initiator) {
        take_reply(connection);
    } else if (connection.accepts_at_once) {
        reply(connection, connection.own, false);
    } else {
        connection.stage = Stage::Deciding;
        report(connection, {.step = ConnectionStep::Requested});
    }
}

void ConnectionManager::take_reply(Connection& connection) {
    if (connection.peer.rejected) {
        give_up(connection, {.step = ConnectionStep::Rejected, .reason = "the peer rejected the connection"});
        return;
    }
    const Agreement agreement = conclude(connection.own, connection.peer, connection.capacity.inbound);
    if (agreement.fault == nullptr || agreement.terminate) {
        start_rdma(connection, agreement.settings);
    }
    if (agreement.fault != nullptr) {
        give_up(
            connection,
            {.step = ConnectionStep::Failed, .terminate = agreement.terminate, .reason = agreement.fault});
    }
}

void ConnectionManager::answer(QpNumber qp, const MpaOffer& offer, bool rejects) {
    const u32 index = index_of(qp);
    // The peer may have gone while software decided. An event says so.
    if (index < connections_.size() && connections_[index] && connections_[index]->stage == Stage::Failed) {
        return;
    }
    Connection& connection = connection_in(Stage::Deciding, qp, "the QP has no request to answer");
    check(connection, offer, !rejects);
    reply(connection, rejects ? offer : usable(offer, false), rejects);
    if (connection.tcp) {
        follow_tcp(connection);
    }
    core_.commands.flush();
}

void ConnectionManager::reply(Connection& connection, MpaOffer offer, bool rejects) {
    const u16 needed_reads = offer.outbound_reads;
    offer.inbound_reads = lesser<u16>(offer.inbound_reads, connection.capacity.inbound);
    offer.outbound_reads = lesser<u16>(offer.outbound_reads, connection.capacity.outbound);
    Response response = respond(connection.peer, offer);
    if (response.agreement.fault != nullptr) {
        give_up(connection, {.step = ConnectionStep::Failed, .reason = response.agreement.fault});
    } else if (rejects) {
        response.reply.rejected = true;
        response.reply.offer.outbound_reads = needed_reads;
        send_startup(connection, encode_startup(StartupKind::Reply, response.reply));
        give_up(connection, {.step = ConnectionStep::Rejected, .reason = "software rejected the connection"});
    } else {
        const std::vector<u8> frame = encode_startup(StartupKind::Reply, response.reply);
        if (connection.tcp) {
            connection.startup.emplace(raw_.stage(frame));
            connection.startup_bytes = static_cast<u32>(frame.size());
        } else {
            send_startup(connection, frame);
        }
        start_rdma(connection, response.agreement.settings);
    }
}

void ConnectionManager::send_startup(Connection& connection, std::span<const u8> frame) {
    if (connection.tcp) {
        connection.tcp->send(frame);
        return;
    }
    const StartupSettings settings{connection.startup.emplace(raw_.stage(frame)).address,
                                   static_cast<u32>(frame.size())};
    command(connection, HostCommand::SendStartup, CommandQueue::bytes_of(settings));
}

void ConnectionManager::start_rdma(Connection& connection, const RdmaSettings& settings) {
    RdmaSettings& agreed = connection.agreed = settings;
    agreed.consumed = connection.consumed;
    // Limits that were not negotiated are the QP's own. Its rings always have room for an RTR's Read.
    const auto fit = [&](u8 limit, u8 capacity) { return lesser<u8>(limit, std::max<u8>(capacity, 1)); };
    agreed.inbound_read_limit = fit(agreed.inbound_read_limit, connection.capacity.inbound);
    agreed.outbound_read_limit = fit(agreed.outbound_read_limit, connection.capacity.outbound);
    connection.stage = Stage::Starting;
    if (connection.tcp) {
        offload(connection);
    } else {
        command(connection, HostCommand::StartRdma, CommandQueue::bytes_of(agreed),
                &ConnectionManager::started);
    }
}

void ConnectionManager::started(Connection& connection) {
    if (connection.initiator || connection.agreed.rtr == Rtr::None) {
        establish(connection);
    } else {
        services_.allow_sends(connection.index());
        await(connection, Stage::AwaitingRtr);
    }
}

void ConnectionManager::establish(Connection& connection) {
    if (connection.stage == Stage::Starting || connection.stage == Stage::AwaitingRtr) {
        set_deadline(connection, kForever);
        connection.stage = Stage::Established;
        services_.allow_sends(connection.index());
        report(connection, {.step = ConnectionStep::Established, .agreed = connection.agreed});
    }
}

/// Closes the connection in good order, behind the event's Terminate if it has one.
void ConnectionManager::give_up(Connection& connection, const ConnectionEvent& event) {
    if (connection.tcp && connection.tcp->phase() != HostTcp::Phase::HandedOver) {
        connection.tcp->close();
        core_.commands.enqueue(HostCommand::ResetStream, connection.index());  // Only to flush it
    } else {
        const CloseSettings settings{event.terminate.value_or(TerminateCode{}), event.terminate.has_value()};
        core_.commands.enqueue(HostCommand::CloseStream, connection.index(),
                               CommandQueue::bytes_of(settings));
    }
    fail(connection, event);
}

}  // namespace stormsim
