// What the application and the driver call.

#include "testbenches/host/cm/roce_manager.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "models/wire/frame.h"

namespace stormsim::cm {

RoceManager::RoceManager(DriverCore& core, Verbs& verbs, CmServices& services,
                         const NetworkInterface& interface, u32 ethernet_mtu)
    : core_(core),
      verbs_(verbs),
      services_(services),
      timer_(core.platform.with_own_timer()),
      port_(core, verbs, services, interface),
      mtu_log2_(static_cast<u8>(std::countr_zero(std::max(path_mtu_for(ethernet_mtu), kMadBytes)))) {}

void RoceManager::start() {
    const Turn turn(*this);
    port_.open([this] { call_back(); });
}

void RoceManager::set_interface(const NetworkInterface& interface) {
    const Turn turn(*this);
    port_.set_interface(interface);
}

void RoceManager::add_neighbour(const IpAddress& address, MacAddress mac) {
    port_.add_neighbour({address, mac});
}

std::optional<RocePath> RoceManager::find_path(const IpAddress& peer, QpNumber qp) {
    constexpr u32 kQueries = 3;  // A second apart, as Linux has them
    const auto known = [&] {
        const RocePath path = port_.path_to(peer, qp);
        return path.route.mac != MacAddress{} ? std::optional(path) : std::nullopt;
    };
    for (u32 query = 0; query < kQueries && !known() && is_ipv4(peer) == is_ipv4(address()); ++query) {
        {
            const Turn turn(*this);
            port_.ask_for(peer);
        }
        core_.wait_for(1s, known);
    }
    return known();
}

RoceManager::Connection RoceManager::prepare(QpNumber qp, u16 port, const StreamOptions& options) {
    Connection connection{.qp = qp, .announced_qp = qp, .facts = services_.facts_of_qp(qp)};
    const bool is_ud = connection.type() == QpType::Ud;
    require(connection.type() != QpType::Management, "the management QP has no connections");
    require(!connections_.contains(qp),
            "the QP is listening, or has had a connection since it was last reset");
    require(
        connection.facts.phase == QpPhase::Init || (is_ud && connection.facts.phase == QpPhase::ReadyToSend),
        "the QP must be in Init");
    choose(connection, options.roce);
    connection.service = service_for(connection.type(), port);
    if (is_ud && connection.facts.phase == QpPhase::Init) {
        verbs_.ready_qp(qp, {}, {}, options.roce.queue_key);
    }
    return connection;
}

void RoceManager::choose(Connection& connection, const RoceOptions& options) const {
    RoceOptions& roce = connection.options = options;
    roce.mtu_log2 = roce.mtu_log2 == 0 ? mtu_log2_ : roce.mtu_log2;
    require(roce.mtu_log2 >= 8 && roce.mtu_log2 <= mtu_log2_, "the path MTU is from 256 bytes to the port's");
    require(raw(roce.receive_psn) <= kPsnMask && roce.ack_interval > 0 && roce.retries <= 7 &&
                roce.rnr_retries <= kEndlessRnrRetries && roce.rnr_timer_code < 32 && roce.cm_retries < 16 &&
                roce.flow_label < 1U << 20U && roce.cm_timeout > Duration{},
            "an option of the connection is out of range");
}

void RoceManager::check(const Connection& connection, const MpaOffer& offer, MadKind carrier) {
    if (connection.type() == QpType::Ud) {
        carrier = carrier == MadKind::Req ? MadKind::SidrReq : MadKind::SidrRep;
    }
    if (offer.private_data.size() > most_private_bytes(carrier)) {
        throw VerbsError(fmt::format("this message holds at most {} bytes of private data, not {}",
                                     most_private_bytes(carrier), offer.private_data.size()));
    }
}

RoceManager::Connection& RoceManager::connection_in(Stage stage, QpNumber qp, const char* complaint) {
    const auto found = connections_.find(qp);
    require(found != connections_.end() && found->second.stage == stage, complaint);
    return found->second;
}

void RoceManager::add_listener(Connection connection) {
    require(connection.type() != QpType::XrcSend, "an XRC connection starts from its sending end");
    connection.stage = Stage::Listening;
    const QpNumber qp = connection.qp;
    listeners_[connection.service].push_back(qp);
    connections_.emplace(qp, std::move(connection));
}

void RoceManager::listen(u16 port, QpNumber qp, const StreamOptions& options) {
    const Turn turn(*this);
    add_listener(prepare(qp, port, options));
}

void RoceManager::listen_and_accept(u16 port, QpNumber qp, const StreamOptions& options,
                                    const MpaOffer& offer) {
    const Turn turn(*this);
    Connection connection = prepare(qp, port, options);
    check(connection, offer, MadKind::Rep);
    connection.own = offer;
    connection.accepts_at_once = true;
    add_listener(std::move(connection));
}

void RoceManager::stop_listening(u16 port) {
    const Turn turn(*this);
    for (const QpType type : {QpType::Rc, QpType::Uc, QpType::Ud}) {
        if (const auto listener = listeners_.extract(service_for(type, port))) {
            for (const QpNumber qp : listener.mapped()) {
                connections_.erase(qp);
            }
        }
    }
}

void RoceManager::connect(QpNumber qp, const IpAddress& peer, u16 port, const StreamOptions& options,
                          const MpaOffer& offer) {
    const Turn turn(*this);
    require_reachable(peer);
    start_request(prepare(qp, port, options), peer, options.local_port, offer);
}

void RoceManager::require_reachable(const IpAddress& peer) const {
    require(is_ipv4(peer) == is_ipv4(address()), "the peer's address is of the other IP version");
    require(peer != address(), "a RoCE port does not loop back");
}

void RoceManager::start_request(Connection connection, const IpAddress& peer, u16 local_port,
                                const MpaOffer& offer) {
    constexpr u32 kFirstPickedPort = 49152;
    const QpNumber qp = connection.qp;
    require(connection.type() != QpType::XrcReceive, "an XRC connection starts from its sending end");
    check(connection, offer, MadKind::Req);
    connection.own = offer;
    connection.initiator = true;
    connection.peer = peer;
    const auto picked = static_cast<u16>(kFirstPickedPort | ids_taken_);
    connection.sent.addressing = {address(), peer, local_port != 0 ? local_port : picked};
    const u8 mtu_log2 = connection.options.mtu_log2;
    request(connections_.emplace(qp, std::move(connection)).first->second, mtu_log2);
}

void RoceManager::accept(QpNumber qp, const MpaOffer& offer) {
    const Turn turn(*this);
    Connection& connection = connection_in(Stage::Deciding, qp, "no request waits on this QP");
    check(connection, offer, MadKind::Rep);
    connection.own = offer;
    reply(connection);
}

void RoceManager::reject(QpNumber qp, const MpaOffer& offer) {
    const Turn turn(*this);
    Connection& connection = connection_in(Stage::Deciding, qp, "no request waits on this QP");
    check(connection, offer, MadKind::Rej);
    if (connection.type() == QpType::Ud) {
        answer_datagram_request(connection, SidrStatus::Rejected, offer.private_data);
        return;
    }
    send_rejection(connection, RejectReason::Consumer, offer.private_data);
    fail(connection,
         {.step = ConnectionStep::Rejected,
          .vendor_code = raw(RejectReason::Consumer),
          .reason = "this end rejected the connection"},
         {RejectReason::Consumer, offer.private_data});
}

std::optional<ConnectionEvent> RoceManager::wait_for_connection_event(Duration timeout) {
    return core_.wait_for(
        timeout, [this] { return events_.empty() ? std::nullopt : std::optional(take_first(events_)); });
}

void RoceManager::close(QpNumber qp) {
    const Turn turn(*this);
    // The peer may have been first.
    if (const auto found = connections_.find(qp);
        found == connections_.end() || found->second.stage <= Stage::Established) {
        disconnect(connection_in(Stage::Established, qp, "the QP has no connection"));
    }
}

void RoceManager::forget(QpNumber qp) {
    const Turn turn(*this);
    std::erase_if(events_, [&](const ConnectionEvent& event) { return event.qp == qp; });
    const auto found = connections_.find(qp);
    if (found == connections_.end()) {
        return;
    }
    Connection& connection = found->second;
    if (connection.stage == Stage::Listening) {
        std::erase(listeners_.at(connection.service), qp);
    } else if (connection.stage == Stage::Established) {
        // As on Linux, a change of state tells the peer nothing.
        if (connection.has_ticket() || services_.facts_of_qp(qp).phase != QpPhase::Reset) {
            port_.send(connection.peer, message_for(connection, MadKind::Dreq));
        }
    } else if (connection.stage < Stage::Established && connection.type() != QpType::Ud) {
        send_rejection(connection, connection.stage == Stage::Requesting ? RejectReason::Timeout
                                                                         : RejectReason::Consumer);
    }
    release(connection);
    connections_.erase(found);
}

bool RoceManager::take(const DeviceEvent& event) {
    if (event.event == AsyncEvent::RawFrame) {
        port_.take_frame(event);
        return true;
    }
    const QpNumber qp = qp_number(static_cast<u32>(event.handle));
    const auto found = event.event == AsyncEvent::Established ? connections_.find(qp) : connections_.end();
    if (found == connections_.end() || found->second.facts.handle != event.handle) {
        return false;
    }
    first_packets_.push_back(qp);
    call_back();
    return true;
}

void RoceManager::add_waiting(std::vector<std::string>& lines) const {
    constexpr std::pair<Stage, const char*> kWaits[] = {{Stage::Listening, "a connection request"},
                                                        {Stage::Requesting, "the reply to its request"},
                                                        {Stage::Deciding, "software to accept or reject"},
                                                        {Stage::Replying, "the peer's RTU"},
                                                        {Stage::Closing, "the peer's DREP"}};
    for (const auto& [stage, awaited] : kWaits) {
        // A datagram QP listens for good, and so does a ticket.
        const auto in_stage = [wanted = stage](const auto& each) {
            return each.second.stage == wanted &&
                   (wanted != Stage::Listening ||
                    (each.second.type() != QpType::Ud && !each.second.has_ticket()));
        };
        if (const auto first = std::ranges::find_if(connections_, in_stage); first != connections_.end()) {
            lines.push_back(fmt::format("driver waits for {} on {} QP(s), the first being {}", awaited,
                                        std::ranges::count_if(connections_, in_stage), raw(first->first)));
        }
    }
}

}  // namespace stormsim::cm
