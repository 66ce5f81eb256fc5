// What a script's software sees: completions, events and memory.

#include <algorithm>
#include <utility>

#include "testbenches/script/player.h"

namespace stormsim::script {
namespace {

void invert_bytes(std::span<u8> bytes) {
    u8* const end = bytes.data() + bytes.size();
    for (u8* byte = bytes.data(); byte != end; ++byte) {
        *byte ^= 0xffU;
    }
}

Action action_of(CompletionKind kind) {
    switch (kind) {
        case CompletionKind::CompareSwap: return Action::CompareSwap;
        case CompletionKind::FetchAdd: return Action::FetchAdd;
        case CompletionKind::ReceiveOfWrite: return Action::Receive;
        default: return Action{raw(kind)};
    }
}

}  // namespace

void Player::poll(u32 node) {
    Verbs& verbs = testbed_.verbs(node);
    std::array<Completion, 16> completions;
    while (const std::optional<CqNumber> cq =
               moderated_[node] ? verbs.wait_for_cq_event(kForever) : verbs.wait_for_cqe(kForever)) {
        if (moderated_[node]) {
            verbs.req_notify_cq(*cq, /*solicited_only=*/false);
        }
        while (const u32 count = verbs.poll_cq(*cq, completions)) {
            for (const Completion& completion : std::span(completions).first(count)) {
                note(node, completion);
            }
        }
    }
}

void Player::confirm(const SeenCompletion& seen) {
    End& end = ends_[seen.qp][seen.node];
    for (; !end.unconfirmed.empty() && end.unconfirmed.front() <= seen.step; end.unconfirmed.pop_front()) {
        if (seen.status == Status::Success) {
            observer_->completed(NodeId{seen.node}, end.number,
                                 end.posted - static_cast<u32>(end.unconfirmed.size()));
        }
    }
}

void Player::note(u32 node, const Completion& completion) {
    SeenCompletion seen{
        .step = completion.id,
        .node = node,
        .qp = connections_[node].at(completion.qp),
        .action = action_of(completion.kind),
        // qed has one status for all that the peer refuses, and a script is to hold for any personality.
        .status = protocol_ == Protocol::Iwarp && completion.status == Status::RemoteOperation
                      ? Status::RemoteTermination
                      : completion.status,
        .bytes = completion.bytes,
        .immediate = completion.immediate,
        .of_write = completion.kind == CompletionKind::ReceiveOfWrite,
        .steps_begun = steps_begun_};
    seen.from_stranger =
        is_datagram(type_of(seen.qp, node)) && completion.source != ends_[seen.qp][peer_of(node)].number;
    for (u32 lease = 0; completion.invalidated && seen.action == Action::Receive && lease < leases_.size();
         ++lease) {
        const u32 first = raw(leases_[lease].key);
        if (script_.regions[script_.leases[lease].region].node == node &&
            (first ^ raw(*completion.invalidated)) <= kTagMask) {
            seen.invalidated = Term{lease, (raw(*completion.invalidated) - first) & kTagMask};
        }
    }
    if (seen.status == Status::Success && seen.step < script_.steps.size()) {
        look_at_memory(seen);
    }
    if (seen.action != Action::Receive) {
        confirm(seen);
    }
    if (seen.step < script_.steps.size()) {
        reuse_source(script_.steps[seen.step]);
    }
    on_completion_(seen);
    seen_.completions.push_back(std::move(seen));
}

void Player::look_at_memory(SeenCompletion& seen) {
    if (!script_.steps[seen.step].fetches() && seen.action != Action::Receive) {
        return;
    }
    i64 left = seen.of_write ? 0 : seen.bytes;
    for (Span span : script_.steps[seen.step].local) {
        span.bytes = lesser(span.bytes, left);
        left -= span.bytes;
        look(span, seen.memory);
    }
    auto& writes = ends_[seen.qp][peer_of(seen.node)].writes_before_send;
    if (seen.action == Action::Receive && writes.size() > 1) {
        for (const Span& span : writes.front()) {
            look(span, seen.memory);
        }
        writes.pop_front();
    }
}

void Player::reuse_source(const Step& step) {
    for (const Span& span : step.local) {
        if ((step.action == Action::Write || step.action == Action::Send) &&
            script_.regions[span.region].automatic) {
            invert(reused_.emplace_back(span));
        }
    }
}

void Player::invert(const Span& span) {
    std::vector<u8> bytes(span.bytes);
    read(span.region, span.offset, bytes);
    invert_bytes(bytes);
    testbed_.memory(script_.regions[span.region].node)
        .write(regions_[span.region].address + span.offset, bytes);
}

void Player::look(const Span& span, std::vector<Sighting>& sightings) {
    if (span.bytes > 0 && span.offset >= 0 &&
        span.offset + span.bytes <= script_.regions[span.region].bytes) {
        sightings.push_back({span, std::vector<u8>(span.bytes)});
        read(span.region, span.offset, sightings.back().bytes);
    }
}

void Player::read(u32 region, i64 offset, std::span<u8> bytes) {
    testbed_.memory(script_.regions[region].node).read(regions_[region].address + offset, bytes);
    if (inverted_[region]) {
        const i64 size = std::ssize(bytes);
        invert_bytes(bytes.first(std::clamp<i64>(script_.regions[region].bytes - offset, 0, size))
                         .subspan(std::clamp<i64>(-offset, 0, size)));
    }
}

Observation Player::take_observation() {
    for (const Span& span : std::exchange(reused_, {})) {
        invert(span);
    }
    for (u32 node = 0; node < kEnds; ++node) {
        while (const std::optional<AsyncReport> report = testbed_.verbs(node).wait_for_async_event(0ns)) {
            const bool of_qp = std::ranges::count(kQpEvents, report->event) > 0;
            if (report->event != AsyncEvent::FirstFpdu) {
                seen_.events.push_back({report->event, node, of_qp ? connections_[node].at(report->qp) : 0});
            }
        }
    }
    seen_.memory = std::bind_front(&Player::read, this);
    return std::exchange(seen_, {});
}

}  // namespace stormsim::script
