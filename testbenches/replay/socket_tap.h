#pragma once

#include <functional>
#include <tlm>
#include <unordered_map>

#include "tlm/kernel/time.h"

namespace stormsim {

/// Passes a TLM connection through, and shows each transfer.
class SocketTap final : public sc_core::sc_module, tlm::tlm_fw_transport_if<>, tlm::tlm_bw_transport_if<> {
  public:
    using Watcher = std::function<void(const tlm::tlm_generic_payload&, Duration time, Duration latency)>;

    /// Each takes the place of `port`. What a chip sends is shown when it is answered, and what it is sent,
    /// at once.
    SocketTap(tlm::tlm_initiator_socket<>*& port, Watcher watcher)
        : SocketTap(std::move(watcher), unique_name()) {
        std::exchange(port, &out_)->bind(in_);
    }
    SocketTap(tlm::tlm_target_socket<>*& port, Watcher watcher)
        : SocketTap(std::move(watcher), unique_name()) {
        shows_at_once_ = true;
        out_.bind(*std::exchange(port, &in_));
    }

  private:
    static const char* unique_name() { return sc_core::sc_gen_unique_name("tap"); }

    SocketTap(Watcher watcher, const sc_core::sc_module_name& name)
        : sc_module(name), watcher_(std::move(watcher)) {
        in_.bind(*static_cast<tlm::tlm_fw_transport_if<>*>(this));
        out_.bind(*static_cast<tlm::tlm_bw_transport_if<>*>(this));
    }

    tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) override {
        if (phase != tlm::BEGIN_REQ) {
            return out_->nb_transport_fw(payload, phase, delay);
        }
        const Duration asked = time_of(delay);
        if (shows_at_once_) {
            watcher_(payload, asked, {});
        }
        const tlm::tlm_sync_enum reply = out_->nb_transport_fw(payload, phase, delay);
        if (!shows_at_once_ && (reply == tlm::TLM_COMPLETED || phase == tlm::BEGIN_RESP)) {
            watcher_(payload, time_of(delay), time_of(delay) - asked);
        } else if (!shows_at_once_) {
            unanswered_[&payload] = asked;
        }
        return reply;
    }

    tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) override {
        if (phase == tlm::BEGIN_RESP && !shows_at_once_) {
            watcher_(payload, time_of(delay), time_of(delay) - unanswered_.extract(&payload).mapped());
        }
        return in_->nb_transport_bw(payload, phase, delay);
    }

    void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) override {
        const Duration asked = time_of(delay);
        out_->b_transport(payload, delay);
        watcher_(payload, time_of(delay), time_of(delay) - asked);
    }

    /// Direct access would go unseen.
    bool get_direct_mem_ptr(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_dmi& /*dmi*/) override {
        return false;
    }
    void invalidate_direct_mem_ptr(sc_dt::uint64 /*first*/, sc_dt::uint64 /*last*/) override {}
    unsigned transport_dbg(tlm::tlm_generic_payload& payload) override {
        return out_->transport_dbg(payload);
    }

    tlm::tlm_target_socket<> in_{"in"};
    tlm::tlm_initiator_socket<> out_{"out"};
    Watcher watcher_;
    bool shows_at_once_ = false;
    std::unordered_map<const tlm::tlm_generic_payload*, Duration> unanswered_;
};

}  // namespace stormsim
