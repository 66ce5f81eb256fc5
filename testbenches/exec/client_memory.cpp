#include "testbenches/exec/client_memory.h"

#include <unistd.h>

#include <algorithm>

#include "testbenches/exec/device_file.h"

namespace stormsim::exec {

void ClientRanges::catch_up() const {
    if (bus.watches_stores()) {
        std::vector<ClientRange*> ordered(all.begin(), all.end());
        std::ranges::sort(ordered, {}, &ClientRange::bus_address);
        std::ranges::for_each(ordered, &ClientRange::catch_up);
    }
}

ClientRange::ClientRange(ClientRanges& ranges, std::shared_ptr<const File> memory, VirtualAddress start,
                         u64 bytes, Use use)
    : ranges_(ranges),
      memory_(std::move(memory)),
      start_(start),
      bytes_(bytes),
      use_(use),
      first_page_{raw(start) / ranges.page_bytes * ranges.page_bytes} {
    refuse_unless(bytes > 0 && bytes < SparseMemory::kLargestMapping - ranges.page_bytes);
    u8 probe = 0;
    refuse_unless(fetch(start, {&probe, 1}) && fetch(start + (bytes - 1), {&probe, 1}), EFAULT);
    base_ = ranges.bus.map_outside(raw(start) - raw(first_page_) + bytes, *this);
    ranges.all.insert(this);
    if (ranges.bus.watches_stores()) {
        copy_.resize(bytes);
        catch_up();
    }
}

ClientRange::~ClientRange() {
    ranges_.all.erase(this);
    ranges_.bus.unmap(base_);
}

bool ClientRange::contains(VirtualAddress address, u64 bytes) const {
    return address >= start_ && bytes <= bytes_ && raw(address) - raw(start_) <= bytes_ - bytes;
}

HostAddress ClientRange::translate(VirtualAddress address) const {
    return base_ + (raw(address) - raw(first_page_));
}

VirtualAddress ClientRange::virtual_of(HostAddress address) const {
    return first_page_ + (raw(address) - raw(base_));
}

void ClientRange::read(VirtualAddress address, std::span<u8> bytes) const {
    refuse_unless(contains(address, bytes.size()) && fetch(address, bytes), EFAULT);
}

bool ClientRange::fetch(VirtualAddress address, std::span<u8> bytes) const {
    const auto copy_to = [&](std::span<u8> place) {
        return pread(memory_->descriptor(), place.data(), place.size(), static_cast<off_t>(address)) ==
               std::ssize(place);
    };
    // A bus reads a line at once, but a copy can pair an old body with a new valid bit. Two equal ones
    // cannot.
    constexpr u32 kMostCopies = 64;  // Lest a program that never stops writing hold up the simulation
    std::vector<u8> earlier;
    for (u32 copies = 1; copy_to(bytes); ++copies) {
        if (!use_.has_valid_bits || std::ranges::equal(bytes, earlier) || copies == kMostCopies) {
            return true;
        }
        earlier.assign(bytes.begin(), bytes.end());
    }
    return false;
}

bool ClientRange::deliver(VirtualAddress address, std::span<const u8> bytes) const {
    return bytes.empty() || pwrite(memory_->descriptor(), bytes.data(), bytes.size(),
                                   static_cast<off_t>(address)) == std::ssize(bytes);
}

bool ClientRange::read(HostAddress address, std::span<u8> bytes) const {
    const VirtualAddress from = virtual_of(address);
    if (!contains(from, bytes.size())) {
        return false;
    }
    if (copy_.empty()) {
        return fetch(from, bytes);
    }
    std::ranges::copy(std::span(copy_).subspan(raw(from) - raw(start_), bytes.size()), bytes.begin());
    return true;
}

/// A CQE or a message's tail is shorter than a full PCIe payload. Failing that, a ping-pong's messages all
/// end in one place.
bool ClientRange::seems_to_end_message(VirtualAddress address, u64 bytes) {
    constexpr u64 kSmallestFullWrite = 128;
    run_end_ = address == write_end_ ? run_end_ : write_end_;
    write_end_ = address + bytes;
    return bytes < kSmallestFullWrite || write_end_ == run_end_;
}

bool ClientRange::write(HostAddress address, std::span<const u8> bytes) {
    const VirtualAddress to = virtual_of(address);
    if (!use_.writable || !contains(to, bytes.size())) {
        return false;
    }
    if (bytes.empty()) {
        return true;
    }
    if (ranges_.before_write) {
        ranges_.before_write(seems_to_end_message(to, bytes.size()));
    }
    const std::size_t flag = bytes.size() - lesser<std::size_t>(use_.flag_from_end, bytes.size());
    if (!deliver(to, bytes.first(flag)) || !deliver(to + (flag + 1), bytes.subspan(flag + 1)) ||
        !deliver(to + flag, bytes.subspan(flag, 1))) {
        return false;
    }
    if (!copy_.empty()) {
        std::ranges::copy(bytes, &copy_[raw(to) - raw(start_)]);
    }
    return true;
}

void ClientRange::catch_up() {
    constexpr u64 kChunk = 1 << 16;
    constexpr u64 kLine = 64;
    std::vector<u8> fresh;
    for (u64 offset = 0; offset < copy_.size(); offset += kChunk) {
        fresh.resize(lesser(kChunk, copy_.size() - offset));
        const auto known = std::span(copy_).subspan(offset, fresh.size());
        if (!fetch(start_ + offset, fresh) || std::ranges::equal(fresh, known)) {
            continue;
        }
        for (u64 at = 0; at < fresh.size(); at += kLine) {
            const auto line = std::span(fresh).subspan(at, lesser(kLine, fresh.size() - at));
            if (!std::ranges::equal(line, known.subspan(at, line.size()))) {
                std::ranges::copy(line, &known[at]);
                ranges_.bus.note_store(bus_address() + (offset + at), line);
            }
        }
    }
}

}  // namespace stormsim::exec
