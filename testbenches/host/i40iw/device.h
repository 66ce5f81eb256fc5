#pragma once

#include "testbenches/host/device.h"
#include "testbenches/host/driver.h"
#include "testbenches/host/i40iw/completions.h"
#include "testbenches/host/i40iw/event_ring.h"
#include "testbenches/host/i40iw/fpm_port.h"
#include "testbenches/host/i40iw/host_path.h"
#include "testbenches/host/i40iw/qp_control.h"

namespace stormsim::i40iw {

/// The control CQ, the ILQ and the IEQ have the QP and CQ ids below this.
inline constexpr u32 kOwnIds = HostPath::kIeq + 1;

/// One PCI function of the i40iw personality.
class I40iwDevice final : public Device {
  public:
    /// Sees each AEQE first. If it returns true, the driver does nothing about the event.
    using EventWatcher = std::function<bool(const u8* aeqe)>;

    I40iwDevice(const DeviceSurroundings& surroundings, const DriverSettings& settings);

    // For commands and events that no verb has.
    ControlQueue& control() { return control_; }
    QpControl& qps() { return qps_; }
    [[nodiscard]] const FpmPort& fpm() const { return port_; }
    void watch_events(EventWatcher watcher) { watcher_ = std::move(watcher); }

    /// For a provider that has posted to a QP in error: has the chip report those requests too.
    void flush_late_posts(QpNumber qp, bool sends, bool receives);

    FunctionPort* port() override { return &port_; }
    void prepare(PrivateSpace& private_memory) override;
    [[nodiscard]] u32 own_ids() const override { return kOwnIds; }
    FunctionSettings start() override { return {}; }
    void serve_interrupt() override;

    [[nodiscard]] u32 command_slots() const override { return kCommandSlots; }
    void post_command(u32 echo, HostCommand command, u32 object, std::span<const u8> settings) override;
    void flush() override;
    void settle() override { control_.settle(); }

    [[nodiscard]] u64 page_bytes_for(u64 host_page_bytes) const override;
    void place_qp_shadow(u32 qp_index, HostAddress shadow) override { qps_.place_shadow(qp_index, shadow); }
    void place_cq_shadow(CqNumber number, HostAddress shadow) override {
        provided_cqs_.place(raw(number), shadow);
    }
    [[nodiscard]] RingSizes ring_sizes(const QpAttributes& attributes) const override;
    [[nodiscard]] bool places_spill_rings() const override { return true; }
    std::unique_ptr<WorkQueues> make_queues(u32 qp_index, const QpAttributes& attributes,
                                            const QpSettings& settings) override;

    [[nodiscard]] u32 cqe_bytes() const override { return Cqe::kBytes; }
    [[nodiscard]] u32 largest_cq() const override { return kMostCqRingEntries - 1; }
    [[nodiscard]] u32 cq_entries(u32 completions) const override { return cq_ring_entries(completions); }
    std::unique_ptr<CompletionRing> make_cq(CqNumber number, const CqSettings& settings) override;
    void resize_cq(CqNumber number, CompletionRing& queue, const CqSettings& settings,
                   const std::function<void()>& drained) override;
    std::unique_ptr<SharedQueue> make_srq(SrqNumber number, const SrqAttributes& attributes) override;

    [[nodiscard]] bool offloads() const override { return true; }
    void fit(OffloadSettings& settings) const override;
    [[nodiscard]] u32 context_bytes() const override { return cqp::kQpContextBytes; }
    void want_segments(const TcpPath& path, bool wanted) override {
        path_.want_segments(path, port_.mac(), wanted);
    }

  private:
    using Done = ControlQueue::Done;
    static constexpr u32 kCommandSlots = 256;

    [[nodiscard]] HostAddress cq_shadow(u32 number) const {
        return provided_cqs_.find_or(number, cq_shadows_ + u64{number} * kShadowBytes);
    }

    // device.cpp
    void reap_commands();
    void serve_cq(u64 handle);
    void take_event(const u8* aeqe);

    // host_commands.cpp
    void post_for_function(HostCommand command, std::span<const u8> settings, const Done& done);
    void post_for_object(HostCommand command, u32 index, std::span<const u8> settings, const Done& done);
    void post_for_qp(HostCommand command, u32 index, std::span<const u8> settings, const Done& done);
    void post(const std::optional<ControlWqe>& wqe, const Done& done);

    DeviceSurroundings host_;
    bar::Registers registers_;
    cqp::ConnectionDefaults defaults_;
    ControlQueue control_;
    FpmPort port_;
    QpControl qps_;
    HostPath path_;
    QueueHost queue_host_;
    HostAddress cq_shadows_;
    ProviderShadows provided_cqs_;
    std::optional<CqeRing> control_cq_;
    EventRing<Ceqe> ceq_;
    EventRing<Aeqe> aeq_;
    EventWatcher watcher_;
    std::map<u32, ControlWqe> deallocations_;  ///< By a key's index
    std::map<u32, SrqSettings> srqs_;
};

std::unique_ptr<Device> make_device(const DeviceSurroundings& surroundings, const DriverSettings& settings);

/// Throws std::bad_cast if the driver is of another personality.
I40iwDevice& device_of(Verbs& verbs);

}  // namespace stormsim::i40iw
