#pragma once

#include <map>
#include <span>

#include "models/base/ids.h"
#include "testbenches/host/host_memory.h"

namespace stormsim {

/// An application's virtual memory. No two neighbouring pages are neighbours in host memory.
class AddressSpace {
  public:
    AddressSpace(SparseMemory& memory, u64 page_bytes) : memory_(memory), page_bytes_(page_bytes) {}

    /// A zeroed buffer that starts a page. It costs nothing until it is written.
    VirtualAddress allocate(u64 bytes);

    /// These throw std::out_of_range outside every buffer.
    [[nodiscard]] HostAddress translate(VirtualAddress address) const;
    void read(VirtualAddress address, std::span<u8> bytes) const;
    void write(VirtualAddress address, std::span<const u8> bytes);

    [[nodiscard]] u64 page_bytes() const { return page_bytes_; }

  private:
    SparseMemory& memory_;
    u64 page_bytes_;
};

}  // namespace stormsim
