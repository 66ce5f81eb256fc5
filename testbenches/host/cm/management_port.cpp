#include "testbenches/host/cm/management_port.h"

#include "models/wire/headers.h"

namespace stormsim::cm {
namespace {

/// Linux gives up on a neighbour after three queries a second apart.
constexpr Duration kLongestParking = 3s;
/// Within this, MADs share a query.
constexpr Duration kQueryInterval = 100us;

IpAddress source_in(const u8* grh) {
    if (Ipv6Header::version.get(grh) == Ipv6Header::kVersion) {
        return {Ipv6Header::source_high.get(grh), Ipv6Header::source_low.get(grh)};
    }
    return mapped(Ipv4Address{Ipv4Header::source.get(grh + kGrhBytes - Ipv4Header::kBytes)});
}

}  // namespace

void ManagementPort::open(std::function<void()> on_news) {
    on_news_ = std::move(on_news);
    const PdNumber pd = verbs_.allocate_pd();
    const u64 bytes = u64{kSends} * kMadBytes + u64{kReceives} * kReceiveBytes;
    cq_ = verbs_.create_cq(kSends + kReceives);
    services_.take_over_cq(cq_, [this] {
        is_armed_ = false;
        on_news_();
    });
    qp_ = verbs_.create_qp({.pd = pd,
                            .send_cq = cq_,
                            .receive_cq = cq_,
                            .send_depth = kSends,
                            .receive_depth = kReceives,
                            .sges = 1,
                            .inline_bytes = 0,
                            .type = QpType::Management});
    buffers_ = core_.memory.map(bytes);
    key_ = services_.register_host_memory(pd, buffers_, bytes, Access::LocalWrite);
    for (u32 slot = 0; slot < kReceives; ++slot) {
        post_receive(slot);
    }
    reap();
    verbs_.ready_qp(qp_, {}, {}, kManagementKey);
    raw_.open();
}

void ManagementPort::set_interface(const NetworkInterface& interface) {
    services_.change_interface(interface);
    interface_ = interface;
    neighbours_.clear();
}

void ManagementPort::add_neighbour(const Neighbour& neighbour) {
    neighbours_[key_of(neighbour.address)] = neighbour.mac;
    core_.platform.wake(core_.platform.now());
    if (asked_.erase(key_of(neighbour.address)) == 0) {
        return;
    }
    for (const Parked& parked : std::exchange(parked_, {})) {
        if (parked.letter.peer != neighbour.address) {
            parked_.push_back(parked);
        } else if (core_.platform.now() - parked.since <= kLongestParking) {
            admit(parked.letter, parked.is_inbound);
        }
    }
    on_news_();
}

void ManagementPort::ask_for(const IpAddress& peer) {
    raw_.send(neighbour_query(interface_, peer));
    core_.commands.flush();
}

void ManagementPort::take_frame(const DeviceEvent& event) {
    const NeighbourNews news = read_neighbour_frame(interface_, raw_.frame_of(event));
    if (!news.answer.empty()) {
        raw_.send(news.answer);
    }
    if (news.learnt) {
        add_neighbour(*news.learnt);
    }
}

RocePath ManagementPort::path_to(const IpAddress& peer, QpNumber qp) const {
    const auto known = neighbours_.find(key_of(peer));
    return {.route = {known != neighbours_.end() ? known->second : MacAddress{},
                      is_ipv4(peer) ? static_cast<Ipv4Address>(peer.low) : Ipv4Address{}, qp},
            .ipv6 = is_ipv4(peer) ? IpAddress{} : peer,
            .vlan = interface_.vlan.value_or(0)};
}

void ManagementPort::send(const IpAddress& peer, const CmMessage& message) {
    const Letter letter{peer, write_mad(message)};
    neighbours_.contains(key_of(peer)) ? admit(letter, false) : park(letter, false);
    post_sends();
}

std::optional<ManagementPort::Letter> ManagementPort::receive() {
    reap();
    post_sends();
    return inbox_.empty() ? std::nullopt : std::optional(take_first(inbox_));
}

void ManagementPort::admit(const Letter& letter, bool is_inbound) {
    if (std::deque<Letter>& box = is_inbound ? inbox_ : outbox_; box.size() < kMostWaiting) {
        box.push_back(letter);
    }
}

/// Whoever sent the MAD will send it again, and so have the query repeated.
void ManagementPort::park(const Letter& letter, bool is_inbound) {
    const Duration now = core_.platform.now();
    while (!parked_.empty() &&
           (parked_.size() == kMostWaiting || now - parked_.front().since > kLongestParking)) {
        parked_.pop_front();
    }
    if (parked_.empty()) {
        asked_.clear();
    }
    parked_.push_back({letter, is_inbound, now});
    const auto [query, is_new] = asked_.try_emplace(key_of(letter.peer), now);
    if (is_new || now - query->second >= kQueryInterval) {
        query->second = now;
        ask_for(letter.peer);
    }
}

void ManagementPort::post_sends() {
    while (!outbox_.empty() && sends_posted_ - sends_completed_ < kSends) {
        const Letter letter = take_first(outbox_);
        const HostAddress buffer = buffers_ + sends_posted_++ % kSends * kMadBytes;
        core_.memory.store(buffer, letter.mad);
        const Sge sge{VirtualAddress{raw(buffer)}, kMadBytes, key_};
        const RocePath path = path_to(letter.peer, kManagementQp);
        const SendRequest request{.sges = {&sge, 1}, .remote_key = kManagementKey, .destination = &path};
        if (!verbs_.post_send(qp_, {&request, 1}).ok()) {
            --sends_posted_;
        }
    }
}

void ManagementPort::post_receive(u64 slot) {
    const Sge sge{VirtualAddress{raw(receive_buffer(slot))}, kReceiveBytes, key_};
    const ReceiveRequest request{.id = slot, .sges = {&sge, 1}};
    require(verbs_.post_recv(qp_, {&request, 1}).ok(), "the management QP takes no receive");
}

/// It ends with the CQ empty and armed.
void ManagementPort::reap() {
    for (std::array<Completion, 1> polled;;) {
        if (verbs_.poll_cq(cq_, polled) == 0) {
            if (std::exchange(is_armed_, true)) {
                return;
            }
            verbs_.req_notify_cq(cq_, false);
        } else if (polled[0].kind != CompletionKind::Receive) {
            ++sends_completed_;
        } else if (polled[0].status != Status::Flushed) {
            take_datagram(polled[0]);
            post_receive(polled[0].id);
        }
    }
}

void ManagementPort::take_datagram(const Completion& completion) {
    if (completion.status != Status::Success || completion.bytes != kGrhBytes + kMadBytes) {
        return;
    }
    std::array<u8, kGrhBytes> grh{};
    core_.memory.load(receive_buffer(completion.id), grh);
    Letter letter{source_in(grh.data())};
    core_.memory.load(receive_buffer(completion.id) + kGrhBytes, letter.mad);
    if (is_ipv4(letter.peer) == is_ipv4(interface_.address) && read_mad(letter.mad)) {
        neighbours_.contains(key_of(letter.peer)) ? admit(letter, true) : park(letter, true);
    }
}

}  // namespace stormsim::cm
