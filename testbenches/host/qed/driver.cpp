#include "testbenches/host/driver.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <deque>

#include "models/hsi/qed/bar.h"
#include "testbenches/host/object_table.h"
#include "testbenches/host/qed/completion_queue.h"
#include "testbenches/host/qed/control_path.h"
#include "testbenches/host/qed/private_memory.h"

namespace stormsim::qed {
namespace {

using hmc::Object;

constexpr u32 kMostCqEntries = 1U << 25U;
constexpr u64 kRingHeapBytes = u64{64} << 30U;

struct Region {
    Key key;
    Lease pages;
};

struct Cq {
    CompletionQueue queue;
    HostAddress ring;
    u32 users = 0;
    bool written = false;  ///< It is in the list of CQs for wait_for_cqe
};

struct Qp {
    QueuePair queues;
    QpAttributes attributes;
    Lease rings;
    Lease sent_requests;
    Lease outbound_reads;
    Lease inbound_reads;
};

SpillRing ring_of(const Lease& entries) {
    return {static_cast<u32>(entries.first()), static_cast<u32>(entries.count())};
}

void require(bool condition, const char* complaint) {
    if (!condition) {
        throw VerbsError(complaint);
    }
}

class QedDriver final : public Driver {
  public:
    QedDriver(Platform& platform, SparseMemory& memory, const AddressSpace& application,
              const DriverSettings& settings)
        : platform_(platform),
          memory_(memory),
          application_(application),
          settings_(settings),
          private_memory_(platform, memory, settings.descriptors),
          control_(platform, memory),
          ring_heap_(memory.map(kRingHeapBytes)) {}

    void start() override {
        platform_.write_register(bar::kMacAddress, raw(settings_.mac));
        platform_.write_register(bar::kIpAddress, raw(settings_.ip));
        private_memory_.publish_layout();
        control_.start();
    }

    [[nodiscard]] std::vector<std::string> waiting() const override { return control_.waiting(); }
    [[nodiscard]] Route route_to(QpNumber qp) const override { return {settings_.mac, settings_.ip, qp}; }

    PdNumber allocate_pd() override { return PdNumber{static_cast<u16>(pds_.allocate())}; }

    Key register_region(PdNumber pd, VirtualAddress address, u64 bytes, Access access) override {
        require(application_.contains(address, std::max<u64>(bytes, 1)), "a region must lie in one buffer");
        const u64 page_bytes = application_.page_bytes();
        const u64 in_page = raw(address) % page_bytes;
        const u64 count = divide_up(in_page + std::max<u64>(bytes, 1), page_bytes);
        Lease pages = lease(Object::PageAddress, page_lists_, count);
        const auto first_page = static_cast<u32>(pages.first());
        private_memory_.write_page_list(first_page, static_cast<u32>(count), [&](u32 page) {
            return application_.translate(VirtualAddress{raw(address) - in_page} + page * page_bytes);
        });

        const u32 index = regions_.reserve();
        const Key key = make_key(index, static_cast<u8>(regions_.uses(index)));
        create(regions_, Object::Key, Command::RegisterRegion, index,
               RegionSettings{.address = address,
                              .bytes = bytes,
                              .first_page = first_page,
                              .key = key,
                              .pd = pd,
                              .access = access,
                              .page_log2 = static_cast<u8>(std::countr_zero(page_bytes))});
        regions_.fill(index, {key, std::move(pages)});
        return key;
    }

    void deregister_region(Key key) override {
        require(regions_.at(index_of(key)).key == key, "no such key");
        control_.execute(Command::DeregisterRegion, index_of(key));
        regions_.release(index_of(key));
    }

    CqNumber create_cq(u32 entries) override {
        require(entries >= 1 && entries <= kMostCqEntries, "a CQ holds from 1 to 2^25 entries");
        const u32 index = cqs_.reserve();
        const u64 handle = cqs_.handle(index);
        const HostAddress ring = memory_.map(u64{entries} * Cqe::kBytes);
        create(cqs_, Object::Cq, Command::CreateCq, index,
               CqSettings{.ring = ring, .handle = handle, .entries = entries});
        Cq& cq = cqs_.fill(index, {{platform_, memory_, CqNumber{index}, ring, entries}, ring});
        memory_.watch(ring, [this, &cq, handle](u64) { note_written(cq, handle); });
        return CqNumber{index};
    }

    void destroy_cq(CqNumber number) override {
        const Cq& cq = cqs_.at(raw(number));
        require(cq.users == 0, "a QP still uses the CQ");
        control_.execute(Command::DestroyCq, raw(number));
        memory_.unmap(cq.ring);
        cqs_.release(raw(number));
    }

    QpNumber create_qp(const QpAttributes& attributes) override {
        require(attributes.send_depth <= kDeepestQueue && attributes.receive_depth <= kDeepestQueue,
                "a queue holds at most 32767 requests");
        require(attributes.outbound_reads <= kMostReads && attributes.inbound_reads <= kMostReads,
                "at most 64 Reads can be outstanding");
        Cq& send_cq = cqs_.at(raw(attributes.send_cq));
        Cq& receive_cq = cqs_.at(raw(attributes.receive_cq));

        const u32 sge_bytes = std::clamp(attributes.sges, 1U, kMostPostedSges) * kElementBytes;
        const u32 inline_bytes = round_up(lesser(attributes.inline_bytes, kMostInlineBytes), kElementBytes);
        const u32 send_wqe = kSendHeaderElements * kElementBytes + std::max(sge_bytes, inline_bytes);
        const u32 send_bytes = std::max(attributes.send_depth, 1U) * send_wqe;
        const u32 receive_bytes =
            std::max(attributes.receive_depth, 1U) * lesser(sge_bytes, kLargestReceiveWqe);
        Lease rings(ring_space_, send_bytes + receive_bytes);
        const HostAddress send_ring = ring_heap_ + rings.first();
        const HostAddress receive_ring = send_ring + send_bytes;
        Lease sent = spill_ring(Object::SentRequest, sent_requests_, attributes.send_depth);
        Lease outbound = spill_ring(Object::OutboundRead, outbound_reads_, attributes.outbound_reads);
        Lease inbound = spill_ring(Object::InboundRead, inbound_reads_, attributes.inbound_reads);

        const u32 index = qps_.reserve();
        create(qps_, Object::Qp, Command::CreateQp, index,
               QpSettings{.handle = qps_.handle(index),
                          .send_ring = send_ring,
                          .receive_ring = receive_ring,
                          .send_ring_bytes = send_bytes,
                          .receive_ring_bytes = receive_bytes,
                          .send_cq = attributes.send_cq,
                          .receive_cq = attributes.receive_cq,
                          .sent_requests = ring_of(sent),
                          .outbound_reads = ring_of(outbound),
                          .inbound_reads = ring_of(inbound),
                          .pd = attributes.pd});
        QueuePair queues(
            platform_, application_, index, {memory_, send_ring, send_bytes, attributes.send_depth},
            {memory_, receive_ring, receive_bytes, attributes.receive_depth}, attributes.signal_all);
        qps_.fill(index, {std::move(queues), attributes, std::move(rings), std::move(sent),
                          std::move(outbound), std::move(inbound)});
        ++send_cq.users;
        ++receive_cq.users;
        return qp_number(index);
    }

    void connect_qp(QpNumber number, const ConnectionSettings& settings) override {
        Qp& qp = qps_.at(index_of(number));
        require(settings.outbound_read_limit <= qp.attributes.outbound_reads &&
                    settings.inbound_read_limit <= qp.attributes.inbound_reads,
                "a Read limit is above the one that the QP was created for");
        control_.execute(Command::ModifyQp, index_of(number), settings);
        qp.queues.allow_sends();
    }

    void move_to_error(QpNumber number) override {
        Qp& qp = qps_.at(index_of(number));
        control_.execute(Command::ModifyQp, index_of(number));
        qp.queues.allow_sends();
    }

    void destroy_qp(QpNumber number) override {
        const Qp& qp = qps_.at(index_of(number));
        control_.execute(Command::DestroyQp, index_of(number));
        --cqs_.at(raw(qp.attributes.send_cq)).users;
        --cqs_.at(raw(qp.attributes.receive_cq)).users;
        qps_.release(index_of(number));
    }

    PostResult post_send(QpNumber qp, std::span<const SendRequest> requests) override {
        return qps_.at(index_of(qp)).queues.post_send(requests);
    }

    PostResult post_recv(QpNumber qp, std::span<const ReceiveRequest> requests) override {
        return qps_.at(index_of(qp)).queues.post_recv(requests);
    }

    u32 poll_cq(CqNumber cq, std::span<Completion> completions) override {
        return cqs_.at(raw(cq)).queue.poll(completions, [this](u64 handle) {
            Qp* const qp = qps_.find(handle);
            return qp != nullptr ? &qp->queues : nullptr;
        });
    }

    std::optional<CqNumber> wait_for_cqe(Duration timeout) override {
        return wait_for(timeout, [this]() -> std::optional<CqNumber> {
            while (!written_cqs_.empty() && written_cqs_.front().visible <= platform_.now()) {
                const u64 handle = take(written_cqs_).handle;
                if (Cq* const cq = cqs_.find(handle)) {
                    cq->written = false;
                    return CqNumber{ObjectTable<Cq>::index_in(handle)};
                }
            }
            if (!written_cqs_.empty()) {
                platform_.wake(written_cqs_.front().visible);
            }
            return std::nullopt;
        });
    }

    void req_notify_cq(CqNumber cq, bool solicited_only) override {
        cqs_.at(raw(cq)).queue.arm(solicited_only);
    }

    std::optional<CqNumber> wait_for_cq_event(Duration timeout) override {
        return wait_for(timeout, [this]() -> std::optional<CqNumber> {
            while (!control_.notified_cqs().empty()) {
                const u64 handle = take(control_.notified_cqs());
                if (Cq* const cq = cqs_.find(handle)) {
                    cq->queue.acknowledge_event();
                    return CqNumber{ObjectTable<Cq>::index_in(handle)};
                }
            }
            return std::nullopt;
        });
    }

    std::optional<AsyncReport> wait_for_async_event(Duration timeout) override {
        return wait_for(timeout, [this]() -> std::optional<AsyncReport> {
            while (!control_.async_events().empty()) {
                if (const auto report = report_of(take(control_.async_events()))) {
                    return report;
                }
            }
            return std::nullopt;
        });
    }

  private:
    struct WrittenCq {
        Duration visible;
        u64 handle;
    };

    template <class Item>
    static Item take(std::deque<Item>& items) {
        const Item item = items.front();
        items.pop_front();
        return item;
    }

    template <class Look>
    std::invoke_result_t<Look> wait_for(Duration timeout, Look look) {
        const Duration deadline = deadline_after(platform_.now(), timeout);
        auto found = look();
        while (!found && platform_.now() < deadline) {
            platform_.suspend(deadline);
            found = look();
        }
        return found;
    }

    /// Runs the ramrod that creates the object at a reserved index, and frees the index if it fails.
    template <class Table, class Settings>
    void create(Table& table, Object object, Command command, u32 index, const Settings& settings) {
        private_memory_.back(object, index);
        try {
            control_.execute(command, index, settings);
        } catch (const VerbsError&) {
            table.release(index);
            throw;
        }
    }

    Lease lease(Object object, RangeAllocator& allocator, u64 count) {
        Lease leased(allocator, count);
        private_memory_.back(object, leased.first(), count);
        return leased;
    }

    Lease spill_ring(Object object, RangeAllocator& allocator, u32 entries) {
        return lease(object, allocator, std::bit_ceil(std::max(entries, hmc::kRingGranule)));
    }

    void note_written(Cq& cq, u64 handle) {
        if (!cq.written) {
            cq.written = true;
            written_cqs_.push_back({platform_.now() + settings_.poll_latency, handle});
            platform_.wake(written_cqs_.back().visible);
        }
    }

    /// Nothing if the object has been destroyed since.
    std::optional<AsyncReport> report_of(const ControlPath::Async& async) {
        const u32 index = ObjectTable<Qp>::index_in(async.handle);
        const auto unless_gone = [](const void* object, AsyncReport report) {
            return object != nullptr ? std::optional(report) : std::nullopt;
        };
        switch (async.code) {
            case AsyncCode::LocalInvalidRequest:
                return unless_gone(qps_.find(async.handle), {AsyncEvent::InvalidRequest, qp_number(index)});
            case AsyncCode::LocalAccess:
                return unless_gone(qps_.find(async.handle), {AsyncEvent::AccessViolation, qp_number(index)});
            case AsyncCode::CqOverflow:
                return unless_gone(cqs_.find(async.handle), {AsyncEvent::CqOverflow, {}, CqNumber{index}});
        }
        throw VerbsError(fmt::format("the chip raised the undefined event {}", raw(async.code)));
    }

    Platform& platform_;
    SparseMemory& memory_;
    const AddressSpace& application_;
    DriverSettings settings_;
    PrivateMemory private_memory_;
    ControlPath control_;

    /// Send and receive queues are packed, so that many short ones share a frame.
    HostAddress ring_heap_;
    RangeAllocator ring_space_{"memory for queues", 0, kRingHeapBytes};
    RangeAllocator pds_{"protection domains", 1, 1U << 16U};
    RangeAllocator page_lists_{"room for page lists", 0, capacity_of(Object::PageAddress)};
    RangeAllocator sent_requests_{"room for sent requests", 0, capacity_of(Object::SentRequest)};
    RangeAllocator outbound_reads_{"room for outbound Reads", 0, capacity_of(Object::OutboundRead)};
    RangeAllocator inbound_reads_{"room for inbound Reads", 0, capacity_of(Object::InboundRead)};

    ObjectTable<Region> regions_{"key", 1, kMostKeys};
    ObjectTable<Cq> cqs_{"CQ", 0, kMostCqs};
    ObjectTable<Qp> qps_{"QP", 0, kMostQps};
    std::deque<WrittenCq> written_cqs_;
};

}  // namespace

std::unique_ptr<Driver> make_driver(Platform& platform, SparseMemory& memory, const AddressSpace& application,
                                    const DriverSettings& settings) {
    return std::make_unique<QedDriver>(platform, memory, application, settings);
}

}  // namespace stormsim::qed
