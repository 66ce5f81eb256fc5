#pragma once

// TLM-2.0 sockets for the hops inside the chip, where a hop is one non-blocking call at the current time.
// A target either completes a request in that call, or accepts it and responds later on the backward path.

#include <functional>
#include <tlm>

namespace stormsim {

template <class Payload>
struct Forward : tlm::tlm_fw_nonblocking_transport_if<Payload, tlm::tlm_phase> {
    using protocol_types = Payload;
};

template <class Payload>
struct Backward : tlm::tlm_bw_nonblocking_transport_if<Payload, tlm::tlm_phase> {
    using protocol_types = Payload;
};

template <class Payload>
class Initiator final : public tlm::tlm_base_initiator_socket<32, Forward<Payload>, Backward<Payload>>,
                        Backward<Payload> {
  public:
    using Socket = tlm::tlm_base_initiator_socket<32, Forward<Payload>, Backward<Payload>>;

    explicit Initiator(const char* name, std::function<void(Payload&)> on_response = {})
        : Socket(name), on_response_(std::move(on_response)) {
        this->m_export.bind(*this);
    }

    /// True if the request is complete. If not, its response follows.
    bool send(Payload& payload) {
        tlm::tlm_phase phase = tlm::BEGIN_REQ;
        sc_core::sc_time delay;
        return (*this)->nb_transport_fw(payload, phase, delay) == tlm::TLM_COMPLETED;
    }

  private:
    tlm::tlm_sync_enum nb_transport_bw(Payload& payload, tlm::tlm_phase& /*phase*/,
                                       sc_core::sc_time& /*delay*/) override {
        on_response_(payload);
        return tlm::TLM_COMPLETED;
    }

    std::function<void(Payload&)> on_response_;
};

template <class Payload>
class Target final : public tlm::tlm_base_target_socket<32, Forward<Payload>, Backward<Payload>>,
                     Forward<Payload> {
  public:
    using Socket = tlm::tlm_base_target_socket<32, Forward<Payload>, Backward<Payload>>;

    /// `on_request` returns true if it has completed the request, and false if `respond` will.
    Target(const char* name, std::function<bool(Payload&)> on_request)
        : Socket(name), on_request_(std::move(on_request)) {
        Socket::bind(static_cast<Forward<Payload>&>(*this));
    }

    void respond(Payload& payload) {
        tlm::tlm_phase phase = tlm::BEGIN_RESP;
        sc_core::sc_time delay;
        (*this)->nb_transport_bw(payload, phase, delay);
    }

  private:
    tlm::tlm_sync_enum nb_transport_fw(Payload& payload, tlm::tlm_phase& /*phase*/,
                                       sc_core::sc_time& /*delay*/) override {
        return on_request_(payload) ? tlm::TLM_COMPLETED : tlm::TLM_ACCEPTED;
    }

    std::function<bool(Payload&)> on_request_;
};

}  // namespace stormsim
