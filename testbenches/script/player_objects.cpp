// The regions, keys and queues that a script declares.

#include <algorithm>

#include "testbenches/script/player.h"

namespace stormsim::script {
namespace {

constexpr u64 kFastPageBytes = 4096;

}  // namespace

void Player::set_up(const Reference& reference) {
    make_regions(reference);
    make_leases();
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

XrcDomain Player::domain(u32 node, u32 number) {
    if (!domains_[node].contains(number)) {
        domains_[node][number] = testbed_.verbs(node).allocate_xrc_domain();
    }
    return domains_[node][number];
}

Access Player::granted(Access access) const {
    return protocol_ == Protocol::Roce ? access : Access(raw(access) & ~raw(Access::RemoteAtomic));
}

void Player::make_regions(const Reference& reference) {
    for (const Region& region : script_.regions) {
        AddressSpace& memory = testbed_.memory(region.node);
        const i64 start = round_up(kGuardBytes + std::max<i64>(-region.page_offset, 0),
                                   static_cast<i64>(memory.page_bytes())) +
                          region.page_offset;
        const bool has_window = std::ranges::any_of(script_.leases, [&](const Lease& lease) {
            return lease.is_window && lease.region == regions_.size();
        });
        const VirtualAddress buffer = memory.allocate(start + region.bytes + kGuardBytes);
        memory.write(buffer + (start - kGuardBytes), reference.contents(static_cast<u32>(regions_.size())));
        regions_.push_back(
            {.address = buffer + start,
             .key =
                 testbed_.verbs(region.node)
                     .register_region(pd(region.node, region.pd), buffer + start, region.bytes,
                                      granted(has_window ? region.access | Access::Bind : region.access))});
    }
}

void Player::make_leases() {
    leases_.reserve(script_.leases.size());
    for (const Lease& lease : script_.leases) {
        const Region& region = script_.regions[lease.region];
        Verbs& verbs = testbed_.verbs(region.node);
        const VirtualAddress address = regions_[lease.region].address + lease.offset;
        Leased& leased = leases_.emplace_back();
        leased.change = {
            .address = address, .bytes = static_cast<u64>(lease.bytes), .access = granted(lease.access)};
        if (lease.is_window) {
            leased.change.access = Access(raw(leased.change.access) & ~raw(Access::LocalWrite));
            leased.change.region = regions_[lease.region].key;
            leased.key = verbs.allocate_window(pd(region.node, region.pd));
            continue;
        }
        leased.change.first_offset = raw(address) % kFastPageBytes;
        for (u64 page = raw(address) - leased.change.first_offset; page < raw(address + lease.bytes);
             page += kFastPageBytes) {
            leased.pages.push_back(testbed_.memory(region.node).translate(VirtualAddress{page}));
        }
        leased.change.pages = leased.pages;
        leased.key = verbs.allocate_fast_region(pd(region.node, region.pd),
                                                static_cast<u32>(leased.pages.size()), /*remote=*/true);
    }
}

std::map<u32, CqNumber> Player::make_cqs(u32 node) {
    std::map<u32, u32> entries;
    for (const Connection& connection : script_.connections) {
        const QpEnd& end = connection.ends[node];
        entries[end.send_cq] += end.send_depth + 1;
        entries[end.receive_cq] += (end.srq ? script_.shared_queues[*end.srq].depth : end.receive_depth) + 1;
    }
    for (const SharedQueue& queue : script_.shared_queues) {
        if (queue.domain && queue.node == node) {
            entries[queue.cq] += queue.depth + 1;
        }
    }
    std::map<u32, CqNumber> cqs;
    for (const auto& [cq, count] : entries) {
        cqs[cq] = testbed_.verbs(node).create_cq(count);
        if (moderated_[node]) {
            testbed_.verbs(node).req_notify_cq(cqs[cq], /*solicited_only=*/false);
        }
    }
    return cqs;
}

void Player::make_queues() {
    std::array cqs{make_cqs(0), make_cqs(1)};
    for (const SharedQueue& queue : script_.shared_queues) {
        SrqAttributes attributes{.pd = pd(queue.node, queue.pd),
                                 .depth = std::max(queue.depth, 1U),
                                 .sges = abilities_.at(queue.node).sges};
        if (queue.domain) {
            attributes.domain = domain(queue.node, *queue.domain);
            attributes.cq = cqs[queue.node][queue.cq];
        }
        shared_queues_.push_back(testbed_.verbs(queue.node).create_srq(attributes));
    }
    for (u32 node = 0; node < kEnds; ++node) {
        for (u32 qp = 0; qp < ends_.size(); ++qp) {
            const QpEnd& end = script_.connections[qp].ends[node];
            const QpType type = type_of(qp, node);
            const bool is_target = type == QpType::XrcReceive;
            ends_[qp][node].number = testbed_.verbs(node).create_qp(
                {.pd = pd(node, end.pd),
                 .send_cq = cqs[node][end.send_cq],
                 .receive_cq = cqs[node][end.receive_cq],
                 .send_depth = end.send_depth,
                 .receive_depth = end.receive_depth,
                 .sges = abilities_.at(node).sges,
                 .inline_bytes =
                     is_datagram(type) ? kMostDatagramInlineBytes : abilities_.at(node).inline_bytes,
                 .srq = end.srq && !is_target ? shared_queues_[*end.srq] : SrqNumber::None,
                 .rights = QpRights::Bind | QpRights::Privileged,
                 .type = type,
                 .domain = is_target ? domain(node, end.domain) : XrcDomain::None});
            connections_[node][ends_[qp][node].number] = qp;
        }
    }
    for (u32 qp = 0; qp < ends_.size(); ++qp) {
        const std::array<QpEnd, kEnds>& ends = script_.connections[qp].ends;
        testbed_.connect(
            ends_[qp][0].number, ends_[qp][1].number,
            {.access = {granted(ends[0].access), granted(ends[1].access)}, .type = type_of(qp, 0)});
    }
}

}  // namespace stormsim::script
