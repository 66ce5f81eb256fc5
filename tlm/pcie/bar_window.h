#pragma once

#include <tlm_utils/simple_target_socket.h>

#include <deque>

#include "tlm/kernel/alarm.h"
#include "tlm/kernel/socket.h"
#include "tlm/pcie/dma_request.h"

namespace stormsim {

/// Carries the host's posted writes to the chip. A write keeps its credit until the chip takes it, and the
/// host is stalled while no credit is left. Read completions pass stalled writes, as under relaxed ordering.
class BarWindow : public sc_core::sc_module {
  public:
    tlm_utils::simple_target_socket<BarWindow> from_host{"from_host"};
    Initiator<BarWrite> to_chip{"to_chip", [this](BarWrite&) { taken(); }};

    /// `cross` puts a write of so many bytes on the wire and returns when it arrives.
    BarWindow(const sc_core::sc_module_name& name, u32 credits, std::function<Duration(u32)> cross);

  private:
    struct InFlight {
        Duration arrival;
        BarWrite write;
    };

    tlm::tlm_sync_enum nb_transport(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                    sc_core::sc_time& delay);
    [[nodiscard]] bool can_accept() const { return in_flight_.size() < credits_ && !awaits_end_response_; }
    void accept(tlm::tlm_generic_payload& payload);
    void resume_host();
    void deliver();
    void taken();

    u32 credits_;
    std::function<Duration(u32)> cross_;
    std::deque<InFlight> in_flight_;
    bool chip_is_full_ = false;
    tlm::tlm_generic_payload* stalled_ = nullptr;
    Duration stalled_since_{};
    bool awaits_end_response_ = false;
    Alarm arrival_{"arrival", [this] { deliver(); }};
    Alarm resume_{"resume", [this] { resume_host(); }};
};

}  // namespace stormsim
