#pragma once

#include <tlm_utils/simple_target_socket.h>

#include <deque>

#include "tlm/kernel/alarm.h"
#include "tlm/kernel/socket.h"
#include "tlm/pcie/dma_request.h"

namespace stormsim {

/// Carries the host's posted writes and its reads to the chip, in order. Each keeps its credit until the chip
/// takes it, and the host is stalled while no credit is left. The completions of the chip's own reads pass
/// stalled writes, as under relaxed ordering.
class BarWindow : public sc_core::sc_module {
  public:
    tlm_utils::simple_target_socket<BarWindow> from_host{"from_host"};
    Initiator<BarWrite> to_chip{"to_chip", [this](BarWrite&) { taken(); }};

    struct Wires {
        /// Puts a request on the wire and returns when it arrives.
        std::function<Duration(const tlm::tlm_generic_payload&)> request;
        /// Carries the completion of a read of so many bytes, and then calls `completed`.
        std::function<void(u32)> complete;
    };

    BarWindow(const sc_core::sc_module_name& name, u32 credits, Wires wires);

    /// `read` gives the four bytes at an offset. Without it they are zeros.
    void read_with(std::function<u32(u64)> read) { read_ = std::move(read); }
    /// The oldest completion on its way has reached the host.
    void completed();

  private:
    struct InFlight {
        Duration arrival;
        BarWrite write;
        tlm::tlm_generic_payload* read;  ///< Null for a write
        bool is_last;                    ///< Of its access
    };

    struct Stalled {
        tlm::tlm_generic_payload* payload;
        Duration since;
    };

    tlm::tlm_sync_enum nb_transport(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                    sc_core::sc_time& delay);
    [[nodiscard]] bool can_respond() const { return !awaits_end_response_ && response_ended_ <= now(); }
    [[nodiscard]] bool can_accept() const { return credits_ > 0 && can_respond(); }
    /// False for a read, whose response is still to come.
    bool accept(tlm::tlm_generic_payload& payload);
    void answer(tlm::tlm_generic_payload& read);
    void respond(tlm::tlm_generic_payload& payload);
    void end_response(Duration time);
    void resume_host();
    void deliver();
    void taken();
    void retire_front();

    u32 credits_;  ///< That are free
    Wires wires_;
    std::function<u32(u64)> read_ = [](u64 /*offset*/) { return 0U; };
    std::deque<InFlight> in_flight_;
    std::deque<tlm::tlm_generic_payload*> answered_;  ///< Reads that the host has yet to hear of
    u32 completed_ = 0;                               ///< So many of them have reached it
    bool chip_is_full_ = false;
    /// A blocking call may come beside a non-blocking request, so there can be two.
    std::deque<Stalled> stalled_;
    bool awaits_end_response_ = false;
    Duration response_ended_{};
    Alarm arrival_{"arrival", [this] { deliver(); }};
    Alarm resume_{"resume", [this] { resume_host(); }};
};

}  // namespace stormsim
