#pragma once

#include <map>

#include "models/hsi/object_control.h"
#include "testbenches/host/cm/roce_manager.h"
#include "testbenches/host/connection/manager.h"
#include "testbenches/host/driver.h"
#include "testbenches/host/driver_core.h"
#include "testbenches/host/handle_table.h"
#include "testbenches/host/qed/direct.h"
#include "testbenches/host/qp_transitions.h"
#include "testbenches/host/shared_queue.h"

namespace stormsim {

/// The verbs for any personality: the tables of objects, their memory, and waiting.
class VerbsDriver final : public Driver,
                          public ObjectDirectory,
                          public DeviceSink,
                          public ConnectionServices,
                          public cm::CmServices {
  public:
    VerbsDriver(Platform& platform, DriverMemory& memory, const ApplicationMemory& application,
                const DriverSettings& settings);

    void start() override;
    [[nodiscard]] std::vector<std::string> waiting() const override;
    [[nodiscard]] Route route_to(QpNumber qp) const override;
    [[nodiscard]] RocePath path_to(QpNumber qp) const override;
    Connections& connections() override;

    PdNumber allocate_pd() override { return PdNumber{static_cast<u16>(pds_.allocate())}; }
    void free_pd(PdNumber pd) override { pds_.release(raw(pd)); }
    XrcDomain allocate_xrc_domain() override;
    using Verbs::register_region;
    Key register_region(const RegionAttributes& attributes) override;
    Key register_shared_region(Key source, PdNumber pd, VirtualAddress io_address, Access access) override;
    Key allocate_fast_region(PdNumber pd, u32 most_pages, bool remote) override;
    Key allocate_window(PdNumber pd) override;
    void deregister_region(Key key) override;

    SrqNumber create_srq(const SrqAttributes& attributes) override;
    void modify_srq(SrqNumber srq, u32 limit) override;
    void destroy_srq(SrqNumber srq) override;
    PostResult post_srq_recv(SrqNumber srq, std::span<const ReceiveRequest> requests) override;

    [[nodiscard]] u32 largest_cq() const override { return device_->largest_cq(); }
    CqNumber create_cq(u32 entries) override;
    CqNumber create_user_cq(const UserCq& cq) override;
    void resize_cq(CqNumber number, u32 entries) override;
    void destroy_cq(CqNumber number) override;
    u32 poll_cq(CqNumber cq, std::span<Completion> completions) override;
    std::optional<CqNumber> wait_for_cqe(Duration timeout) override;
    void req_notify_cq(CqNumber cq, bool solicited_only) override;
    std::optional<CqNumber> wait_for_cq_event(Duration timeout) override;

    QpNumber create_qp(const QpAttributes& wanted) override;
    void connect_qp(QpNumber number, const ConnectionSettings& settings) override;
    void ready_qp(QpNumber number, const ConnectionSettings& settings, const RocePath& path,
                  Key queue_key) override;
    void modify_qp(QpNumber number, const QpChange& change) override;
    QpReport query_qp(QpNumber number) override;
    void move_to_error(QpNumber number) override;
    void destroy_qp(QpNumber number) override;
    PostResult post_send(QpNumber number, std::span<const SendRequest> requests) override;
    PostResult post_recv(QpNumber number, std::span<const ReceiveRequest> requests) override;

    std::optional<AsyncReport> wait_for_async_event(Duration timeout) override;

    /// For commands that no verb would send.
    DriverCore& core() { return core_; }

  private:
    static u64 ring_heap_bytes(const DriverMemory& memory) {
        return lesser(u64{64} << 30U, memory.largest_heap());
    }

    struct Region {
        Key key;
        std::shared_ptr<Lease> pages;  ///< Null for a window
        bool any_tag = false;          ///< It was allocated without one
    };

    struct Srq {
        std::unique_ptr<SharedQueue> queue;
        std::optional<Lease> memory;  ///< Unless the queue has its own
        u32 users = 0;
        std::optional<CqNumber> xrc_cq;
    };

    struct Cq {
        std::unique_ptr<CompletionRing> queue;
        std::deque<HostAddress> rings;  ///< After a resize, the old ones until they are empty
        u32 users = 0;
        bool written = false;              ///< It is in the list of CQs for wait_for_cqe
        std::function<void()> notified{};  ///< Of the driver's own CQ
    };

    struct WrittenCq {
        Duration visible;
        u64 handle;
    };

    struct Qp {
        std::unique_ptr<WorkQueues> queues;
        QpAttributes attributes;
        Lease rings;
        std::optional<Lease> sent_requests;
        std::optional<Lease> outbound_reads;
        std::optional<Lease> inbound_reads;
        bool takes_sends = false;
        QpModification state{};  ///< Of a RoCE QP, as last ordered. The chip may have stopped it since
        bool destroyed = false;  ///< The chip has said that it no longer touches the QP's memory
        std::vector<std::optional<Lease>> page_lists{};  ///< Of its latest fast registrations, as a ring
        u64 registrations = 0;
    };

    WorkQueues* queues_of(u64 qp_handle) override;
    void reaped(SrqNumber srq) override;
    SharedQueue* shared_queue(SrqNumber srq) override;
    std::optional<u32> first_page_of(Key key) override {
        const Region* const region = regions_.living(context_index(key));
        return region != nullptr && region->pages ? std::optional(static_cast<u32>(region->pages->first()))
                                                  : std::nullopt;
    }
    HostAddress store_page_list(QpNumber number, std::span<const HostAddress> pages) override;

    void command_ended(u32 echo, CommandResult result) override { core_.commands.ended(echo, result); }
    void cq_notified(u64 handle) override;
    void event_raised(const DeviceEvent& raised) override;

    void allow_sends(u32 qp_index) override { qps_.at(qp_index).takes_sends = true; }
    void post_first(u32 qp_index, const FirstRequest& request) override;
    Key register_host_memory(PdNumber pd, HostAddress address, u64 bytes, Access access) override;

    Connections& roce_connections();
    cm::QpFacts facts_of_qp(QpNumber number) override;
    void take_over_cq(CqNumber number, std::function<void()> notified) override;
    void change_interface(const NetworkInterface& interface) override;
    void set_port_network();
    void announce(const DeviceEvent& event) override;

    std::shared_ptr<Lease> lease_pages(u64 count);
    Key reserve_key(std::optional<Key> wanted = {});
    Key create_key(const KeySettings& settings, std::shared_ptr<Lease> pages);
    std::optional<Lease> spill_ring(hmc::Object object, RangeAllocator& allocator, u32 entries);
    /// Throws VerbsError, or fills in what the QP's type lacks.
    QpAttributes checked(QpAttributes attributes);
    void count_uses(const QpAttributes& attributes, bool starts);
    /// Has the chip create the QP, and makes its queues empty.
    void open_qp(u32 index, Qp& qp);
    void close_roce_qp(u32 index, Qp& qp);
    Qp& roce_qp(QpNumber number);
    [[nodiscard]] bool can_send_on(const RocePath& path) const { return !is_ipv6(path) || settings_.ipv6; }
    void order_state(u32 index, Qp& qp, const QpModification& state);
    void require_xrc_domain(XrcDomain domain) const;
    CqSettings map_cq(u32 index, u32 entries);
    void watch(Cq& cq, const CqSettings& settings);
    void note_written(Cq& cq, u64 handle);
    /// Nothing if the object has been destroyed since.
    std::optional<AsyncReport> report_of(const DeviceEvent& event);

    DriverSettings settings_;
    qed::DirectWindow direct_{settings_.direct_packets};
    qed::DoorbellRecovery recovery_;
    std::unique_ptr<Device> device_;
    RegisterPort registers_;
    FunctionPort& port_;
    DriverCore core_;
    std::unique_ptr<ConnectionManager> manager_;  ///< For iWARP only
    std::unique_ptr<cm::RoceManager> roce_manager_;

    /// Send and receive queues are packed, so that many short ones share a frame.
    HostAddress ring_heap_;
    RangeAllocator ring_space_{"memory for queues", 0, ring_heap_bytes(core_.memory)};
    RangeAllocator pds_{"protection domains", 1, 1U << 16U};
    RangeAllocator page_lists_{"room for page lists", 0, capacity_of(hmc::Object::PageAddress)};
    RangeAllocator sent_requests_{"room for sent requests", 0, capacity_of(hmc::Object::SentRequest)};
    RangeAllocator outbound_reads_{"room for outbound Reads", 0, capacity_of(hmc::Object::OutboundRead)};
    RangeAllocator inbound_reads_{"room for inbound Reads", 0, capacity_of(hmc::Object::InboundRead)};

    HandleTable<Region> regions_{"key", 1, kMostKeys};
    HandleTable<Srq> srqs_{"SRQ", 1, kMostSrqs};
    HandleTable<Cq> cqs_{"CQ", device_->own_ids(), kMostCqs};
    HandleTable<Qp> qps_{"QP", device_->own_ids(), kMostQps};
    std::map<u64, u32> user_qps_;  ///< Indices, by the provider's handle, which the chip uses in events too
    std::optional<QpNumber> management_qp_;
    u16 xrc_domains_ = 0;
    std::deque<WrittenCq> written_cqs_;
    std::deque<u64> notified_cqs_;
    std::deque<DeviceEvent> events_;
};

}  // namespace stormsim
