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

void FabricPort::attach(const std::vector<Lane>& lanes) {
    probes_ = &fabric_.probes_;
    number_ = static_cast<u32>(fabric_.ports_.size());
    fabric_.ports_.push_back(this);
    from_fabric_.bind(in_);
    for (const Lane lane : lanes) {
        fabric_.lanes_[raw(lane)].receiver = this;
    }
}

Fabric::Fabric(const sc_core::sc_module_name& name, const ChipConfig& config, const Probes& probes)
    : sc_module(name), probes_(probes) {
    for (u8 lane = 0; lane < kLaneCount; ++lane) {
        lanes_[lane].room = capacity_of(Lane{lane}, config);
    }
}

void Fabric::wake(LaneState& lane) {
    for (u32 ports = std::exchange(lane.waiting_ports, 0); ports != 0; ports &= ports - 1) {
        ports_[std::countr_zero(ports)]->on_room_();
    }
}

}  // namespace stormsim
