#pragma once

#include <tlm_utils/passthrough_target_socket.h>

#include "testbenches/system/attachment.h"
#include "testbenches/system/system_config.h"
#include "testbenches/trace/record.h"
#include "tlm/kernel/base_initiator.h"
#include "tlm/soc/soc.h"

namespace stormsim {

/// A chip with neither host nor peer: whoever owns it gives it inputs and answers its DMA.
class LoneChip final : public sc_core::sc_module {
  public:
    /// Carries out a transfer, and says whether the host allowed it.
    using Memory = std::function<bool(tlm::tlm_generic_payload&)>;
    /// How long the host takes over a transfer that starts now.
    using Latency = std::function<Duration(const tlm::tlm_generic_payload&)>;

    LoneChip(const sc_core::sc_module_name& name, NodeId node, const SystemConfig& config,
             const StormCoreFactory& make_core, std::span<Attachment* const> attachments, Memory memory,
             Latency latency);

    /// An access to the BAR, or a frame whose last bit arrives now.
    void give(const Record& input);

    /// What the blocks but the timers wait for; empty if they have nothing to do.
    [[nodiscard]] std::string unfinished_work() const;
    [[nodiscard]] bool has_timers_running() const;

  private:
    using Target = tlm_utils::passthrough_target_socket<LoneChip>;

    tlm::tlm_sync_enum serve(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                             sc_core::sc_time& delay);
    tlm::tlm_sync_enum absorb(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                              sc_core::sc_time& delay);
    void serve_blocking(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
    void absorb_blocking(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
    void carry_out(tlm::tlm_generic_payload& payload);
    void answer_late(tlm::tlm_generic_payload& payload);
    void given(void* buffer) { buffers_.give_back(*static_cast<std::vector<u8>*>(buffer)); }

    Memory memory_;
    Latency latency_;
    Soc soc_;
    tlm::tlm_initiator_socket<> mmio_{"mmio"};
    tlm::tlm_initiator_socket<> wire_in_{"wire_in"};
    Target dma_{"dma"};
    Target interrupt_{"interrupt"};
    Target wire_out_{"wire_out"};
    Pool<std::vector<u8>> buffers_;
    std::optional<Duration> writes_land_;  ///< Nothing passes a write that is late
    const tlm::tlm_generic_payload* last_write_ = nullptr;
    Calendar<tlm::tlm_generic_payload*> late_{
        "late", [this](tlm::tlm_generic_payload* payload) { answer_late(*payload); }};
    BaseInitiator host_{"host", mmio_, [this](void* buffer, bool /*ok*/) { given(buffer); }};
    BaseInitiator peer_{"peer", wire_in_, [this](void* buffer, bool /*ok*/) { given(buffer); }};
};

}  // namespace stormsim
