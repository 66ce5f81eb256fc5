#pragma once

#include <span>
#include <vector>

#include "models/base/ids.h"
#include "testbenches/host/sparse_memory.h"

namespace stormsim {

/// An application's virtual memory. A buffer's pages lie in host memory in reverse order, so a device
/// that runs on from one page without asking the page list gets the wrong bytes. If `contiguous`, they lie in
/// order.
class AddressSpace final : public ApplicationMemory {
  public:
    AddressSpace(SparseMemory& memory, u64 page_bytes, bool contiguous = false)
        : memory_(memory), page_bytes_(page_bytes), contiguous_(contiguous) {}

    /// A zeroed buffer that starts a page. It costs nothing until it is written. For `expected`, see
    /// SparseMemory::map.
    VirtualAddress allocate(u64 bytes, SparseMemory::FramePattern expected = nullptr);
    /// A read-only buffer of any size whose frames all alias those of `pattern`.
    VirtualAddress allocate_repeating(u64 bytes, std::vector<u8> pattern);
    VirtualAddress allocate_repeating(u64 bytes, SparseMemory::FramePattern pattern);
    /// Reports the device's writes to the buffer that starts at `buffer`.
    void watch(VirtualAddress buffer, SparseMemory::Watcher watcher);
    /// The same, by the offset in the buffer at which each ends.
    void watch_ends(VirtualAddress buffer, std::function<void(u64 end)> watcher);

    [[nodiscard]] bool contains(VirtualAddress address, u64 bytes) const override;

    // These throw std::out_of_range outside every buffer.

    [[nodiscard]] HostAddress translate(VirtualAddress address) const override;
    void read(VirtualAddress address, std::span<u8> bytes) const override;
    void write(VirtualAddress address, std::span<const u8> bytes);
    /// Zeroes bytes and gives back the memory that held them.
    void clear(VirtualAddress address, u64 bytes);
    [[nodiscard]] bool equals(VirtualAddress address, const AddressSpace& other, VirtualAddress other_address,
                              u64 bytes) const;

    [[nodiscard]] u64 page_bytes() const override { return page_bytes_; }

  private:
    struct Buffer {
        HostAddress base{};
        u64 bytes = 0;  ///< Whole pages
    };

    [[nodiscard]] u64 whole_pages(u64 bytes) const;
    VirtualAddress add(Buffer buffer);
    /// Calls `visit(host address, bytes before, bytes)` for the part of the range in each page.
    template <class Visitor>
    void for_each_page(VirtualAddress address, u64 bytes, Visitor visit) const;

    SparseMemory& memory_;
    u64 page_bytes_;
    bool contiguous_;
    std::vector<Buffer> buffers_{1};  ///< Spaced like mappings; the first stays empty
};

}  // namespace stormsim
