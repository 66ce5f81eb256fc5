#include "testbenches/host/private_space.h"

#include <bit>

namespace stormsim {

PrivateSpace::PrivateSpace(FunctionPort& port, DriverMemory& memory, HmcDescriptors descriptors)
    : port_(port), memory_(memory), descriptors_(descriptors), segments_(hmc::kMostSegments) {}

u64 PrivateSpace::address_of(hmc::Object object, u64 index) const {
    return layout_[raw(object)].base + index * hmc::bytes_of(object);
}

void PrivateSpace::back(hmc::Object object, u64 first, u64 count) {
    if (first + count > layout_[raw(object)].count) {
        throw VerbsError("the function's private memory has no room for the object");
    }
    back_between(address_of(object, first), address_of(object, first + count));
}

void PrivateSpace::back_between(u64 start, u64 end) {
    for (u64 segment = start / hmc::kSegmentBytes; segment < divide_up(end, hmc::kSegmentBytes); ++segment) {
        if (segments_[segment] == HostAddress{}) {
            back_segment(segment);
        }
    }
}

void PrivateSpace::write_page_list(u32 first, u32 count, const std::function<HostAddress(u32)>& page) {
    for (u32 i = 0; i < count; ++i) {
        const HostAddress entry = page(i);
        memory_.store(host_address(address_of(hmc::Object::PageAddress, first + i)),
                      {reinterpret_cast<const u8*>(&entry), sizeof entry});
    }
    port_.forget_page_list(first, count);
}

void PrivateSpace::back_segment(u64 segment) {
    segments_[segment] = memory_.map(hmc::kSegmentBytes);
    HostAddress target = segments_[segment];
    if (descriptors_ == HmcDescriptors::Paged) {
        alignas(8) u8 table[hmc::kPageBytes] = {};
        for (u64 page = 0; page < hmc::kPagesPerSegment; ++page) {
            u8* const entry = table + page * hmc::PageDescriptor::kBytes;
            const HostAddress backing = host_address(segment * hmc::kSegmentBytes + page * hmc::kPageBytes);
            hmc::PageDescriptor::valid.set(entry, 1);
            hmc::PageDescriptor::page_frame.set(entry, raw(backing) / hmc::kPageBytes);
        }
        target = memory_.map(sizeof table);
        memory_.store(target, table);
    }
    alignas(8) u8 descriptor[sizeof(u64)] = {};
    hmc::SegmentDescriptor::valid.set(descriptor, 1);
    hmc::SegmentDescriptor::direct.set(descriptor, descriptors_ == HmcDescriptors::Direct);
    hmc::SegmentDescriptor::page_count.set(descriptor, hmc::kPagesPerSegment);
    hmc::SegmentDescriptor::page_frame.set(descriptor, raw(target) / hmc::kPageBytes);
    port_.load_segment(static_cast<u32>(segment), std::bit_cast<u64>(descriptor));
}

/// The pages of a paged segment lie in reverse order, so that their descriptors matter.
HostAddress PrivateSpace::host_address(u64 private_address) const {
    const u64 offset = private_address % hmc::kSegmentBytes;
    const u64 page_bits = descriptors_ == HmcDescriptors::Paged ? hmc::kSegmentBytes - hmc::kPageBytes : 0;
    return segments_[private_address / hmc::kSegmentBytes] + (offset ^ page_bits);
}

}  // namespace stormsim
