#pragma once

#include <span>
#include <vector>

#include "models/base/random.h"
#include "models/hsi/verbs.h"
#include "testbenches/host/address_space.h"

namespace stormsim {

/// A node's buffers, and beside them a plain copy that says what they should hold.
class CheckedMemory {
  public:
    using Data = std::vector<u8>;

    CheckedMemory(AddressSpace& space, u32 node);

    /// Random bytes between random guards. The buffer starts at an odd address just short of a new page.
    VirtualAddress allocate(u32 bytes);

    [[nodiscard]] Data actual(const Sge& range) const;
    [[nodiscard]] Data expected(std::span<const Sge> ranges) const;
    /// Notes that the chip should scatter `data` over the start of `ranges`.
    void expect(std::span<const Sge> ranges, std::span<const u8> data);
    /// Takes whatever the ranges hold now as right.
    void accept(std::span<const Sge> ranges);
    /// Writes as the application does.
    void fill(const Sge& range, u8 value);

    /// Fails the test at the first byte of any buffer or guard that is not as expected.
    void check() const;

  private:
    [[nodiscard]] size_t offset_of(const Sge& range) const;

    AddressSpace& space_;
    u32 node_;
    Random random_;
    VirtualAddress base_;
    Data expected_;
};

}  // namespace stormsim
