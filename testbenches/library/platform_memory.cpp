#include "testbenches/library/platform_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace stormsim {

// To a driver, address zero means none.
PlatformMemory::PlatformMemory(std::span<u8> ram, HostAddress base)
    : ram_(ram),
      base_(base),
      frames_(fmt::format("the driver's memory, of {} bytes; raise Placement::memory_bytes", ram.size()),
              base == HostAddress{} ? 1 : 0, ram.size() / kFrameBytes) {
    if (ram.data() == nullptr || ram.size() < kFrameBytes || raw(base) % kFrameBytes != 0 ||
        ram.size() > ~raw(base)) {
        throw std::invalid_argument("a driver needs memory, at an address that is a multiple of 4 KiB");
    }
}

HostAddress PlatformMemory::map(u64 bytes) {
    Lease lease(frames_, divide_up(std::max<u64>(bytes, 1), kFrameBytes));
    const HostAddress address = base_ + lease.first() * kFrameBytes;
    clear(address, lease.count() * kFrameBytes);
    mappings_.emplace(address, std::move(lease));
    return address;
}

void PlatformMemory::load(HostAddress address, std::span<u8> bytes) const {
    std::ranges::copy(at(address, bytes.size()), bytes.begin());
}

void PlatformMemory::store(HostAddress address, std::span<const u8> bytes) {
    std::ranges::copy(bytes, at(address, bytes.size()).begin());
}

std::span<const u8> PlatformMemory::view(HostAddress address) const {
    return at(address, kFrameBytes - raw(address) % kFrameBytes);
}

void PlatformMemory::clear(HostAddress address, u64 bytes) { std::ranges::fill(at(address, bytes), u8{0}); }

bool PlatformMemory::read(HostAddress address, std::span<u8> bytes) const {
    if (!holds(address, bytes.size())) {
        return false;
    }
    load(address, bytes);
    return true;
}

bool PlatformMemory::write(HostAddress address, std::span<const u8> bytes) {
    if (!holds(address, bytes.size())) {
        return false;
    }
    store(address, bytes);
    return true;
}

bool PlatformMemory::holds(HostAddress address, u64 bytes) const {
    return address >= base_ && bytes <= ram_.size() && raw(address) - raw(base_) <= ram_.size() - bytes;
}

std::span<u8> PlatformMemory::at(HostAddress address, u64 bytes) const {
    if (!holds(address, bytes)) {
        throw std::out_of_range(
            fmt::format("host address {:#x} is outside the driver's memory", raw(address)));
    }
    return ram_.subspan(raw(address) - raw(base_), bytes);
}

void BusAddresses::read(VirtualAddress address, std::span<u8> /*bytes*/) const {
    throw std::out_of_range(fmt::format("the driver cannot read the platform's address {:#x}", raw(address)));
}

}  // namespace stormsim
