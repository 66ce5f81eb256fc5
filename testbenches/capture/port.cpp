#include "testbenches/capture/port.h"

#include <tlm_utils/passthrough_target_socket.h>
#include <tlm_utils/simple_initiator_socket.h>

#include <utility>

#include "models/wire/pcap_writer.h"
#include "tlm/kernel/base_initiator.h"
#include "tlm/soc/chip_ports.h"

namespace stormsim::capture {

class Ports::Plug final : public sc_core::sc_module {
  public:
    Plug(const sc_core::sc_module_name& name, ChipPorts& ports, PcapWriter* pcap)
        : sc_module(name), pcap_(pcap) {
        from_chip_.register_nb_transport_fw(this, &Plug::receive);
        std::exchange(ports.ethernet_out, &to_link_)->bind(from_chip_);
        to_chip_.bind(*std::exchange(ports.ethernet_in, &from_link_));
    }

    void give(FrameBytes frame) {
        record(now(), frame);
        FrameBytes& buffer = buffers_.take() = std::move(frame);
        sender_.start(tlm::TLM_WRITE_COMMAND, 0, buffer, &buffer);
    }

    std::vector<FrameBytes> take() { return std::exchange(sent_, {}); }

  private:
    tlm::tlm_sync_enum receive(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                               sc_core::sc_time& delay) {
        if (phase == tlm::BEGIN_REQ) {
            const u8* bytes = payload.get_data_ptr();
            record(time_of(delay), sent_.emplace_back(bytes, bytes + payload.get_data_length()));
            payload.set_response_status(tlm::TLM_OK_RESPONSE);
        }
        return tlm::TLM_COMPLETED;
    }

    void record(Duration time, const FrameBytes& frame) {
        if (pcap_ != nullptr) {
            pcap_->write(time, frame);
            pcap_->flush_until(now());
        }
    }

    PcapWriter* pcap_;
    tlm::tlm_initiator_socket<> to_chip_{"to_chip"};
    tlm_utils::passthrough_target_socket<Plug> from_chip_{"from_chip"};
    // The link is bound to these, and carries nothing.
    tlm_utils::simple_initiator_socket<Plug> to_link_{"to_link"};
    tlm_utils::passthrough_target_socket<Plug> from_link_{"from_link"};
    Pool<FrameBytes> buffers_;
    BaseInitiator sender_{"sender", to_chip_, [this](void* buffer, bool /*ok*/) {
                              buffers_.give_back(*static_cast<FrameBytes*>(buffer));
                          }};
    std::vector<FrameBytes> sent_;
};

Ports::Ports(PcapWriter* pcap) : pcap_(pcap) {}
Ports::~Ports() = default;

void Ports::attach(NodeId node, Soc& /*chip*/, ChipPorts& ports) {
    plugs_.at(raw(node)) = std::make_unique<Plug>(sc_core::sc_gen_unique_name("plug"), ports, pcap_);
}

void Ports::give(u32 node, FrameBytes frame) { plugs_.at(node)->give(std::move(frame)); }

std::vector<FrameBytes> Ports::settle(u32 node) {
    // Above any latency within the chip, and below the timeouts that a stand-in's connection is given.
    const sc_core::sc_time horizon = to_sc_time(600ms);
    const sc_core::sc_time step = to_sc_time(5us);
    for (sc_core::sc_time next = step; next < horizon; next = sc_core::sc_time_to_pending_activity()) {
        sc_core::wait(next + step);
    }
    return plugs_.at(node)->take();
}

}  // namespace stormsim::capture
