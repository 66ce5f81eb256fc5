#pragma once

#include <array>

#include "models/hsi/hmc.h"
#include "testbenches/host/platform.h"

namespace stormsim {

/// What a driver tells the chip of its PCI function apart from commands: its addresses and its private
/// memory. It reaches the chip before any command that is posted later.
class FunctionPort {
  public:
    /// Where the objects of one type lie in private memory.
    struct Place {
        u64 base = 0;
        u32 count = 0;
    };
    using Layout = std::array<Place, hmc::kObjectTypes>;

    virtual ~FunctionPort() = default;

    /// Comes first, and may wait.
    virtual Layout open(MacAddress mac, Ipv4Address ip) = 0;
    virtual void change_mac(MacAddress mac) = 0;
    /// `descriptor` is an hmc::SegmentDescriptor.
    virtual void load_segment(u32 index, u64 descriptor) = 0;
    /// The driver has rewritten these entries of the page-address table.
    virtual void forget_page_list(u32 first, u32 count) = 0;
};

/// How many objects of a type the driver makes room for.
constexpr u32 capacity_of(hmc::Object object) {
    constexpr u32 kCounts[hmc::kObjectTypes] = {kMostQps,
                                                kMostCqs,
                                                kMostKeys,
                                                1U << 26U,
                                                1U << 26U,
                                                kMostQps * kMostReads,
                                                2 * kMostQps * kMostReads,
                                                kMostQps,
                                                kMostSrqs,
                                                kMostKeys};
    return kCounts[raw(object)];
}

/// By qed's registers, with a layout of the driver's choice.
class RegisterPort final : public FunctionPort {
  public:
    explicit RegisterPort(Platform& platform) : platform_(platform) {}

    Layout open(MacAddress mac, Ipv4Address ip) override;
    void change_mac(MacAddress mac) override;
    void load_segment(u32 index, u64 descriptor) override;
    void forget_page_list(u32 first, u32 count) override;

  private:
    Platform& platform_;
};

}  // namespace stormsim
