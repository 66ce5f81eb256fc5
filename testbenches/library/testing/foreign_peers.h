#pragma once

// Targets and initiators of each style that the base protocol allows. They share no code with the chip.

#include <tlm_utils/peq_with_get.h>
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <deque>
#include <functional>
#include <random>
#include <vector>

namespace stormsim::foreign {

using Payload = tlm::tlm_generic_payload;
using sc_core::sc_time;

inline sc_time nanoseconds(double count) { return {count, sc_core::SC_NS}; }

enum class TargetStyle {
    CompletesEarly,
    RespondsOnReturn,
    EndsRequestOnReturn,
    FourPhases,
    SkipsEndRequest,
    Mixed,  ///< Any of the above, with any latency, so that responses pass each other
    Blocking,
};

class Target : public sc_core::sc_module {
  public:
    tlm_utils::simple_target_socket<Target> socket{"socket"};

    SC_HAS_PROCESS(Target);
    /// `execute` sets the status. It is called in the order of the requests, and as late as that allows.
    Target(const sc_core::sc_module_name& name, TargetStyle style, const sc_time& latency,
           std::function<void(Payload&)> execute)
        : sc_module(name), style_(style), latency_(latency), execute_(std::move(execute)) {
        socket.register_b_transport(this, &Target::block);
        if (style != TargetStyle::Blocking) {
            socket.register_nb_transport_fw(this, &Target::take);
        }
        SC_THREAD(end_requests);
        SC_THREAD(respond);
    }

  private:
    sc_time latency() {
        return style_ == TargetStyle::Mixed ? latency_ * static_cast<double>(random_() % 8) : latency_;
    }

    void block(Payload& payload, sc_time& delay) {
        wait(delay + latency_);
        delay = {};
        execute_(payload);
    }

    tlm::tlm_sync_enum take(Payload& payload, tlm::tlm_phase& phase, sc_time& delay) {
        if (phase == tlm::END_RESP) {
            responding_ = false;
            response_ended_.notify(delay);
            return tlm::TLM_ACCEPTED;
        }
        const TargetStyle style =
            style_ == TargetStyle::Mixed ? static_cast<TargetStyle>(random_() % 5) : style_;
        const bool at_once = style <= TargetStyle::RespondsOnReturn && !responding_;
        if (at_once || style_ == TargetStyle::Mixed) {
            execute_(payload);
        }
        if (at_once) {
            delay += latency();
            responding_ = style == TargetStyle::RespondsOnReturn;
            phase = tlm::BEGIN_RESP;
            return responding_ ? tlm::TLM_UPDATED : tlm::TLM_COMPLETED;
        }
        if (style == TargetStyle::EndsRequestOnReturn) {
            delay += latency() / 8;
            responses_.notify(payload, delay + latency());
            phase = tlm::END_REQ;
            return tlm::TLM_UPDATED;
        }
        (style == TargetStyle::FourPhases ? requests_ : responses_).notify(payload, delay + latency());
        return tlm::TLM_ACCEPTED;
    }

    Payload& next_of(tlm_utils::peq_with_get<Payload>& queue) {
        Payload* payload = nullptr;
        while ((payload = queue.get_next_transaction()) == nullptr) {
            wait(queue.get_event());
        }
        return *payload;
    }

    void end_requests() {
        for (;;) {
            Payload& payload = next_of(requests_);
            tlm::tlm_phase phase = tlm::END_REQ;
            sc_time delay = latency() / 8;
            socket->nb_transport_bw(payload, phase, delay);
            responses_.notify(payload, delay + 3 * latency());
        }
    }

    void respond() {
        for (;;) {
            Payload& payload = next_of(responses_);
            while (responding_) {
                wait(response_ended_);
            }
            if (payload.get_response_status() == tlm::TLM_INCOMPLETE_RESPONSE) {
                execute_(payload);
            }
            tlm::tlm_phase phase = tlm::BEGIN_RESP;
            sc_time delay = latency() / 8;
            responding_ = socket->nb_transport_bw(payload, phase, delay) == tlm::TLM_ACCEPTED;
        }
    }

    TargetStyle style_;
    sc_time latency_;
    std::function<void(Payload&)> execute_;
    std::minstd_rand random_;
    tlm_utils::peq_with_get<Payload> requests_{"requests"};
    tlm_utils::peq_with_get<Payload> responses_{"responses"};
    bool responding_ = false;
    sc_core::sc_event response_ended_;
};

enum class InitiatorStyle { CompletesResponse, EndsResponseOnReturn, FourPhases, Blocking, Mixed };

struct Transfer : Payload {
    Transfer(tlm::tlm_command command, std::uint64_t address, std::vector<unsigned char> data)
        : bytes(std::move(data)) {
        set_command(command);
        set_address(address);
        set_data_ptr(bytes.data());
        set_data_length(static_cast<unsigned>(bytes.size()));
        set_streaming_width(get_data_length());
    }

    std::vector<unsigned char> bytes;
    bool ended = false;
};

class Initiator : public sc_core::sc_module, tlm::tlm_mm_interface {
  public:
    tlm_utils::simple_initiator_socket<Initiator> socket{"socket"};

    SC_HAS_PROCESS(Initiator);
    Initiator(const sc_core::sc_module_name& name, InitiatorStyle style) : sc_module(name), style_(style) {
        socket.register_nb_transport_bw(this, &Initiator::take);
        SC_THREAD(request);
        SC_THREAD(end_responses);
    }

    /// Transfers start in this order, each as soon as the protocol allows.
    Transfer& add(tlm::tlm_command command, std::uint64_t address, std::vector<unsigned char> bytes) {
        added_.notify(sc_core::SC_ZERO_TIME);
        return transfers_.emplace_back(command, address, std::move(bytes));
    }

    void await(const Transfer& transfer) {
        while (!transfer.ended) {
            wait(ended_);
        }
    }

  private:
    void free(Payload* payload) override {
        static_cast<Transfer*>(payload)->ended = true;
        ended_.notify(sc_core::SC_ZERO_TIME);
    }

    /// Half of them are zero.
    sc_time any_delay() {
        return random_() % 2 == 0 ? sc_time() : nanoseconds(static_cast<double>(random_() % 40));
    }

    void request() {
        for (std::size_t next = 0;; ++next) {
            while (next == transfers_.size()) {
                wait(added_);
            }
            Transfer& transfer = transfers_[next];
            transfer.set_mm(this);
            transfer.acquire();
            sc_time delay = any_delay();
            tlm::tlm_phase phase = tlm::BEGIN_REQ;
            if (style_ == InitiatorStyle::Blocking ||
                (style_ == InitiatorStyle::Mixed && random_() % 4 == 0)) {
                socket->b_transport(transfer, delay);
                transfer.release();
            } else if (const auto reply = socket->nb_transport_fw(transfer, phase, delay);
                       reply == tlm::TLM_COMPLETED) {
                transfer.release();
            } else if (reply == tlm::TLM_ACCEPTED) {
                requesting_ = &transfer;
                wait(request_ended_);
                continue;
            } else if (phase == tlm::BEGIN_RESP) {
                responses_.notify(transfer, delay);
            }
            wait(delay);
        }
    }

    tlm::tlm_sync_enum take(Payload& payload, tlm::tlm_phase& phase, sc_time& delay) {
        if (requesting_ == &payload) {
            requesting_ = nullptr;
            request_ended_.notify(delay);
        }
        if (phase != tlm::BEGIN_RESP) {
            return tlm::TLM_ACCEPTED;
        }
        const InitiatorStyle style =
            style_ == InitiatorStyle::Mixed ? static_cast<InitiatorStyle>(random_() % 3) : style_;
        if (style == InitiatorStyle::FourPhases) {
            responses_.notify(payload, delay + nanoseconds(50));
            return tlm::TLM_ACCEPTED;
        }
        payload.release();
        delay += any_delay();
        phase = tlm::END_RESP;
        return style == InitiatorStyle::EndsResponseOnReturn ? tlm::TLM_UPDATED : tlm::TLM_COMPLETED;
    }

    void end_responses() {
        for (;; wait(responses_.get_event())) {
            while (Payload* payload = responses_.get_next_transaction()) {
                tlm::tlm_phase phase = tlm::END_RESP;
                sc_time delay = any_delay();
                socket->nb_transport_fw(*payload, phase, delay);
                payload->release();
            }
        }
    }

    InitiatorStyle style_;
    std::minstd_rand random_;
    std::deque<Transfer> transfers_;
    const Payload* requesting_ = nullptr;
    tlm_utils::peq_with_get<Payload> responses_{"responses"};
    sc_core::sc_event added_;
    sc_core::sc_event request_ended_;
    sc_core::sc_event ended_;
};

}  // namespace stormsim::foreign
