#include "testbenches/script/player.h"

#include <utility>

namespace stormsim::script {
namespace {

constexpr Key kUnknownKey{0xdead'be00};
constexpr u32 kTagBit = 0x80;

Operation operation_of(Action action) {
    switch (action) {
        case Action::Bind: return Operation::BindWindow;
        case Action::Invalidate: return Operation::LocalInvalidate;
        case Action::Register: return Operation::FastRegister;
        case Action::CompareSwap: return Operation::CompareSwap;
        case Action::FetchAdd: return Operation::FetchAdd;
        default: return Operation{raw(action)};
    }
}

}  // namespace

Player::Player(const Script& script, const SystemConfig& config, Testbed& testbed, RequestObserver* observer,
               std::function<void(const SeenCompletion&)> on_completion)
    : script_(script),
      protocol_(config.protocol),
      abilities_{abilities_of(protocol_, config.nodes[0].personality),
                 abilities_of(protocol_, config.nodes[1].personality)},
      moderated_{config.nodes[0].chip.interrupts.moderation_time > 0ns,
                 config.nodes[1].chip.interrupts.moderation_time > 0ns},
      testbed_(testbed),
      observer_(observer),
      on_completion_(std::move(on_completion)),
      ends_(script.connections.size()),
      may_reuse_(script.regions.size(), true),
      inverted_(script.regions.size()) {
    for (const Step& step : script.steps) {
        for (const Span& span : step.local) {
            may_reuse_[span.region] = may_reuse_[span.region] && !step.inline_data;
        }
    }
}

Key Player::key_of(Term term) const {
    const u32 first = raw(leases_[term.lease].key);
    return Key{(first & ~kTagMask) | ((first + term.number) & kTagMask)};
}

Sge Player::sge_of(const Span& span) const {
    const Sge& region = regions_[span.region];
    return {region.address + span.offset, static_cast<u32>(span.bytes),
            span.term                         ? key_of(*span.term)
            : span.key == KeyChoice::Own      ? region.key
            : span.key == KeyChoice::WrongTag ? Key{raw(region.key) ^ kTagBit}
                                              : kUnknownKey};
}

std::vector<Sge> Player::sges_of(const Step& step) const {
    std::vector<Sge> sges;
    for (const Span& span : step.local) {
        sges.push_back(sge_of(span));
    }
    return sges;
}

bool Player::play(u32 index) {
    const Step& step = script_.steps[index];
    Verbs& verbs = testbed_.verbs(step.node);
    steps_begun_ = step.action == Action::Resume ? index : index + 1;
    switch (step.action) {
        case Action::Drain:
        case Action::Resume:
        case Action::Restart: return change_state(index);
        case Action::Reconnect: reconnect(step); return true;
        case Action::Receive: return post_receive(index).ok();
        case Action::Pause: Testbed::sleep(step.pause); return true;
        case Action::MoveToError: verbs.move_to_error(ends_[step.qp][step.node].number); return true;
        case Action::Close: verbs.connections().close(ends_[step.qp][step.node].number); return true;
        case Action::Reload: return reload(step);
        case Action::Deregister: deregister(step.remote.region); return true;
        default: return post_request(index).ok();
    }
}

/// The chip refuses once the connection has begun to end, and then it is not left suspended.
bool Player::reload(const Step& step) {
    Connections& connections = testbed_.verbs(step.node).connections();
    const QpNumber qp = ends_[step.qp][step.node].number;
    try {
        connections.suspend(qp);
        const std::vector<u8> context = connections.upload_context(qp);
        Testbed::sleep(step.pause);
        connections.reload_context(qp, context);
        connections.resume(qp);
        return true;
    } catch (const VerbsError&) {
        return step.expected.any;
    }
}

PostResult Player::post_receive(u32 index) {
    const Step& step = script_.steps[index];
    const std::vector<Sge> sges = sges_of(step);
    const std::array request{ReceiveRequest{index, sges}};
    Verbs& verbs = testbed_.verbs(step.node);
    return step.srq ? verbs.post_srq_recv(shared_queues_[*step.srq], request)
                    : verbs.post_recv(ends_[step.qp][step.node].number, request);
}

void Player::deregister(u32 region) {
    const Span whole{region, 0, script_.regions[region].bytes};
    testbed_.verbs(script_.regions[region].node).deregister_region(regions_[region].key);
    look(whole, seen_.deregistered);
    if (may_reuse_[region]) {
        invert(whole);
        inverted_[region] = true;
    }
}

PostResult Player::post_request(u32 index) {
    const Step& step = script_.steps[index];
    End& end = ends_[step.qp][step.node];
    if (end.is_passive) {
        ready_to_send(step.qp, step.node);
    }
    if (step.action == Action::Write) {
        end.writes_before_send.back().push_back(step.remote);
    }
    if (step.takes_receive()) {
        end.writes_before_send.emplace_back();
    }
    if (observer_ != nullptr) {
        end.unconfirmed.push_back(index);
        observer_->posting({.node = NodeId{step.node},
                            .qp = end.number,
                            .number = end.posted++,
                            .operation = operation_of(step.action),
                            .bytes = Bytes(step.bytes()),
                            .signalled = step.signalled,
                            .created = Testbed::now()});
    }
    const std::vector<Sge> sges = sges_of(step);
    const Key changed = step.term ? key_of(*step.term) : Key{};
    const Sge remote =
        step.moves_data() && step.action != Action::Send ? sge_of(step.remote) : Sge{.key = changed};
    SendRequest request{.id = index,
                        .opcode = send_opcode(operation_of(step.action)),
                        .sges = sges,
                        .remote_address = remote.address,
                        .remote_key = remote.key,
                        .signalled = step.signalled,
                        .fence = step.fence,
                        .inline_data = step.inline_data,
                        .local_fence = step.local_fence,
                        .invalidate = step.term && step.moves_data(),
                        .key = changed,
                        .change = step.starts_term() ? &leases_[step.term.value().lease].change : nullptr,
                        .immediate = step.immediate,
                        .operand = step.operand,
                        .compare = step.compare,
                        .remote_srq = step.target ? shared_queues_[*step.target] : SrqNumber{}};
    RocePath destination{};
    if (is_datagram(type_of(step.qp, step.node)) && step.action == Action::Send) {
        destination = testbed_.path(step.node, end_of(step.qp, peer_of(step.node)));
        request.destination = &destination;
        request.remote_key = Key{raw(kWorkloadQueueKey) ^ (step.wrong_queue_key ? 1U : 0U)};
    }
    return testbed_.verbs(step.node).post_send(end.number, {&request, 1});
}

}  // namespace stormsim::script
