#pragma once

#include <vector>

#include "models/hsi/hmc.h"
#include "testbenches/host/platform.h"
#include "testbenches/host/sparse_memory.h"
#include "tlm/config/chip_config.h"

namespace stormsim {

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

/// The driver's side of the HMC: lays out the function's private memory and backs it on demand.
class PrivateSpace {
  public:
    PrivateSpace(Platform& platform, SparseMemory& memory, HmcDescriptors descriptors);

    /// Tells the chip where the objects of each type lie.
    void publish_layout();
    /// Gives these objects zeroed host memory, unless they have some. It is never taken back.
    void back(hmc::Object object, u64 first, u64 count = 1);
    /// Fills backed entries of the page-address table, and has the chip forget what they held.
    void write_page_list(u32 first, u32 count, const std::function<HostAddress(u32)>& page);

  private:
    void back_segment(u64 segment);
    [[nodiscard]] HostAddress host_address(u64 private_address) const;

    Platform& platform_;
    SparseMemory& memory_;
    HmcDescriptors descriptors_;
    std::vector<HostAddress> segments_;  ///< Null until backed
};

}  // namespace stormsim
