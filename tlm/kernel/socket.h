#pragma once

// TLM-2.0 sockets for the hops inside the chip, where a hop is one non-blocking call at the current time.
// A target either completes a request in that call, or accepts it and responds later on the backward path.

#include <memory>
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

// Each socket compiles its callback into the function that the other end calls, so a hop is one indirect
// call.

template <class Payload>
class Initiator final : public tlm::tlm_base_initiator_socket<32, Forward<Payload>, Backward<Payload>> {
  public:
    using Socket = tlm::tlm_base_initiator_socket<32, Forward<Payload>, Backward<Payload>>;

    /// For a target that completes every request in the call.
    explicit Initiator(const char* name) : Initiator(name, [](Payload& /*payload*/) {}) {}

    template <class OnResponse>
    Initiator(const char* name, OnResponse on_response)
        : Socket(name), receiver_(std::make_unique<Receiver<OnResponse>>(std::move(on_response))) {
        this->m_export.bind(*receiver_);
    }

    /// True if the request is complete. If not, its response follows.
    bool send(Payload& payload) {
        tlm::tlm_phase phase = tlm::BEGIN_REQ;
        sc_core::sc_time delay;
        return (*this)->nb_transport_fw(payload, phase, delay) == tlm::TLM_COMPLETED;
    }

  private:
    template <class OnResponse>
    struct Receiver final : Backward<Payload> {
        explicit Receiver(OnResponse callback) : on_response(std::move(callback)) {}

        tlm::tlm_sync_enum nb_transport_bw(Payload& payload, tlm::tlm_phase& /*phase*/,
                                           sc_core::sc_time& /*delay*/) override {
            on_response(payload);
            return tlm::TLM_COMPLETED;
        }

        OnResponse on_response;
    };

    std::unique_ptr<Backward<Payload>> receiver_;
};

template <class Payload>
class Target final : public tlm::tlm_base_target_socket<32, Forward<Payload>, Backward<Payload>> {
  public:
    using Socket = tlm::tlm_base_target_socket<32, Forward<Payload>, Backward<Payload>>;

    /// `on_request` returns true if it has completed the request, and false if `respond` will.
    template <class OnRequest>
    Target(const char* name, OnRequest on_request)
        : Socket(name), receiver_(std::make_unique<Receiver<OnRequest>>(std::move(on_request))) {
        Socket::bind(*receiver_);
    }

    void respond(Payload& payload) {
        tlm::tlm_phase phase = tlm::BEGIN_RESP;
        sc_core::sc_time delay;
        (*this)->nb_transport_bw(payload, phase, delay);
    }

  private:
    template <class OnRequest>
    struct Receiver final : Forward<Payload> {
        explicit Receiver(OnRequest callback) : on_request(std::move(callback)) {}

        tlm::tlm_sync_enum nb_transport_fw(Payload& payload, tlm::tlm_phase& /*phase*/,
                                           sc_core::sc_time& /*delay*/) override {
            return on_request(payload) ? tlm::TLM_COMPLETED : tlm::TLM_ACCEPTED;
        }

        OnRequest on_request;
    };

    std::unique_ptr<Forward<Payload>> receiver_;
};

}  // namespace stormsim
