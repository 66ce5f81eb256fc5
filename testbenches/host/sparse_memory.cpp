#include "testbenches/host/sparse_memory.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace stormsim {
namespace {

u64 offset_of(HostAddress address) { return raw(address) % SparseMemory::kLargestMapping; }

[[noreturn]] void fault(const char* access, HostAddress address) {
    throw std::out_of_range(fmt::format("host software cannot {} host address {:#x}", access, raw(address)));
}

}  // namespace

HostAddress SparseMemory::map(u64 bytes, FramePattern expected) {
    if (bytes > kLargestMapping || mappings_.size() > ~u64{0} / kLargestMapping) {
        throw std::length_error(fmt::format("simulated host memory has no room for {} bytes", bytes));
    }
    mappings_.push_back({.bytes = bytes, .expected = std::move(expected)});
    return HostAddress{(mappings_.size() - 1) * kLargestMapping};
}

HostAddress SparseMemory::map_repeating(u64 bytes, std::vector<u8> pattern) {
    return map_repeating(bytes, std::make_shared<const std::vector<u8>>(std::move(pattern)));
}

HostAddress SparseMemory::map_repeating(u64 bytes, FramePattern pattern) {
    if (pattern->empty() || pattern->size() % kFrameBytes != 0) {
        throw std::invalid_argument("a repeating pattern must be a whole number of frames");
    }
    const HostAddress base = map(bytes);
    mapping_at(base).pattern = std::move(pattern);
    return base;
}

HostAddress SparseMemory::map_outside(u64 bytes, HostMemory& memory) {
    const HostAddress base = map(bytes);
    mapping_at(base).outside = &memory;
    return base;
}

void SparseMemory::unmap(HostAddress base) {
    recall(base);
    Mapping& mapping = mapping_at(base);
    for (Frame* frame : mapping.frames) {
        if (frame != nullptr) {
            frame->fill(0);
            free_frames_.push_back(frame);
        }
    }
    mapping = {};
}

void SparseMemory::watch(HostAddress base, Watcher watcher) {
    recall(base);
    mapping_at(base).watcher = std::move(watcher);
}

void SparseMemory::watch_ends(HostAddress base, EndWatcher watcher) {
    recall(base);
    mapping_at(base).end_watcher = std::move(watcher);
}

bool SparseMemory::can_lend(HostAddress address, bool for_writing) const {
    if (!is_mapped(address, 1)) {
        return false;
    }
    const Mapping& mapping = mappings_[raw(address) / kLargestMapping];
    if (mapping.pattern) {
        return !for_writing;
    }
    const u64 index = offset_of(address) / kFrameBytes;
    return !mapping.expected && index < mapping.frames.size() && mapping.frames[index] != nullptr &&
           !(for_writing && (mapping.watcher || mapping.end_watcher));
}

HostMemory::Loan SparseMemory::lend(HostAddress address) {
    Mapping& mapping = mapping_at(address);
    mapping.lent = true;
    if (!mapping.pattern) {
        mapping.frames[offset_of(address) / kFrameBytes]->written_lines = ~u64{0};
    }
    const HostAddress first{raw(address) / kFrameBytes * kFrameBytes};
    return {first, rest_of_frame(mapping, offset_of(first))
                       .first(lesser(kFrameBytes, mapping.bytes - offset_of(first)))};
}

/// Ends all loans from the mapping that holds `address`.
void SparseMemory::recall(HostAddress address) {
    if (Mapping& mapping = mapping_at(address); std::exchange(mapping.lent, false) && recall_) {
        recall_(HostAddress{raw(address) - offset_of(address)}, mapping.bytes);
    }
}

void SparseMemory::watch_stores(StoreWatcher watcher) {
    store_watcher_ = std::move(watcher);
    for (u64 mapping = 0; store_watcher_ && mapping < mappings_.size(); ++mapping) {
        const std::vector<Frame*>& frames = mappings_[mapping].frames;
        for (u64 frame = 0; frame < frames.size(); ++frame) {
            if (frames[frame] != nullptr) {
                store_watcher_(HostAddress{mapping * kLargestMapping + frame * kFrameBytes}, *frames[frame]);
            }
        }
    }
}

bool SparseMemory::read(HostAddress address, std::span<u8> bytes) const {
    if (!is_mapped(address, bytes.size())) {
        return false;
    }
    const Mapping& mapping = mappings_[raw(address) / kLargestMapping];
    if (mapping.outside != nullptr) {
        return mapping.outside->read(address, bytes);
    }
    for (u64 done = 0; done < bytes.size();) {
        const std::span<const u8> rest = rest_of_frame(mapping, offset_of(address) + done);
        const u64 step = lesser(rest.size(), bytes.size() - done);
        std::memcpy(&bytes[done], rest.data(), step);
        done += step;
    }
    return true;
}

bool SparseMemory::write(HostAddress address, std::span<const u8> bytes) {
    if (!is_writable(address, bytes.size())) {
        return false;
    }
    Mapping& mapping = mapping_at(address);
    if (mapping.outside != nullptr) {
        return mapping.outside->write(address, bytes);
    }
    copy_in(address, bytes);
    if (const u64 end = offset_of(address) + bytes.size();
        mapping.expected && !bytes.empty() && end % kFrameBytes == 0) {
        release_if_expected(mapping, end / kFrameBytes - 1);
    }
    if (mapping.watcher) {
        mapping.watcher(bytes.size());
    }
    if (mapping.end_watcher && !bytes.empty()) {
        mapping.end_watcher(address + (bytes.size() - 1));
    }
    return true;
}

bool SparseMemory::is_copy(const Mapping& mapping, u64 index) {
    return index < mapping.copies.size() && mapping.copies[index] != 0;
}

void SparseMemory::release_if_expected(Mapping& mapping, u64 index) {
    Frame*& frame = mapping.frames[index];
    const u64 candidates = lesser<u64>(mapping.expected->size() / kFrameBytes, 255);
    for (u64 candidate = 0; candidate < candidates; ++candidate) {
        const u8* const expected = &(*mapping.expected)[candidate * kFrameBytes];
        if (expected[0] == frame->front() && std::memcmp(expected, frame->data(), kFrameBytes) == 0) {
            mapping.copies.resize(mapping.frames.size());
            mapping.copies[index] = static_cast<u8>(candidate + 1);
            frame->fill(0);
            free_frames_.push_back(std::exchange(frame, nullptr));
            return;
        }
    }
}

void SparseMemory::load(HostAddress address, std::span<u8> bytes) const {
    if (!read(address, bytes)) {
        fault("read", address);
    }
}

void SparseMemory::store(HostAddress address, std::span<const u8> bytes) {
    if (!is_writable(address, bytes.size())) {
        fault("write", address);
    }
    // Outside memory can vanish at any time, with its program. The store is then lost, and the bus's reads
    // fail.
    if (HostMemory* const outside = mapping_at(address).outside; outside == nullptr) {
        copy_in(address, bytes);
    } else if (!outside->write(address, bytes)) {
        return;
    }
    if (store_watcher_) {
        store_watcher_(address, bytes);
    }
}

void SparseMemory::copy_in(HostAddress address, std::span<const u8> bytes) {
    Mapping& mapping = mapping_at(address);
    for (u64 done = 0; done < bytes.size();) {
        const u64 offset = offset_of(address) + done;
        const u64 step = lesser(kFrameBytes - offset % kFrameBytes, bytes.size() - done);
        Frame& frame = backed_frame(mapping, offset / kFrameBytes);
        const u64 first = offset % kFrameBytes;
        std::memcpy(&frame[first], &bytes[done], step);
        frame.written_lines |=
            (u64{2} << ((first + step - 1) / kLineBytes)) - (u64{1} << (first / kLineBytes));
        done += step;
    }
}

std::span<const u8> SparseMemory::view(HostAddress address) const {
    if (!is_mapped(address, 1)) {
        fault("read", address);
    }
    return rest_of_frame(mappings_[raw(address) / kLargestMapping], offset_of(address));
}

void SparseMemory::clear(HostAddress address, u64 bytes) {
    if (!is_writable(address, bytes)) {
        fault("write", address);
    }
    recall(address);
    Mapping& mapping = mapping_at(address);
    std::vector<Frame*>& frames = mapping.frames;
    for (u64 done = 0; done < bytes;) {
        const u64 offset = offset_of(address) + done;
        const u64 step = lesser(kFrameBytes - offset % kFrameBytes, bytes - done);
        done += step;
        if (const u64 index = offset / kFrameBytes; is_copy(mapping, index)) {
            if (step < kFrameBytes) {
                backed_frame(mapping, index);
            }
            mapping.copies[index] = 0;
        }
        if (offset / kFrameBytes >= frames.size() || frames[offset / kFrameBytes] == nullptr) {
            continue;
        }
        Frame*& frame = frames[offset / kFrameBytes];
        std::memset(frame->data() + offset % kFrameBytes, 0, step);
        if (step == kFrameBytes || is_empty(*frame)) {
            free_frames_.push_back(frame);
            frame = nullptr;
        }
    }
}

bool SparseMemory::is_empty(Frame& frame) {
    for (u64& lines = frame.written_lines; lines != 0; lines &= lines - 1) {
        if (std::memcmp(&frame[std::countr_zero(lines) * kLineBytes], kEmptyFrame.data(), kLineBytes) != 0) {
            return false;
        }
    }
    return true;
}

void SparseMemory::store_zeros(HostAddress address, u64 bytes) {
    for (u64 done = 0; store_watcher_ && done < bytes;) {
        std::span<const u8> held = view(address + done);
        held = held.first(lesser<u64>(held.size(), bytes - done));
        if (const auto zeros = std::span(kEmptyFrame).first(held.size()); !std::ranges::equal(held, zeros)) {
            store_watcher_(address + done, zeros);
        }
        done += held.size();
    }
    clear(address, bytes);
}

bool SparseMemory::is_mapped(HostAddress address, u64 bytes) const {
    const u64 index = raw(address) / kLargestMapping;
    return index < mappings_.size() && offset_of(address) + bytes <= mappings_[index].bytes;
}

bool SparseMemory::is_writable(HostAddress address, u64 bytes) const {
    return is_mapped(address, bytes) && !mappings_[raw(address) / kLargestMapping].pattern;
}

std::span<const u8> SparseMemory::rest_of_frame(const Mapping& mapping, u64 offset) {
    const u64 index = offset / kFrameBytes;
    const u64 rest = kFrameBytes - offset % kFrameBytes;
    if (mapping.pattern) {
        return {&(*mapping.pattern)[offset % mapping.pattern->size()], rest};
    }
    if (is_copy(mapping, index)) {
        return {&(*mapping.expected)[mapping.copies[index] * kFrameBytes - rest], rest};
    }
    const bool backed = index < mapping.frames.size() && mapping.frames[index] != nullptr;
    return std::span<const u8>(backed ? *mapping.frames[index] : kEmptyFrame).last(rest);
}

SparseMemory::Frame& SparseMemory::backed_frame(Mapping& mapping, u64 index) {
    if (index >= mapping.frames.size()) {
        mapping.frames.resize(index + 1);
    }
    Frame*& frame = mapping.frames[index];
    if (frame == nullptr && free_frames_.empty()) {
        frame = &frames_.emplace_back();
    } else if (frame == nullptr) {
        frame = free_frames_.back();
        free_frames_.pop_back();
        frame->written_lines = 0;
    }
    if (is_copy(mapping, index)) {
        std::memcpy(frame->data(), rest_of_frame(mapping, index * kFrameBytes).data(), kFrameBytes);
        frame->written_lines = ~u64{0};
        mapping.copies[index] = 0;
    }
    return *frame;
}

}  // namespace stormsim
