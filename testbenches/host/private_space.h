#pragma once

#include <vector>

#include "testbenches/host/driver_memory.h"
#include "testbenches/host/function_port.h"
#include "tlm/config/chip_config.h"

namespace stormsim {

/// The driver's side of the HMC: backs the function's private memory on demand.
class PrivateSpace {
  public:
    PrivateSpace(FunctionPort& port, DriverMemory& memory, HmcDescriptors descriptors);

    void set_layout(const FunctionPort::Layout& layout) { layout_ = layout; }
    /// Gives these objects zeroed host memory, unless they have some. It is never taken back. Throws
    /// VerbsError if the function has no such objects.
    void back(hmc::Object object, u64 first, u64 count = 1);
    /// The same for the bytes between two addresses of private memory.
    void back_between(u64 start, u64 end);
    /// Fills backed entries of the page-address table, and has the chip forget what they held.
    void write_page_list(u32 first, u32 count, const std::function<HostAddress(u32)>& page);

  private:
    void back_segment(u64 segment);
    [[nodiscard]] u64 address_of(hmc::Object object, u64 index) const;
    [[nodiscard]] HostAddress host_address(u64 private_address) const;

    FunctionPort& port_;
    DriverMemory& memory_;
    HmcDescriptors descriptors_;
    FunctionPort::Layout layout_{};
    std::vector<HostAddress> segments_;  ///< Null until backed
};

}  // namespace stormsim
