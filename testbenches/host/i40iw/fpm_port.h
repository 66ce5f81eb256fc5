#pragma once

#include "models/hsi/i40iw/fpm.h"
#include "testbenches/host/i40iw/control_queue.h"
#include "testbenches/host/private_space.h"

namespace stormsim::i40iw {

/// A function's control queue, private memory (FPM) and MAC address. All of it may wait.
class FpmPort final : public FunctionPort {
  public:
    /// `physical` is the PF's control queue, which sets up the private memory of a VF too.
    FpmPort(FunctionId function, DriverMemory& memory, ControlQueue& own, ControlQueue& physical)
        : function_(function), memory_(memory), own_(own), physical_(physical) {}

    /// Starts the control queue, and queries and commits the FPM.
    Layout open(MacAddress mac, Ipv4Address ip) override;
    /// Backs every object but the page addresses, which get their memory on demand.
    void back_static_objects(PrivateSpace& private_memory);
    /// Allocates and fills the entry of the MAC/IP table. It needs the control CQ.
    void add_address();

    void change_mac(MacAddress mac) override;
    void load_segment(u32 index, u64 descriptor) override;
    /// The chip forgets a list when a command registers it.
    void forget_page_list(u32 /*first*/, u32 /*count*/) override {}

    [[nodiscard]] MacAddress mac() const { return mac_; }
    [[nodiscard]] u32 address_index() const { return address_index_; }
    /// What the chip granted.
    [[nodiscard]] const Place& place_of(fpm::Type type) const { return places_[raw(type)]; }

  private:
    struct Segment {
        u32 index = 0;
        u64 descriptor = 0;
    };

    void exchange(cqp::Opcode opcode, std::span<u8> buffer);
    void update(std::span<const Segment> segments);

    FunctionId function_;
    DriverMemory& memory_;
    ControlQueue& own_;
    ControlQueue& physical_;
    MacAddress mac_{};
    u32 address_index_ = 0;
    std::array<Place, fpm::kTypes> places_{};
    std::optional<std::vector<Segment>> batch_;
};

}  // namespace stormsim::i40iw
