// What a program's verbs, and the chip's events, do to the connection of an iWARP QP.

#include "testbenches/exec/cm_switchboard.h"

namespace stormsim::exec {

void Switchboard::take_async_event(Nic& nic, const AsyncReport& report) {
    if (report.event != AsyncEvent::Closed && report.event != AsyncEvent::QpError &&
        report.event != AsyncEvent::TerminateReceived) {
        return;
    }
    const auto turn = take_turn();
    if (CmId* const id = transport_of(nic).linked_to(report.qp)) {
        id->has_ended_early = id->stage < CmId::Stage::Connected;
        if (!id->has_ended_early) {
            id->end(CmEvent::Disconnected);
        }
    }
}

void Switchboard::stop_qp(Nic& nic, QpNumber qp, bool gracefully) {
    const auto turn = take_turn();
    named_peers_.erase({&nic, qp});
    CmId* const id = transport_of(nic).linked_to(qp);
    if (gracefully && id != nullptr && id->stage >= CmId::Stage::Connected) {
        disconnect(*id);
        return;
    }
    nic.verbs.move_to_error(qp);
    if (id != nullptr) {
        id->end(CmEvent::Disconnected);
    }
}

bool Switchboard::await_named_peer(Nic& nic, QpNumber qp) {
    constexpr std::chrono::seconds kLongestWait{3};  // Assumed
    auto turn = take_turn();
    CmId* const id = transport_of(nic).linked_to(qp);
    if (id == nullptr || !id->partner || id->stage != CmId::Stage::Connected) {
        return true;
    }
    id->stage = CmId::Stage::Closing;
    news_.notify(sc_core::SC_ZERO_TIME);
    turn.unlock();
    return wait_at_most(kLongestWait, [this, partner = *id->partner] {
        return !ids_.contains(partner) || ids_.at(partner).stage >= CmId::Stage::Closing;
    });
}

void Switchboard::forget_qp(Nic& nic, QpNumber qp) {
    const auto turn = take_turn();
    named_peers_.erase({&nic, qp});
    if (CmId* const id = transport_of(nic).linked_to(qp)) {
        transport_of(nic).unlink(*id);
        id->end(CmEvent::Disconnected);
        if (id->channel == nullptr) {
            destroy_id(*id);
        }
    }
}

std::optional<QpPhase> Switchboard::phase_of(Nic& nic, QpNumber qp) {
    const auto turn = take_turn();
    const CmId* const id = transport_of(nic).linked_to(qp);
    switch (id != nullptr ? id->stage : CmId::Stage::Idle) {
        case CmId::Stage::Connected: return QpPhase::ReadyToSend;
        case CmId::Stage::Closing: return QpPhase::SendDrain;
        case CmId::Stage::Ended: return QpPhase::Error;
        default: return std::nullopt;
    }
}

void Switchboard::name_peer(Nic& nic, QpNumber qp, const std::optional<IpAddress>& address, u32 peer) {
    auto turn = take_turn();
    if (!address && nics_.all().size() > 2) {
        throw VerbsError(
            "with more than two NICs an address needs a GID; give ibv_rc_pingpong and its like `-g 0`");
    }
    const QpPlace own{&nic, qp};
    Nic* const target = address ? nics_.with_address(*address) : other_than(&nic);
    if (target == nullptr || target == &nic) {
        throw VerbsError(
            "without rdma_cm, an iWARP QP can be connected only to one on another simulated NIC");
    }
    const QpPlace other{target, target->qp_named(peer)};
    refuse_unless(transport_of(nic).linked_to(qp) == nullptr);
    if (const auto named = named_peers_.find(other); named != named_peers_.end() && named->second == own) {
        named_peers_.erase(named);
        join(own, other, turn);
    } else {
        named_peers_[own] = other;
    }
}

/// Returns when both ends are established.
void Switchboard::join(QpPlace caller, QpPlace callee, std::unique_lock<sc_core::sc_mutex>& turn) {
    const auto setup_of = [&](QpPlace place) {
        StreamSetup setup = iwarp_settings(nics_.config(), place.first->node, place.second);
        setup.offer.inbound_reads = setup.offer.outbound_reads = kMostReads;
        // Either program may be the first to send, which only a ready-to-receive message allows.
        setup.offer.revision = 2;
        setup.offer.rtrs.resize(1, Rtr::Write);
        return setup;
    };
    const auto make_id = [&](QpPlace place) -> CmId& {
        CmTransport& transport = transport_of(*place.first);
        refuse_unless(transport.linked_to(place.second) == nullptr);
        CmId& id = create_id(nullptr);
        id.nic = place.first;
        id.stage = CmId::Stage::Connecting;
        transport.link(id, place.second);
        take_port(id, 0);
        return id;
    };
    CmId& passive = make_id(callee);
    CmId& active = make_id(caller);
    passive.partner = active.handle;
    active.partner = passive.handle;
    const u16 port = passive.local.port;
    const std::array handles{passive.handle, active.handle};
    Connections& listening = callee.first->verbs.connections();
    const StreamSetup answer = setup_of(callee);
    StreamSetup call = setup_of(caller);
    call.options.local_port = active.local.port;
    listening.listen_and_accept(port, callee.second, answer.options, answer.offer);
    caller.first->verbs.connections().connect(caller.second, callee.first->address(), port, call.options,
                                              call.offer);

    const auto stage_of = [&](u32 handle) {
        return ids_.contains(handle) ? ids_.at(handle).stage : CmId::Stage::Ended;
    };
    const auto any_is = [&](CmId::Stage stage) {
        return std::ranges::find(handles, stage, stage_of) != handles.end();
    };
    turn.unlock();
    while (any_is(CmId::Stage::Connecting) && !any_is(CmId::Stage::Ended)) {
        sc_core::wait(news_);
    }
    turn.lock();
    listening.stop_listening(port);
    refuse_unless(!any_is(CmId::Stage::Ended), ECONNABORTED);
}

}  // namespace stormsim::exec
