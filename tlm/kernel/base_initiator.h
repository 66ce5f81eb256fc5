#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <tlm>

#include "models/base/fifo.h"
#include "models/base/pool.h"
#include "tlm/kernel/alarm.h"
#include "tlm/kernel/direct_memory.h"

namespace stormsim {

/// The initiator's half of the TLM-2.0 base protocol, for a target of any habits. A target that completes
/// at once costs one call and no event.
class BaseInitiator : public sc_core::sc_module, tlm::tlm_bw_transport_if<>, tlm::tlm_mm_interface {
  public:
    /// Reports a transfer's response, possibly from inside `start`. Its data is the caller's again.
    using Done = std::function<void(void* cookie, bool ok)>;

    /// Fills in a transfer's extensions before it starts. They stay with the payload, which is used again.
    using Extend = std::function<void(void* cookie, tlm::tlm_generic_payload&)>;

    BaseInitiator(const sc_core::sc_module_name& name, tlm::tlm_initiator_socket<>& socket, Done done,
                  Extend extend = {});

    /// From now on it uses DMI where the target grants it, and `b_transport` elsewhere. Transfers must then
    /// be started from a thread.
    void use_blocking_transport() { direct_ = std::make_unique<DirectMemory>(); }

    /// Starts a transfer `delay` from now, or when the target has accepted the ones before it.
    void start(tlm::tlm_command command, u64 address, std::span<u8> data, void* cookie = nullptr,
               Duration delay = {});

    /// Calls `action` once as many transfers have finished as have been started so far.
    void after_started(std::function<void()> action);

    /// Whether the target has yet to accept a transfer.
    [[nodiscard]] bool stalled() const { return requesting_ != nullptr || !waiting_.empty(); }

  private:
    struct Transfer : tlm::tlm_generic_payload {
        Transfer* next = nullptr;
        void* cookie = nullptr;
        Duration start{};
    };

    tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) override;
    void invalidate_direct_mem_ptr(sc_dt::uint64 first, sc_dt::uint64 last) override;
    void free(tlm::tlm_generic_payload* payload) override;

    void request_waiting();
    void request(Transfer& transfer);
    Duration transport_blocking(Transfer& transfer, Duration start);
    void finish_at(Transfer& transfer, Duration time);
    void end_request(const Transfer& transfer, Duration time);
    void finish(Transfer& transfer);

    tlm::tlm_initiator_socket<>& socket_;
    Done done_;
    Extend extend_;
    std::unique_ptr<DirectMemory> direct_;  ///< Null unless transport is blocking
    Pool<Transfer> pool_;
    Fifo<Transfer> waiting_;
    const Transfer* requesting_ = nullptr;
    Duration next_request_{};  ///< When the last request ended
    bool calling_ = false;
    u64 started_ = 0;
    u64 finished_ = 0;
    std::deque<std::pair<u64, std::function<void()>>> deferred_;
    Alarm resume_{"resume", [this] { request_waiting(); }};
    Calendar<Transfer*> responses_{"responses", [this](Transfer* transfer) { finish(*transfer); }};
};

}  // namespace stormsim
