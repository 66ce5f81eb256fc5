#pragma once

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <deque>
#include <vector>

namespace example {

/// One direction of a cable. It takes a frame at once, as the NIC sends the next only after the response.
class Wire : public sc_core::sc_module {
  public:
    tlm_utils::simple_target_socket<Wire> in{"in"};
    tlm_utils::simple_initiator_socket<Wire> out{"out"};

    SC_HAS_PROCESS(Wire);
    explicit Wire(const sc_core::sc_module_name& name) : sc_module(name) {
        in.register_b_transport(this, &Wire::take);
        SC_THREAD(deliver);
    }

  private:
    struct Frame {
        sc_core::sc_time arrival;
        std::vector<unsigned char> bytes;
    };

    void take(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
        const unsigned char* const data = payload.get_data_ptr();
        frames_.push_back(
            {sc_core::sc_time_stamp() + delay + length_, {data, data + payload.get_data_length()}});
        taken_.notify();
        payload.set_response_status(tlm::TLM_OK_RESPONSE);
    }

    void deliver() {
        for (;; frames_.pop_front()) {
            if (frames_.empty()) {
                wait(taken_);
            }
            Frame& frame = frames_.front();
            if (frame.arrival > sc_core::sc_time_stamp()) {
                wait(frame.arrival - sc_core::sc_time_stamp());
            }
            tlm::tlm_generic_payload payload;
            payload.set_write();
            payload.set_data_ptr(frame.bytes.data());
            payload.set_data_length(static_cast<unsigned>(frame.bytes.size()));
            payload.set_streaming_width(payload.get_data_length());
            sc_core::sc_time delay;
            out->b_transport(payload, delay);
        }
    }

    sc_core::sc_time length_{100, sc_core::SC_NS};
    std::deque<Frame> frames_;
    sc_core::sc_event taken_;
};

}  // namespace example
