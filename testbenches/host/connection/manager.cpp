// The connections' records, their deadlines, and how they end.

#include "testbenches/host/connection/manager.h"

#include <fmt/core.h>

#include <utility>

namespace stormsim {

void ConnectionManager::add_qp(u64 handle, ReadCapacity capacity, QpTraits traits) {
    auto connection = std::make_unique<Connection>();
    connection->handle = handle;
    connection->capacity = capacity;
    connection->traits = traits;
    const u32 index = connection->index();
    connections_.resize(std::max<std::size_t>(connections_.size(), index + 1));
    connections_[index] = std::move(connection);
}

bool ConnectionManager::abandon(u32 index) {
    Connection& connection = *connections_[index];
    reset_on_host(connection);
    if (connection.stage == Stage::Idle) {
        connection.stage = Stage::Failed;
    } else {
        fail(connection,
             {.step = ConnectionStep::Failed, .cause = Cause::Requested, .reason = "the QP was stopped"});
    }
    return release_path(connection);
}

void ConnectionManager::remove_qp(u32 index) {
    if (const HostAddress ring = connections_[index]->ring; ring != HostAddress{}) {
        core_.memory.unmap(ring);
    }
    connections_[index].reset();
}

ConnectionManager::Connection& ConnectionManager::connection_in(Stage stage, QpNumber qp,
                                                                const char* complaint) {
    const u32 index = index_of(qp);
    require(index < connections_.size() && connections_[index], "no such QP");
    require(connections_[index]->stage == stage, complaint);
    return *connections_[index];
}

ConnectionManager::Connection* ConnectionManager::find(u64 handle) {
    const auto index = static_cast<u32>(handle);
    Connection* const connection = index < connections_.size() ? connections_[index].get() : nullptr;
    return connection != nullptr && connection->handle == handle ? connection : nullptr;
}

void ConnectionManager::close(QpNumber qp) {
    const Connection& connection = connection_in(Stage::Established, qp, "the QP has no connection");
    core_.commands.execute(HostCommand::CloseStream, connection.index(), CloseSettings{});
}

void ConnectionManager::terminate(QpNumber qp, TerminateCode code) {
    const Connection& connection = connection_in(Stage::Established, qp, "the QP has no connection");
    core_.commands.execute(HostCommand::CloseStream, connection.index(), CloseSettings{code, true});
}

std::optional<ConnectionEvent> ConnectionManager::wait_for_connection_event(Duration timeout) {
    return core_.wait_for(timeout, [this]() -> std::optional<ConnectionEvent> {
        while (!events_.empty()) {
            if (auto [handle, event] = take_first(events_); find(handle) != nullptr) {
                return std::move(event);
            }
        }
        return std::nullopt;
    });
}

bool ConnectionManager::take(const DeviceEvent& event) {
    using enum AsyncEvent;
    if (event.event == RawFrame) {
        take_frame(event);
        return true;
    }
    if (event.event == DeviceError) {
        terminate_all();
    }
    if (Connection* const stopped = event.event == Suspended ? find(event.handle) : nullptr) {
        stopped->suspended = true;
        return true;
    }
    Connection* const connection =
        event.event >= Connected && event.event <= Closed ? find(event.handle) : nullptr;
    if (connection == nullptr) {
        return false;
    }
    ConnectionEvent failure{
        .step = ConnectionStep::Failed, .cause = event.cause, .vendor_code = event.vendor_code};
    const bool cut_off = event.cause == Cause::ConnectionReset || event.cause == Cause::ConnectionLost;
    switch (event.event) {
        case Connected: connected(*connection); return true;
        case StartupData: receive(*connection, event.detail); return true;
        case FirstFpdu: establish(*connection); return true;
        case ConnectFailed:
            failure.reason = event.cause == Cause::ConnectionReset ? "the peer refused the connection"
                                                                   : "the peer did not answer";
            break;
        case TerminateReceived:
            failure.reason = "the peer sent a Terminate";
            failure.cause = Cause::RemoteTermination;
            failure.terminate = static_cast<TerminateCode>(event.detail >> 16U);
            break;
        default: failure.reason = "the connection ended during its start-up";
    }
    if (connection->tcp && connection->tcp->phase() != HostTcp::Phase::HandedOver) {
        return connection->stage != Stage::Established;  // Of a QP that the chip never connected
    }
    if (event.event == Closed || cut_off) {
        release_path(*connection);
    }
    connection->tcp.reset();
    if (connection->stage == Stage::Idle || connection->stage == Stage::Established) {
        return false;
    }
    fail(*connection, failure);
    return true;
}

/// A device that has failed tells its peers, as far as it still can.
void ConnectionManager::terminate_all() {
    const CloseSettings settings{facts_of(Cause::DeviceCatastrophic).terminate_code, true};
    for (const auto& connection : connections_) {
        if (connection && connection->stage == Stage::Established) {
            core_.commands.enqueue(HostCommand::CloseStream, connection->index(),
                                   CommandQueue::bytes_of(settings));
        }
    }
}

void ConnectionManager::report(const Connection& connection, ConnectionEvent event) {
    event.qp = qp_number(connection.index());
    event.peer = connection.peer.offer;
    events_.emplace_back(connection.handle, std::move(event));
    core_.platform.wake(core_.platform.now());
}

/// Only the first outcome counts.
void ConnectionManager::fail(Connection& connection, ConnectionEvent event) {
    if (connection.stage < Stage::Established) {
        withdraw(connection);
        connection.stage = Stage::Failed;
        services_.allow_sends(connection.index());
        report(connection, std::move(event));
    }
}

/// Takes it out of whatever it waits in.
void ConnectionManager::withdraw(Connection& connection) {
    set_deadline(connection, kForever);
    if (connection.stage == Stage::Listening) {
        std::erase(listeners_.at(connection.path.local_port), connection.index());
    } else if (connection.stage == Stage::Resolving) {
        const auto query = queries_.find(key_of(connection.path.remote));
        query->second.waiting.erase(connection.index());
        if (query->second.waiting.empty()) {
            queries_.erase(query);
        }
    }
}

bool ConnectionManager::release_path(const Connection& connection) {
    const auto found = paths_.find(key_of(connection.path));
    const bool held = found != paths_.end() && found->second == connection.index();
    if (held) {
        paths_.erase(found);
        if (connection.wants_segments) {
            core_.device.want_segments(connection.path, false);
        }
    }
    return held;
}

void ConnectionManager::command(Connection& connection, HostCommand command, std::span<const u8> settings,
                                void (ConnectionManager::*then)(Connection&)) {
    core_.commands.enqueue(command, connection.index(), settings,
                           [this, then, handle = connection.handle](CommandResult result) {
                               Connection* const same = find(handle);
                               if (same == nullptr || same->stage >= Stage::Established) {
                                   return;
                               }
                               if (result != CommandResult::Success) {
                                   reset(*same, result == CommandResult::WrongState
                                                    ? "the connection ended during its start-up"
                                                    : "the chip refused the connection's settings");
                               } else if (then != nullptr) {
                                   (this->*then)(*same);
                               }
                           });
}

void ConnectionManager::reset(Connection& connection, const char* reason) {
    reset_on_host(connection);
    core_.commands.enqueue(HostCommand::ResetStream, connection.index());
    fail(connection, {.step = ConnectionStep::Failed, .reason = reason});
    release_path(connection);
}

void ConnectionManager::set_deadline(Connection& connection, Duration deadline, Timer timer) {
    deadlines_.erase({std::exchange(connection.deadlines[raw(timer)], deadline), connection.index(), timer});
    if (deadline != kForever) {
        deadlines_.emplace(deadline, connection.index(), timer);
    }
    core_.platform.set_timer(deadlines_.empty() ? kForever : std::get<Duration>(*deadlines_.begin()),
                             [this] { expire(); });
}

/// Each of these moves the connection's deadline, and with it the timer.
void ConnectionManager::expire() {
    while (!deadlines_.empty() && std::get<Duration>(*deadlines_.begin()) <= core_.platform.now()) {
        const auto [deadline, index, timer] = *deadlines_.begin();
        Connection& connection = *connections_[index];
        if (timer == Timer::Tcp) {
            connection.tcp->expire();
            follow_tcp(connection);
        } else if (connection.stage == Stage::Resolving) {
            resolve(connection);
        } else {
            reset(connection, "the peer's start-up took too long");
        }
    }
    core_.commands.flush();
}

void ConnectionManager::add_waiting(std::vector<std::string>& lines) const {
    constexpr std::pair<Stage, const char*> kWaits[] = {
        {Stage::Listening, "a SYN"},
        {Stage::Resolving, "the peer's MAC address"},
        {Stage::Opening, "TCP's handshake"},
        {Stage::AwaitingFrame, "the peer's MPA start-up frame"},
        {Stage::Deciding, "software to accept or reject"},
        {Stage::AwaitingRtr, "the peer's ready-to-receive message"}};
    for (const auto& [stage, awaited] : kWaits) {
        const auto in_stage = [wanted = stage](const auto& each) { return each && each->stage == wanted; };
        if (const auto first = std::ranges::find_if(connections_, in_stage); first != connections_.end()) {
            lines.push_back(fmt::format("driver waits for {} on {} QP(s), the first being {}", awaited,
                                        std::ranges::count_if(connections_, in_stage),
                                        raw(qp_number((*first)->index()))));
        }
    }
}

}  // namespace stormsim
