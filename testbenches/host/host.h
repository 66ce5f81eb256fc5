#pragma once

#include <tlm_utils/passthrough_target_socket.h>

#include <deque>
#include <map>
#include <memory>
#include <systemc>
#include <tlm>

#include "testbenches/host/host_config.h"
#include "testbenches/host/host_memory.h"
#include "testbenches/host/platform.h"
#include "tlm/kernel/base_initiator.h"

namespace stormsim {

class Host;

/// A host as the driver of one PCI function sees it.
class HostFunction : public Platform {
  public:
    HostFunction(Host& host, FunctionId function);

    void write_bar(u32 offset, std::span<const u8> bytes) final;
    u32 read_bar(u32 offset) final;
    void set_interrupt_handler(std::function<void()> handler) final { handler_ = std::move(handler); }
    void set_timer(Duration time, std::function<void()> handler) final;
    [[nodiscard]] Duration now() const final;
    void suspend(Duration deadline) final;
    void wake(Duration time) final;
    [[nodiscard]] FunctionId function() const final { return function_; }
    HostFunction& as_function(FunctionId function) final;
    Platform& with_own_timer() final;

    void interrupt_at(Duration time);

  private:
    [[nodiscard]] u64 address_of(u32 offset) const;
    void serve_interrupts();
    void serve_timer();

    Host& host_;
    FunctionId function_;
    std::function<void()> handler_;
    std::deque<Duration> interrupts_due_;
    Duration timer_due_ = kForever;
    std::function<void()> timer_handler_;
    sc_core::sc_event interrupted_;
    sc_core::sc_event timer_expired_;
    sc_core::sc_event woken_;
    std::vector<std::unique_ptr<HostFunction>> other_timers_;
};

/// The machine that a NIC is plugged into, and the platform of its physical function. Its software runs in
/// SystemC threads and takes no time.
class Host final : public sc_core::sc_module, public HostFunction {
  public:
    /// Enough for a test's assertions under a sanitizer.
    static constexpr int kStackBytes = 1 << 20;

    tlm::tlm_initiator_socket<> mmio{"mmio"};
    /// Both complete at once: the PCIe block has charged the time.
    tlm_utils::passthrough_target_socket<Host> dma{"dma"};
    tlm_utils::passthrough_target_socket<Host> interrupt{"interrupt"};

    Host(const sc_core::sc_module_name& name, const HostConfig& config, HostMemory& memory);

    void set_attention_handler(const std::function<void()>& handler) override;

    /// Whether a thread waits for the BAR to take a write or to answer a read.
    [[nodiscard]] bool stalled() const { return stalled_threads_ > 0; }

  private:
    friend class HostFunction;

    struct BarAccess {
        bool done = false;
        bool ok = false;
    };

    void access_bar(tlm::tlm_command command, u64 address, std::span<u8> data);
    void access_memory(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
    void access_and_offer_memory(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
    bool lend_memory(tlm::tlm_generic_payload& payload, tlm::tlm_dmi& grant);
    void take_interrupt(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
    template <void (Host::*Serve)(tlm::tlm_generic_payload&, sc_core::sc_time&)>
    tlm::tlm_sync_enum complete_at_once(tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                                        sc_core::sc_time& delay) {
        (this->*Serve)(payload, delay);
        return tlm::TLM_COMPLETED;
    }

    void end_bar_access(BarAccess& access, bool ok);

    Duration interrupt_latency_;
    HostMemory& memory_;
    BaseInitiator initiator_;
    std::map<FunctionId, HostFunction> virtual_functions_;
    std::unique_ptr<HostFunction> attention_;  ///< Only its thread for interrupts is used
    u32 stalled_threads_ = 0;
    sc_core::sc_event bar_answered_;
};

}  // namespace stormsim
