#pragma once

#include <map>

#include "testbenches/host/driver_memory.h"
#include "testbenches/host/host_memory.h"
#include "testbenches/host/range_allocator.h"

namespace stormsim {

/// A piece of a foreign platform's RAM, for a driver. The chip's DMA goes there without passing here.
class PlatformMemory final : public DriverMemory, public HostMemory {
  public:
    /// Throws std::invalid_argument.
    PlatformMemory(std::span<u8> ram, HostAddress base);

    HostAddress map(u64 bytes) override;
    void unmap(HostAddress base) override { mappings_.erase(base); }
    [[nodiscard]] u64 largest_heap() const override { return ram_.size() / 4; }
    void watch(HostAddress /*base*/, Watcher /*watcher*/) override {}

    void load(HostAddress address, std::span<u8> bytes) const override;
    void store(HostAddress address, std::span<const u8> bytes) override;
    [[nodiscard]] std::span<const u8> view(HostAddress address) const override;
    void clear(HostAddress address, u64 bytes) override;
    void store_zeros(HostAddress address, u64 bytes) override { clear(address, bytes); }

    [[nodiscard]] bool read(HostAddress address, std::span<u8> bytes) const override;
    [[nodiscard]] bool write(HostAddress address, std::span<const u8> bytes) override;

  private:
    [[nodiscard]] bool holds(HostAddress address, u64 bytes) const;
    [[nodiscard]] std::span<u8> at(HostAddress address, u64 bytes) const;

    std::span<u8> ram_;
    HostAddress base_;
    RangeAllocator frames_;
    std::map<HostAddress, Lease> mappings_;
};

/// The application of a foreign platform, whose addresses are the bus's.
class BusAddresses final : public ApplicationMemory {
  public:
    explicit BusAddresses(u64 page_bytes) : page_bytes_(page_bytes) {}

    [[nodiscard]] u64 page_bytes() const override { return page_bytes_; }
    [[nodiscard]] bool contains(VirtualAddress address, u64 bytes) const override {
        return bytes <= ~raw(address);
    }
    [[nodiscard]] HostAddress translate(VirtualAddress address) const override {
        return HostAddress{raw(address)};
    }
    /// Throws: only the chip can reach those bytes, so no request has inline data.
    void read(VirtualAddress address, std::span<u8> bytes) const override;

  private:
    u64 page_bytes_;
};

}  // namespace stormsim
