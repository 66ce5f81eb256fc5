#include "models/cache/private_memory.h"

#include <cstring>

namespace stormsim {
namespace {

constexpr u64 kFunctionBytes = PrivateMemory::kFunctionBytes;
constexpr u64 kLineBytes = PrivateMemory::kLineBytes;

PrivateAddress base_of(FunctionId function) { return PrivateAddress{raw(function) * kFunctionBytes}; }

/// Calls `visit(line, offset in it, offset in the data, bytes, mask of those bytes)` while it returns true.
template <class Visitor>
bool for_each_line(PrivateAddress address, std::size_t size, Visitor visit) {
    for (std::size_t done = 0; done < size;) {
        const u64 in_line = raw(address + done) % kLineBytes;
        const u64 bytes = std::min<u64>(size - done, kLineBytes - in_line);
        if (!visit(raw(address + done) / kLineBytes, in_line, done, bytes,
                   (~u64{0} >> (64 - bytes)) << in_line)) {
            return false;
        }
        done += bytes;
    }
    return true;
}

}  // namespace

PrivateMemory::PrivateMemory(Bytes cache_size, u32 descriptor_entries, u32 ways, Replacement policy)
    : lines_(cache_size.count() / kLineBytes, ways, policy), pages_(descriptor_entries, ways, policy) {}

void PrivateMemory::set(FunctionId function, const SetSegment& setting) {
    if (raw(function) >= kFunctions || setting.segment >= hmc::kMostSegments) {
        return;
    }
    std::vector<SetSegment>& segments = functions_[raw(function)].segments;
    segments.resize(std::max<std::size_t>(segments.size(), setting.segment + 1));
    if (segments[setting.segment].valid) {
        const u64 first = raw(base_of(function) + setting.segment * hmc::kSegmentBytes);
        const u64 last = first + hmc::kSegmentBytes - 1;
        lines_.erase(first / kLineBytes, last / kLineBytes);
        pages_.erase(first / hmc::kPageBytes, last / hmc::kPageBytes);
    }
    segments[setting.segment] = setting;
}

void PrivateMemory::set(FunctionId function, const SetObjectRange& setting) {
    if (raw(function) < kFunctions && raw(setting.type) < hmc::kObjectTypes) {
        functions_[raw(function)].ranges[raw(setting.type)] = setting;
    }
}

void PrivateMemory::forget(FunctionId function, const ForgetPageList& range, hmc::Object type) {
    const auto first = locate(function, type, range.first, 1);
    if (!first || range.count == 0) {
        return;
    }
    const u64 count = std::min(range.count, functions_[raw(function)].ranges[raw(type)].count - range.first);
    const PrivateAddress end =
        std::min(*first + count * hmc::bytes_of(type), base_of(function) + kFunctionBytes);
    lines_.erase(raw(*first) / kLineBytes, (raw(end) - 1) / kLineBytes);
}

void PrivateMemory::forget_page(FunctionId function, u32 segment, u32 page) {
    if (raw(function) >= kFunctions || segment >= hmc::kMostSegments || page >= hmc::kPagesPerSegment) {
        return;
    }
    const u64 first = raw(base_of(function) + segment * hmc::kSegmentBytes + u64{page} * hmc::kPageBytes);
    lines_.erase(first / kLineBytes, (first + hmc::kPageBytes - 1) / kLineBytes);
    pages_.erase(first / hmc::kPageBytes, first / hmc::kPageBytes);
}

std::optional<PrivateAddress> PrivateMemory::locate(FunctionId function, hmc::Object type, u32 index,
                                                    u32 bytes) const {
    if (raw(function) >= kFunctions || raw(type) >= hmc::kObjectTypes || bytes == 0) {
        return std::nullopt;
    }
    const SetObjectRange& range = functions_[raw(function)].ranges[raw(type)];
    const u64 offset = u64{range.first_page} * hmc::kPageBytes + u64{index} * hmc::bytes_of(type);
    if (index >= range.count || offset >= kFunctionBytes ||
        offset % hmc::kPageBytes + bytes > hmc::kPageBytes) {
        return std::nullopt;
    }
    return base_of(function) + offset;
}

PrivateMemory::Walk PrivateMemory::walk(PrivateAddress address) {
    const auto& segments = functions_[raw(address) / kFunctionBytes].segments;
    const u64 number = raw(address) % kFunctionBytes / hmc::kSegmentBytes;
    if (number >= segments.size() || !segments[number].valid) {
        return {Walk::Kind::Fault, {}};
    }
    const SetSegment& segment = segments[number];
    const u64 in_segment = raw(address) % hmc::kSegmentBytes;
    if (segment.direct) {
        return {Walk::Kind::Direct, segment.address + in_segment};
    }
    if (const HostAddress* page = pages_.find(raw(address) / hmc::kPageBytes)) {
        return {Walk::Kind::CachedDescriptor, *page + in_segment % hmc::kPageBytes};
    }
    return {Walk::Kind::MissingDescriptor,
            segment.address + in_segment / hmc::kPageBytes * hmc::PageDescriptor::kBytes};
}

std::optional<HostAddress> PrivateMemory::accept_descriptor(PrivateAddress address, u64 descriptor) {
    const auto* bytes = reinterpret_cast<const u8*>(&descriptor);
    if (hmc::PageDescriptor::valid.get(bytes) == 0) {
        return std::nullopt;
    }
    const HostAddress page{hmc::PageDescriptor::page_frame.get(bytes) * hmc::kPageBytes};
    pages_.find_or_insert(raw(address) / hmc::kPageBytes) = page;
    return page + raw(address) % hmc::kPageBytes;
}

bool PrivateMemory::read_cached(PrivateAddress address, std::span<u8> data) {
    return for_each_line(address, data.size(), [&](u64 tag, u64 in_line, u64 in_data, u64 bytes, u64 mask) {
        const Line* line = lines_.find(tag);
        if (line == nullptr || (line->valid & mask) != mask) {
            return false;
        }
        std::memcpy(&data[in_data], &line->bytes[in_line], bytes);
        return true;
    });
}

void PrivateMemory::write_cached(PrivateAddress address, std::span<const u8> data) {
    for_each_line(address, data.size(), [&](u64 tag, u64 in_line, u64 in_data, u64 bytes, u64 mask) {
        Line& line = lines_.find_or_insert(tag);
        std::memcpy(&line.bytes[in_line], &data[in_data], bytes);
        line.valid |= mask;
        return true;
    });
}

}  // namespace stormsim
