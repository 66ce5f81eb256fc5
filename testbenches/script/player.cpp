#include "testbenches/script/player.h"

#include <algorithm>
#include <utility>

namespace stormsim::script {
namespace {

constexpr Key kUnknownKey{0xdead'be00};
constexpr u32 kTagBit = 0x80;

void invert_bytes(std::span<u8> bytes) {
    u8* const end = bytes.data() + bytes.size();
    for (u8* byte = bytes.data(); byte != end; ++byte) {
        *byte ^= 0xffU;
    }
}

}  // namespace

Player::Player(const Script& script, Testbed& testbed, RequestObserver* observer,
               std::function<void(const SeenCompletion&)> on_completion)
    : script_(script),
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

void Player::set_up(const Reference& reference) {
    make_regions(reference);
    make_queues();
    for (u32 node = 0; node < kEnds; ++node) {
        testbed_.spawn([this, node] { poll(node); });
    }
}

PdNumber Player::pd(u32 node, u32 number) {
    if (!pds_[node].contains(number)) {
        pds_[node][number] = testbed_.verbs(node).allocate_pd();
    }
    return pds_[node][number];
}

void Player::make_regions(const Reference& reference) {
    for (const Region& region : script_.regions) {
        AddressSpace& memory = testbed_.memory(region.node);
        const i64 start = round_up(kGuardBytes + std::max<i64>(-region.page_offset, 0),
                                   static_cast<i64>(memory.page_bytes())) +
                          region.page_offset;
        const VirtualAddress buffer = memory.allocate(start + region.bytes + kGuardBytes);
        memory.write(buffer + (start - kGuardBytes), reference.contents(static_cast<u32>(regions_.size())));
        regions_.push_back({.address = buffer + start,
                            .key = testbed_.verbs(region.node)
                                       .register_region(pd(region.node, region.pd), buffer + start,
                                                        region.bytes, region.access)});
    }
}

void Player::make_queues() {
    for (u32 node = 0; node < kEnds; ++node) {
        std::map<u32, u32> entries;
        for (const Connection& connection : script_.connections) {
            const QpEnd& end = connection.ends[node];
            entries[end.send_cq] += end.send_depth + 1;
            entries[end.receive_cq] += end.receive_depth + 1;
        }
        std::map<u32, CqNumber> cqs;
        for (const auto& [cq, count] : entries) {
            cqs[cq] = testbed_.verbs(node).create_cq(count);
        }
        for (u32 qp = 0; qp < ends_.size(); ++qp) {
            const QpEnd& end = script_.connections[qp].ends[node];
            ends_[qp][node].number = testbed_.verbs(node).create_qp({.pd = pd(node, end.pd),
                                                                     .send_cq = cqs[end.send_cq],
                                                                     .receive_cq = cqs[end.receive_cq],
                                                                     .send_depth = end.send_depth,
                                                                     .receive_depth = end.receive_depth,
                                                                     .sges = kMostSges});
            connections_[node][ends_[qp][node].number] = qp;
        }
    }
    for (u32 qp = 0; qp < ends_.size(); ++qp) {
        for (u32 node = 0; node < kEnds; ++node) {
            const QpNumber number = ends_[qp][node].number;
            ConnectionSettings settings = testbed_.connection(node, number, ends_[qp][peer_of(node)].number);
            settings.access = script_.connections[qp].ends[node].access;
            testbed_.verbs(node).connect_qp(number, settings);
        }
    }
}

Sge Player::sge_of(const Span& span) const {
    const Sge& region = regions_[span.region];
    return {region.address + span.offset, static_cast<u32>(span.bytes),
            span.key == KeyChoice::Own        ? region.key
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
    switch (step.action) {
        case Action::Receive: {
            const std::vector<Sge> sges = sges_of(step);
            return verbs.post_recv(ends_[step.qp][step.node].number, std::array{ReceiveRequest{index, sges}})
                .ok();
        }
        case Action::Pause: Testbed::sleep(step.pause); return true;
        case Action::MoveToError: verbs.move_to_error(ends_[step.qp][step.node].number); return true;
        case Action::Deregister: deregister(step.remote.region); return true;
        default: return post_request(index).ok();
    }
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
    const Operation operation{raw(step.action)};
    if (step.action == Action::Write) {
        end.writes_before_send.back().push_back(step.remote);
    } else if (step.action == Action::Send) {
        end.writes_before_send.emplace_back();
    }
    if (observer_ != nullptr) {
        end.unconfirmed.push_back(index);
        observer_->posting({.node = NodeId{step.node},
                            .qp = end.number,
                            .number = end.posted++,
                            .operation = operation,
                            .bytes = Bytes(step.bytes()),
                            .signalled = step.signalled,
                            .created = Testbed::now()});
    }
    const std::vector<Sge> sges = sges_of(step);
    const Sge remote = step.action == Action::Send ? Sge{} : sge_of(step.remote);
    return testbed_.verbs(step.node).post_send(end.number,
                                               std::array{SendRequest{.id = index,
                                                                      .opcode = send_opcode(operation),
                                                                      .sges = sges,
                                                                      .remote_address = remote.address,
                                                                      .remote_key = remote.key,
                                                                      .signalled = step.signalled,
                                                                      .fence = step.fence,
                                                                      .inline_data = step.inline_data}});
}

void Player::poll(u32 node) {
    Verbs& verbs = testbed_.verbs(node);
    std::array<Completion, 16> completions;
    while (const std::optional<CqNumber> cq = verbs.wait_for_cqe(kForever)) {
        while (const u32 count = verbs.poll_cq(*cq, completions)) {
            for (const Completion& completion : std::span(completions).first(count)) {
                note(node, completion);
            }
        }
    }
}

void Player::note(u32 node, const Completion& completion) {
    SeenCompletion seen{.step = completion.id,
                        .node = node,
                        .qp = connections_[node].at(completion.qp),
                        .action = Action{raw(completion.kind)},
                        .status = completion.status,
                        .bytes = completion.bytes};
    if (seen.status == Status::Success && seen.step < script_.steps.size()) {
        look_at_memory(seen);
        End& end = ends_[seen.qp][node];
        while (seen.action != Action::Receive && !end.unconfirmed.empty() &&
               end.unconfirmed.front() <= seen.step) {
            observer_->completed(NodeId{node}, end.number,
                                 end.posted - static_cast<u32>(end.unconfirmed.size()));
            end.unconfirmed.pop_front();
        }
    }
    if (seen.step < script_.steps.size()) {
        reuse_source(script_.steps[seen.step]);
    }
    on_completion_(seen);
    seen_.completions.push_back(std::move(seen));
}

void Player::look_at_memory(SeenCompletion& seen) {
    if (seen.action != Action::Read && seen.action != Action::Receive) {
        return;
    }
    i64 left = seen.bytes;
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
            const bool of_qp = report->event != AsyncEvent::CqOverflow;
            seen_.events.push_back({report->event, node, of_qp ? connections_[node].at(report->qp) : 0});
        }
    }
    seen_.memory = std::bind_front(&Player::read, this);
    return std::exchange(seen_, {});
}

}  // namespace stormsim::script
