#include "testbenches/exec/cm_switchboard.h"

#include <sys/timerfd.h>

namespace stormsim::exec {
namespace {

/// Assumed. Programs under simulation are slow to start, and perftest does not survive a rejection.
constexpr std::chrono::seconds kLongestHold{3};

bool is_wildcard(const IpAddress& ip) { return ip == IpAddress{} || ip == mapped(Ipv4Address{}); }

bool is_loopback(const IpAddress& ip) {
    return is_ipv4(ip) ? static_cast<u32>(ip.low) >> 24U == IN_LOOPBACKNET : ip == IpAddress{0, 1};
}

}  // namespace

CmId& Switchboard::create_id(CmChannel* channel) {
    const u32 handle = ids_made_++;
    return ids_[handle] = {.handle = handle, .channel = channel};
}

CmId& Switchboard::id_of(u32 handle) {
    const auto found = ids_.find(handle);
    refuse_unless(found != ids_.end(), ENOENT);
    return found->second;
}

void Switchboard::destroy_id(CmId& id) {
    if (id.stage == CmId::Stage::Listening) {
        for (Nic* const nic : nics_of(id)) {
            transport_of(*nic).stop_listening(id.local.port);
        }
    }
    if (id.link) {
        transport_of(*id.nic).abandon(id);
        transport_of(*id.nic).unlink(id);
    }
    // The program has not heard of the requests among these.
    for (const CmChannel::Event& event :
         id.channel != nullptr ? id.channel->withdraw(id) : std::vector<CmChannel::Event>{}) {
        if (const auto made = ids_.find(event.record.id); made != ids_.end() && &made->second != &id) {
            destroy_id(made->second);
        }
    }
    ids_.erase(u32{id.handle});
    news_.notify(sc_core::SC_ZERO_TIME);
}

void Switchboard::destroy_ids_of(const CmChannel& channel) {
    for (auto next = ids_.begin(); next != ids_.end();) {
        const u32 handle = next->first;
        if (next->second.channel == &channel) {
            destroy_id(next->second);
        }
        next = ids_.upper_bound(handle);
    }
}

void Switchboard::migrate(CmId& id, CmChannel& channel) {
    for (const CmChannel::Event& event : std::exchange(id.channel, &channel)->withdraw(id)) {
        id_of(event.record.id).channel = &channel;
        channel.push(event);
    }
}

CmTransport& Switchboard::transport_of(Nic& nic) {
    std::unique_ptr<CmTransport>& transport = transports_[&nic];
    if (!transport) {
        const bool is_roce = nic.settings.protocol == Protocol::Roce;
        transport = (is_roce ? make_roce_transport : make_iwarp_transport)(
            nic, nics_.config(), std::bind_front(&Switchboard::take_request, this, std::ref(nic)));
        nics_.testbed().spawn([this, &nic, &transport] {
            while (const auto event = nic.verbs.connections().wait_for_connection_event(kForever)) {
                const auto turn = take_turn();
                transport->take(*event);
                news_.notify(sc_core::SC_ZERO_TIME);
            }
        });
        if (!is_roce) {
            nic.event_watcher = std::bind_front(&Switchboard::take_async_event, this, std::ref(nic));
        }
    }
    return *transport;
}

/// On any NIC, if `nic` is null.
CmId* Switchboard::listener_at(u16 port, const Nic* nic) {
    for (auto& [handle, id] : ids_) {
        if (id.stage == CmId::Stage::Listening && id.local.port == port &&
            (nic == nullptr || id.nic == nullptr || id.nic == nic)) {
            return &id;
        }
    }
    return nullptr;
}

bool Switchboard::is_taken(u16 port, const CmId& wanting) const {
    return std::ranges::any_of(ids_, [&](const auto& entry) {
        const CmId& id = entry.second;
        return id.holds_port && id.local.port == port &&
               (id.nic == nullptr || wanting.nic == nullptr || id.nic == wanting.nic) &&
               (!id.shares_port || !wanting.shares_port || id.stage == CmId::Stage::Listening);
    });
}

/// For port zero it picks one of the dynamic ports of RFC 6335, each in turn, so that a peer's TIME-WAIT is
/// over.
void Switchboard::take_port(CmId& id, u16 port) {
    constexpr u32 kFirst = 49152;
    constexpr u32 kPorts = 65536 - kFirst;
    for (u32 tries = 0; port == 0 && tries < kPorts; ++tries) {
        const auto picked = static_cast<u16>(kFirst + ports_picked_++ % kPorts);
        port = is_taken(picked, id) ? 0 : picked;
    }
    refuse_unless(port != 0 && !is_taken(port, id), EADDRINUSE);
    id.local.port = port;
    id.holds_port = true;
}

std::vector<Nic*> Switchboard::nics_of(const CmId& listener) {
    std::vector<Nic*> nics;
    for (Nic& nic : nics_.all()) {
        if (listener.nic == nullptr || listener.nic == &nic) {
            nics.push_back(&nic);
        }
    }
    return nics;
}

/// The first such, or null.
Nic* Switchboard::other_than(const Nic* nic) {
    const auto found = std::ranges::find_if(nics_.all(), [&](const Nic& each) { return &each != nic; });
    return found == nics_.all().end() ? nullptr : &*found;
}

/// Unless a listener has chosen a NIC, servers are on the second and clients on the first.
Nic* Switchboard::loopback_target(const CmId& id) {
    const CmId* const listener = listener_at(id.remote.port, nullptr);
    if (listener != nullptr && listener->nic != nullptr) {
        return listener->nic;
    }
    Nic* const other = other_than(id.nic != nullptr ? id.nic : &nics_.all().front());
    return other != nullptr ? other : &nics_.all().front();
}

void Switchboard::bind(CmId& id, CmAddress address) {
    refuse_unless(id.stage == CmId::Stage::Idle);
    CmId bound = id;
    if (!is_wildcard(address.ip)) {
        bound.nic = is_loopback(address.ip) ? loopback_target({}) : nics_.with_address(address.ip);
        refuse_unless(bound.nic != nullptr, EADDRNOTAVAIL);
    }
    bound.local.ip = bound.nic != nullptr ? bound.nic->address() : address.ip;
    bound.stage = CmId::Stage::Bound;
    take_port(bound, address.port);
    id = bound;
}

void Switchboard::resolve(CmId& id, const std::optional<CmAddress>& source, const CmAddress& destination) {
    if (id.stage == CmId::Stage::Idle) {
        const CmAddress wanted = source.value_or(CmAddress{});
        bind(id, {is_loopback(wanted.ip) ? IpAddress{} : wanted.ip, wanted.port});
    }
    refuse_unless(id.stage == CmId::Stage::Bound);
    id.remote = destination;
    id.calls_loopback = is_loopback(destination.ip) || is_wildcard(destination.ip);
    if (id.calls_loopback) {
        id.remote.ip = loopback_target(id)->address();
    }
    const Nic* const target = nics_.with_address(id.remote.ip);
    Nic* const nic = id.nic != nullptr ? id.nic : other_than(target);
    if (nic == nullptr || nic == target) {
        note("a NIC cannot connect to itself");
        id.tell(CmEvent::AddressError, -EHOSTUNREACH);
    } else if (is_ipv4(id.remote.ip) != is_ipv4(nic->address())) {
        id.tell(CmEvent::AddressError, -ENETUNREACH);
    } else {
        id.nic = nic;
        id.local.ip = nic->address();
        id.stage = CmId::Stage::AddressResolved;
        id.tell(CmEvent::AddressResolved);
    }
}

void Switchboard::listen(CmId& id) {
    if (id.stage == CmId::Stage::Idle) {
        bind(id, {mapped(Ipv4Address{})});
    }
    refuse_unless(id.stage == CmId::Stage::Bound);
    refuse_unless(listener_at(id.local.port, id.nic) == nullptr, EADDRINUSE);
    for (Nic* const nic : nics_of(id)) {
        transport_of(*nic).listen(id);
    }
    id.stage = CmId::Stage::Listening;
    news_.notify(sc_core::SC_ZERO_TIME);
}

CmId* Switchboard::take_request(Nic& nic, u16 port, const CmAddress& caller,
                                const rdma_ucm_conn_param& parameters) {
    CmId* const listener = listener_at(port, &nic);
    if (listener == nullptr) {
        return nullptr;
    }
    CmId& id = create_id(listener->channel);
    id.stage = CmId::Stage::Requested;
    id.nic = &nic;
    id.local = {nic.address(), port};
    id.remote = caller;
    id.channel->push(
        {listener, {listener->user_handle, id.handle, raw(CmEvent::ConnectRequest), 0, {parameters}}});
    return &id;
}

/// Whether it calls a NIC of ours on which nothing listens yet.
bool Switchboard::is_early(const CmId& id) {
    const Nic* const target = nics_.with_address(id.remote.ip);
    return target != nullptr && listener_at(id.remote.port, id.calls_loopback ? nullptr : target) == nullptr;
}

void Switchboard::connect(CmId& id, const rdma_ucm_conn_param& parameters) {
    refuse_unless(id.stage == CmId::Stage::RouteResolved);
    if (is_early(id)) {
        nics_.testbed().spawn([this, handle = id.handle, parameters] { connect_later(handle, parameters); });
    } else {
        start_connecting(id, parameters);
    }
    id.stage = CmId::Stage::Connecting;
}

/// The wait is in real time, so it adds nothing to the simulated one.
bool Switchboard::wait_at_most(std::chrono::seconds most, const std::function<bool()>& done) {
    const File timer(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "a timer");
    const itimerspec setting{.it_value = {.tv_sec = most.count()}};
    timerfd_settime(timer.descriptor(), 0, &setting, nullptr);
    bool is_over = false;
    gate_.watch(timer.descriptor(), [&] {
        gate_.forget(timer.descriptor());
        is_over = true;
        news_.notify(sc_core::SC_ZERO_TIME);
    });
    while (!is_over && !done()) {
        sc_core::wait(news_);
    }
    gate_.forget(timer.descriptor());
    return done();
}

void Switchboard::connect_later(u32 handle, const rdma_ucm_conn_param& parameters) {
    wait_at_most(kLongestHold, [&] { return !ids_.contains(handle) || !is_early(ids_.at(handle)); });
    const auto turn = take_turn();
    if (const auto found = ids_.find(handle); found != ids_.end()) {
        try {
            start_connecting(found->second, parameters);
        } catch (const VerbsError& error) {
            note(error.what());
            found->second.end(CmEvent::ConnectError, -EINVAL);
        } catch (const CommandError& error) {
            found->second.end(CmEvent::ConnectError, -error.code().value());
        }
    }
}

void Switchboard::start_connecting(CmId& id, const rdma_ucm_conn_param& parameters) {
    if (id.calls_loopback) {
        id.remote.ip = loopback_target(id)->address();
    }
    if (Nic* const target = nics_.with_address(id.remote.ip)) {
        if (target == id.nic) {
            throw VerbsError("the listener is on the caller's NIC, which cannot connect to itself");
        }
        transport_of(*target);  // So that it can at least refuse
    }
    transport_of(*id.nic).connect(id, parameters);
}

void Switchboard::disconnect(CmId& id) {
    refuse_unless(id.stage >= CmId::Stage::Accepted);
    if (id.stage < CmId::Stage::Closing) {
        id.stage = CmId::Stage::Closing;
        transport_of(*id.nic).disconnect(id);
    }
}

}  // namespace stormsim::exec
