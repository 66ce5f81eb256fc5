// As far as TCP's handshake: neighbours, listeners, and the segments that belong to no connection.

#include <bit>

#include "models/wire/segment.h"
#include "testbenches/host/connection/manager.h"
#include "testbenches/host/connection/neighbours.h"

namespace stormsim {

void ConnectionManager::set_interface(const NetworkInterface& interface) {
    interface_ = interface;
    neighbours_.clear();
    core_.port.change_mac(interface.mac);
}

void ConnectionManager::add_neighbour(const IpAddress& address, MacAddress mac) {
    learn({address, mac});
    core_.commands.flush();
}

void ConnectionManager::prepare_to_reply(QpNumber qp) {
    const PdNumber pd = connection_in(Stage::Idle, qp, "a QP carries one connection in its life").traits.pd;
    if (core_.device.offloads() && !startup_keys_.contains(pd)) {
        const Key key = services_.register_host_memory(pd, raw_.heap(), RawQueue::heap_bytes(), Access::None);
        startup_keys_.emplace(pd, key);
    }
}

void ConnectionManager::listen(u16 port, QpNumber qp, const StreamOptions& options) {
    prepare_to_reply(qp);
    Connection& connection = connection_in(Stage::Idle, qp, "a QP carries one connection in its life");
    connection.stage = Stage::Listening;
    connection.accepts_at_once = false;
    connection.options = options;
    connection.path.local_port = port;
    const auto [listener, is_new] = listeners_.try_emplace(port);
    listener->second.push_back(connection.index());
    if (is_new) {
        core_.device.want_segments(path_to({}, port, 0), true);
        core_.device.settle();
    }
}

void ConnectionManager::listen_and_accept(u16 port, QpNumber qp, const StreamOptions& options,
                                          const MpaOffer& offer) {
    Connection& connection = connection_in(Stage::Idle, qp, "a QP carries one connection in its life");
    check(connection, offer);
    connection.own = usable(offer, false);
    listen(port, qp, options);
    connection.accepts_at_once = true;
}

void ConnectionManager::stop_listening(u16 port) {
    if (const auto listener = listeners_.extract(port)) {
        for (const u32 index : listener.mapped()) {
            connections_[index]->stage = Stage::Idle;
        }
        core_.device.want_segments(path_to({}, port, 0), false);
        core_.commands.flush();
    }
}

void ConnectionManager::connect(QpNumber qp, const IpAddress& peer, u16 port, const StreamOptions& options,
                                const MpaOffer& offer) {
    Connection& connection = connection_in(Stage::Idle, qp, "a QP carries one connection in its life");
    require(is_ipv4(peer) == is_ipv4(interface_.address), "the peer's IP version is not the interface's");
    check(connection, offer);
    connection.own = usable(offer, true);
    const TcpPath path =
        path_to(peer, options.local_port != 0 ? options.local_port : free_port(peer, port), port);
    require(paths_.emplace(key_of(path), connection.index()).second,
            "another QP has a connection with these ports");
    connection.initiator = true;
    connection.options = options;
    connection.path = path;
    if (const auto known = neighbours_.find(key_of(peer)); known != neighbours_.end()) {
        connection.path.remote_mac = known->second;
        open(connection, {.initial_sequence = options.initial_sequence, .opening = Opening::Active});
    } else {
        connection.stage = Stage::Resolving;
        resolve(connection);
    }
    core_.commands.flush();
}

TcpPath ConnectionManager::path_to(const IpAddress& peer, u16 local_port, u16 remote_port) const {
    return {.local = interface_.address,
            .remote = peer,
            .local_port = local_port,
            .remote_port = remote_port,
            .vlan = interface_.vlan.value_or(0),
            .tagged = interface_.vlan.has_value()};
}

/// Counts up from the first dynamic port (RFC 6335). There are more QPs than those, so it wraps to lower
/// ones.
u16 ConnectionManager::free_port(const IpAddress& peer, u16 remote_port) {
    constexpr u32 kLowest = 16384;
    constexpr u32 kFirst = 49152;
    constexpr u32 kPorts = 65536 - kLowest;
    static_assert(kPorts > kMostQps);
    for (;;) {
        const auto port = static_cast<u16>(kLowest + (kFirst - kLowest + ports_picked_++) % kPorts);
        if (!paths_.contains(key_of(path_to(peer, port, remote_port)))) {
            return port;
        }
    }
}

/// Asks as often as TCP would send a SYN, without backing off. Connections to one peer share their queries.
void ConnectionManager::resolve(Connection& connection) {
    const TcpSettings& tcp = connection.options.tcp;
    if (connection.queries++ > tcp.retries) {
        reset(connection, "no neighbour has the peer's address");
        return;
    }
    const Duration now = core_.platform.now();
    const Duration interval = std::chrono::microseconds(tcp.initial_rto);
    const auto [query, is_new] = queries_.try_emplace(key_of(connection.path.remote));
    if (is_new || now - query->second.asked >= interval) {
        query->second.asked = now;
        raw_.send(neighbour_query(interface_, connection.path.remote));
    }
    query->second.waiting.insert(connection.index());
    set_deadline(connection, now + interval);
}

void ConnectionManager::learn(const Neighbour& neighbour) {
    neighbours_[key_of(neighbour.address)] = neighbour.mac;
    if (const auto query = queries_.extract(key_of(neighbour.address))) {
        for (const u32 index : query.mapped().waiting) {
            Connection& connection = *connections_[index];
            connection.path.remote_mac = neighbour.mac;
            set_deadline(connection, kForever);
            open(connection,
                 {.initial_sequence = connection.options.initial_sequence, .opening = Opening::Active});
        }
    }
}

/// Returns its size.
u32 ConnectionManager::map_ring(Connection& connection) {
    const u32 window = lesser(connection.options.tcp.receive_window, kLargestWindow);
    const u32 bytes = std::bit_ceil(std::max(window + kReassemblySlack, kSmallestReassemblyRing));
    connection.ring = core_.memory.map(bytes);
    return bytes;
}

void ConnectionManager::open(Connection& connection, OpenSettings settings) {
    if (core_.device.offloads()) {
        open_on_host(connection, nullptr);
        return;
    }
    settings.path = connection.path;
    settings.tcp = connection.options.tcp;
    settings.reassembly_bytes = map_ring(connection);
    settings.reassembly_ring = connection.ring;
    connection.stage = Stage::Opening;
    command(connection, HostCommand::OpenStream, CommandQueue::bytes_of(settings));
}

void ConnectionManager::take_frame(const DeviceEvent& event) {
    const std::vector<u8> frame = raw_.frame_of(event);
    const ParsedSegment segment = parse_segment(frame);
    if (segment.verdict == SegmentVerdict::Other) {
        const NeighbourNews news = read_neighbour_frame(interface_, frame);
        if (!news.answer.empty()) {
            raw_.send(news.answer);
        }
        if (news.learnt) {
            learn(*news.learnt);
        }
    } else if (segment.verdict == SegmentVerdict::Tcp && segment.path.local == interface_.address &&
               is_on_vlan(interface_, segment.path.tagged ? segment.path.vlan : u16{0})) {
        take_segment(segment, frame, event.handshake);
    }
}

/// RFC 9293 sections 3.10.7.1 and 3.10.7.2.
void ConnectionManager::take_segment(const ParsedSegment& segment, std::span<const u8> frame,
                                     const std::optional<Handshake>& handshake) {
    TcpPath path = path_to(segment.path.remote, segment.path.local_port, segment.path.remote_port);
    path.remote_mac = segment.path.remote_mac;
    const auto known = paths_.find(key_of(path));
    if (known != paths_.end() && connections_[known->second]->tcp) {
        connections_[known->second]->tcp->take(segment, frame);
        follow_tcp(*connections_[known->second]);
        return;
    }
    // It may have passed the searcher just before the chip took its connection on.
    if (has_any(segment.tcp.flags, TcpFlags::Rst) ||
        (known != paths_.end() && (handshake || connections_[known->second]->stage <= Stage::Opening))) {
        return;
    }
    const auto listener = listeners_.find(path.local_port);
    const bool acknowledges = has_any(segment.tcp.flags, TcpFlags::Ack);
    const bool stateless = core_.device.answers_syns();
    if (listener == listeners_.end() || (acknowledges && !stateless)) {
        refuse(segment);
        return;
    }
    // With no QP to spare a SYN is dropped, as from a full backlog, and the peer tries again.
    const bool is_syn = has_any(segment.tcp.flags, TcpFlags::Syn) && !acknowledges;
    if (listener->second.empty() || (!is_syn && !handshake)) {
        return;
    }
    Connection& connection = *connections_[listener->second.front()];
    OpenSettings settings{.path = path,
                          .tcp = connection.options.tcp,
                          .peer = peer_syn(segment.tcp, segment.options),
                          .initial_sequence = connection.options.initial_sequence,
                          .opening = Opening::Passive};
    if (handshake) {
        const std::span<const u8> payload = frame.subspan(segment.payload_offset, segment.payload_bytes);
        settings.peer = handshake->peer;
        settings.initial_sequence = handshake->initial_sequence;
        settings.received = static_cast<u32>(payload.size());
        settings.opening = Opening::Established;
        connection.received.assign(payload.begin(), payload.end());
    } else if (stateless) {
        core_.device.answer_syn(settings, core_.commands);
        return;
    }
    listener->second.pop_front();
    connection.path = path;
    paths_[key_of(path)] = connection.index();
    if (core_.device.offloads() || connection.stands_in) {
        open_on_host(connection, &segment);
    } else {
        open(connection, settings);
    }
}

void ConnectionManager::refuse(const ParsedSegment& segment) {
    Segment reset{.path = segment.path, .local_mac = interface_.mac};
    const TcpHeaders& tcp = segment.tcp;
    if (has_any(tcp.flags, TcpFlags::Ack)) {
        reset.tcp = {.sequence = tcp.acknowledgement, .flags = TcpFlags::Rst};
    } else {
        const u32 length = segment.payload_bytes + (has_any(tcp.flags, TcpFlags::Syn) ? 1 : 0) +
                           (has_any(tcp.flags, TcpFlags::Fin) ? 1 : 0);
        reset.tcp = {.acknowledgement = tcp.sequence + length, .flags = TcpFlags::Rst | TcpFlags::Ack};
    }
    raw_.send(segment_frame(reset));
}

}  // namespace stormsim
