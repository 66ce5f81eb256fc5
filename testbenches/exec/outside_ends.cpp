#include "testbenches/exec/outside_ends.h"

#include <tlm_utils/passthrough_target_socket.h>
#include <tlm_utils/simple_initiator_socket.h>

#include <deque>
#include <utility>

#include "testbenches/system/node_setup.h"
#include "testbenches/system/testbed.h"
#include "tlm/ethernet/flow_control.h"
#include "tlm/kernel/base_initiator.h"
#include "tlm/soc/chip_ports.h"

namespace stormsim::exec {
namespace {

std::span<const u8> frame_in(const tlm::tlm_generic_payload& payload) {
    return {payload.get_data_ptr(), payload.get_data_length()};
}

}  // namespace

/// Sends frames in order, at the link's rate, and heeds the NIC's pause frames.
class FarEnds::Transmitter {
  public:
    /// Is called at a frame's last bit.
    using Send = std::function<void(std::vector<u8>&)>;

    Transmitter(const LinkConfig& link, Send send)
        : rate_(link.rate),
          paused_(link.flow_control == FlowControl::Auto ? FlowControl::Pause : link.flow_control, link.rate),
          send_(std::move(send)) {}

    void add(std::span<const u8> bytes, Duration ready) {
        std::vector<u8>& frame = queue_.emplace_back(ready, std::vector(bytes.begin(), bytes.end())).second;
        frame.resize(std::max<std::size_t>(frame.size(), kShortestFrameBytes));
        alarm_.ring_at(now());
    }

    /// False unless it is a pause frame.
    bool heed(std::span<const u8> frame, Duration arrival) {
        const std::optional<PauseRequest> request = pause_request(frame);
        if (request) {
            pauses_.add(arrival, *request);
        }
        return request.has_value();
    }

    [[nodiscard]] std::size_t waiting() const { return queue_.size(); }

  private:
    void advance() {
        if (last_bit_ && *last_bit_ <= now()) {
            last_bit_.reset();
            std::vector<u8> frame = std::move(queue_.front().second);
            queue_.pop_front();
            send_(frame);
        }
        if (!last_bit_ && !queue_.empty()) {
            const auto& [ready, frame] = queue_.front();
            if (const Duration start = std::max({ready, free_at_, paused_.until(priority_of(frame))});
                start > now()) {
                return alarm_.ring_at(start);
            }
            last_bit_ = now() + time_to_last_bit(frame.size(), rate_);
            free_at_ = now() + Bytes(frame.size() + kWireOverheadBytes) / rate_;
        }
        if (last_bit_) {
            alarm_.ring_at(*last_bit_);
        }
    }

    BitRate rate_;
    PauseTimers paused_;
    Send send_;
    std::deque<std::pair<Duration, std::vector<u8>>> queue_;
    std::optional<Duration> last_bit_;  ///< Of the first in the queue, once that has started
    Duration free_at_{};
    Alarm alarm_{"transmit", [this] { advance(); }};
    Calendar<PauseRequest> pauses_{"pauses", [this](const PauseRequest& request) {
                                       paused_.obey(request, now());
                                       advance();
                                   }};
};

/// Stands before a NIC's receiver, and sends back what is addressed to the NIC at the other end.
class FarEnds::Relay final : public sc_core::sc_module {
  public:
    Relay(const sc_core::sc_module_name& name, FarEnds& ends, u32 node, ChipPorts& ports)
        : sc_module(name),
          sender_(driver_settings(1 - node, ends.config_).mac),
          back_(ends.config_.link,
                [&ends, node](std::vector<u8>& frame) { ends.testbed_->inject(node, frame); }) {
        from_link_.register_nb_transport_fw(this, &Relay::forward);
        to_chip_.register_nb_transport_bw(this, &Relay::backward);
        to_chip_.bind(*std::exchange(ports.ethernet_in, &from_link_));
    }

  private:
    tlm::tlm_sync_enum forward(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                               sc_core::sc_time& delay) {
        if (phase == tlm::BEGIN_REQ) {
            const std::span<const u8> frame = frame_in(payload);
            if (frame.size() >= EthernetHeader::kBytes &&
                EthernetHeader::destination.get(frame.data()) == raw(sender_)) {
                back_.add(frame, time_of(delay));
                payload.set_response_status(tlm::TLM_OK_RESPONSE);
                return tlm::TLM_COMPLETED;
            }
            back_.heed(frame, time_of(delay));
        }
        return to_chip_->nb_transport_fw(payload, phase, delay);
    }

    tlm::tlm_sync_enum backward(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                sc_core::sc_time& delay) {
        return from_link_->nb_transport_bw(payload, phase, delay);
    }

    MacAddress sender_;
    Transmitter back_;
    tlm_utils::passthrough_target_socket<Relay> from_link_{"from_link"};
    tlm_utils::simple_initiator_socket<Relay> to_chip_{"to_chip"};
};

/// Takes a NIC's place on the link.
class FarEnds::PeerPort final : public sc_core::sc_module {
  public:
    PeerPort(const sc_core::sc_module_name& name, FarEnds& ends, ChipPorts& ports)
        : sc_module(name),
          ends_(ends),
          transmitter_(ends.config_.link, [this](std::vector<u8>& frame) { transmit(frame); }) {
        from_link_.register_nb_transport_fw(this, &PeerPort::arrive);
        std::exchange(ports.ethernet_out, &to_link_)->bind(from_chip_);
        to_chip_.bind(*std::exchange(ports.ethernet_in, &from_link_));
    }

    void listen() {
        if (!ends_.counts_.is_gone) {
            ends_.gate_.watch(ends_.peer_->descriptor(), [this] { read_frames(); });
        }
    }

  private:
    /// With so many in the queue, the rest wait outside.
    static constexpr std::size_t kMostQueued = 256;

    void read_frames() {
        ends_.gate_.on_resuming();
        const u64 longest = ends_.config_.link.mtu.count() + EthernetHeader::kBytes + VlanTag::kBytes;
        ends_.counts_.is_gone = !ends_.peer_->receive([&](std::span<const u8> frame) {
            if (frame.size() < EthernetHeader::kBytes || frame.size() > longest) {
                ++ends_.counts_.frames_refused;
            } else {
                transmitter_.add(frame, now());
            }
        });
        if (ends_.counts_.is_gone || transmitter_.waiting() >= kMostQueued) {
            ends_.gate_.forget(ends_.peer_->descriptor());
        }
    }

    void transmit(std::vector<u8>& frame) {
        ++ends_.counts_.frames_sent;
        std::vector<u8>& buffer = buffers_.take() = std::move(frame);
        sender_.start(tlm::TLM_WRITE_COMMAND, 0, buffer, &buffer);
        if (transmitter_.waiting() == kMostQueued / 2) {
            listen();
        }
    }

    tlm::tlm_sync_enum arrive(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                              sc_core::sc_time& delay) {
        if (phase == tlm::BEGIN_REQ) {
            payload.set_response_status(tlm::TLM_OK_RESPONSE);
            if (const std::span<const u8> frame = frame_in(payload);
                !transmitter_.heed(frame, time_of(delay))) {
                arrivals_.add(time_of(delay), {frame.begin(), frame.end()});
            }
        }
        return tlm::TLM_COMPLETED;
    }

    FarEnds& ends_;
    Transmitter transmitter_;
    tlm::tlm_initiator_socket<> to_link_{"to_link"};
    tlm_utils::passthrough_target_socket<PeerPort> from_link_{"from_link"};
    // The idle chip is bound to these, and they carry nothing.
    tlm_utils::simple_initiator_socket<PeerPort> to_chip_{"to_chip"};
    tlm_utils::passthrough_target_socket<PeerPort> from_chip_{"from_chip"};
    Pool<std::vector<u8>> buffers_;
    BaseInitiator sender_{"sender", to_link_, [this](void* buffer, bool /*ok*/) {
                              buffers_.give_back(*static_cast<std::vector<u8>*>(buffer));
                          }};
    Calendar<std::vector<u8>> arrivals_{
        "arrivals", [this](const std::vector<u8>& frame) {
            PeerCounts& counts = ends_.counts_;
            ++(ends_.peer_->send(frame) ? counts.frames_received : counts.frames_missed);
        }};
};

FarEnds::FarEnds(const SystemConfig& config, Gate& gate, OutsidePeer* peer)
    : config_(config), gate_(gate), peer_(peer) {}

FarEnds::~FarEnds() = default;

std::vector<Attachment*> FarEnds::after(std::vector<Attachment*> others) {
    if (!config_.fabric.is_switched()) {
        others.push_back(this);
    }
    return others;
}

void FarEnds::attach(NodeId node, Soc& /*chip*/, ChipPorts& ports) {
    if (peer_ == nullptr) {
        relays_.push_back(
            std::make_unique<Relay>(sc_core::sc_gen_unique_name("relay"), *this, raw(node), ports));
    } else if (raw(node) == 1) {
        port_ = std::make_unique<PeerPort>("peer", *this, ports);
    }
}

void FarEnds::start(Testbed& testbed) {
    testbed_ = &testbed;
    if (port_) {
        port_->listen();
    }
}

}  // namespace stormsim::exec
