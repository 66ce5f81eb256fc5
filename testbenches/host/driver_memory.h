#pragma once

// What a driver needs of its machine's memory, which may be ours or a foreign platform's.

#include <functional>
#include <span>

#include "models/base/ids.h"

namespace stormsim {

/// Where a driver keeps its rings and tables, by bus address. An access outside it throws std::out_of_range.
class DriverMemory {
  public:
    static constexpr u64 kFrameBytes = 4096;

    /// Is told the size of each write from the bus, after it.
    using Watcher = std::function<void(u64 bytes)>;

    virtual ~DriverMemory() = default;

    /// Zeroed memory that starts a frame.
    virtual HostAddress map(u64 bytes) = 0;
    virtual void unmap(HostAddress base) = 0;
    /// The most to map for a heap, which takes its room whether or not it is used.
    [[nodiscard]] virtual u64 largest_heap() const = 0;
    /// A memory that does not see the bus's writes never calls `watcher`.
    virtual void watch(HostAddress base, Watcher watcher) = 0;

    virtual void load(HostAddress address, std::span<u8> bytes) const = 0;
    virtual void store(HostAddress address, std::span<const u8> bytes) = 0;
    /// The bytes from `address` to the end of its frame, valid until the next change to memory.
    [[nodiscard]] virtual std::span<const u8> view(HostAddress address) const = 0;
    /// Zeroes bytes that the chip will not read before they are written again.
    virtual void clear(HostAddress address, u64 bytes) = 0;
    /// Zeroes bytes that it may.
    virtual void store_zeros(HostAddress address, u64 bytes) = 0;
};

/// The virtual memory that holds an application's buffers.
class ApplicationMemory {
  public:
    virtual ~ApplicationMemory() = default;

    [[nodiscard]] virtual u64 page_bytes() const = 0;
    /// Whether the range lies within the pages of one buffer.
    [[nodiscard]] virtual bool contains(VirtualAddress address, u64 bytes) const = 0;

    // These throw std::out_of_range outside every buffer.

    [[nodiscard]] virtual HostAddress translate(VirtualAddress address) const = 0;
    virtual void read(VirtualAddress address, std::span<u8> bytes) const = 0;
};

}  // namespace stormsim
