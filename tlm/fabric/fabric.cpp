#include "tlm/fabric/fabric.h"

#include <bit>
#include <utility>

namespace stormsim {
namespace {

u32 capacity_of(Lane lane, const ChipConfig& config) {
    switch (lane) {
        case Lane::PacketBuilder: return config.packet_builder.queue;
        case Lane::Placement:
        case Lane::HostWrites: return config.dma.queue;
        case Lane::HmcWrites: return config.hmc.queue;
        default: return config.storm.queue;
    }
}

}  // namespace

FabricPort::FabricPort(Fabric& fabric, const std::vector<Lane>& lanes,
                       std::function<void(Envelope&)> on_message, std::function<void()> on_room)
    : fabric_(fabric),
      probes_(fabric.probes_),
      on_room_(std::move(on_room)),
      number_(static_cast<u32>(fabric.attachments_.size())),
      in_("message_in", [receive = std::move(on_message)](Envelope& envelope) {
          receive(envelope);
          return true;
      }) {
    fabric.attachments_.push_back({*this});
    for (const Lane lane : lanes) {
        fabric.lanes_[raw(lane)].receiver = number_;
    }
}

Fabric::Fabric(const sc_core::sc_module_name& name, const ChipConfig& config, const Probes& probes)
    : sc_module(name), probes_(probes) {
    for (u8 lane = 0; lane < kLaneCount; ++lane) {
        lanes_[lane].room = capacity_of(Lane{lane}, config);
    }
}

void Fabric::before_end_of_elaboration() {
    for (Attachment& attachment : attachments_) {
        attachment.from_port = std::make_unique<Target<Envelope>>(sc_core::sc_gen_unique_name("from_block"),
                                                                  [this](Envelope& envelope) {
                                                                      route(envelope);
                                                                      return true;
                                                                  });
        attachment.to_port = std::make_unique<Initiator<Envelope>>(sc_core::sc_gen_unique_name("to_block"));
        attachment.port.out_.bind(*attachment.from_port);
        attachment.to_port->bind(attachment.port.in_);
    }
}

void Fabric::route(Envelope& envelope) {
    if (probes_.path != nullptr) {
        envelope.tag = probes_.path->message_sent(envelope.message, envelope.tag);
    }
    if (watcher_) {
        watcher_(envelope.message);
    }
    const Lane lane = envelope.lane();
    const u32 receiver = lane == Lane::Reply ? envelope.requester->number_ : lanes_[raw(lane)].receiver;
    attachments_[receiver].to_port->send(envelope);
}

void Fabric::wake(LaneState& lane) {
    for (u32 ports = std::exchange(lane.waiting_ports, 0); ports != 0; ports &= ports - 1) {
        attachments_[std::countr_zero(ports)].port.on_room_();
    }
}

}  // namespace stormsim
