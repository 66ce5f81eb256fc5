#include "testbenches/host/private_space.h"

#include "models/hsi/qed/bar.h"

namespace stormsim {
namespace {

namespace bar = qed::bar;  // Every personality has these registers

/// Where the objects of type number `type` start; one past the last type, the end of them all.
constexpr u64 base_of(u8 type) {
    u64 base = 0;
    for (u8 earlier = 0; earlier < type; ++earlier) {
        const hmc::Object object{earlier};
        base += round_up<u64>(u64{capacity_of(object)} * hmc::bytes_of(object), hmc::kPageBytes);
    }
    return base;
}

static_assert(base_of(hmc::kObjectTypes) <= hmc::kMostSegments * hmc::kSegmentBytes);

constexpr u64 address_of(hmc::Object object, u64 index) {
    return base_of(raw(object)) + index * hmc::bytes_of(object);
}

}  // namespace

PrivateSpace::PrivateSpace(Platform& platform, SparseMemory& memory, HmcDescriptors descriptors)
    : platform_(platform), memory_(memory), descriptors_(descriptors), segments_(hmc::kMostSegments) {}

void PrivateSpace::publish_layout() {
    for (u8 type = 0; type < hmc::kObjectTypes && capacity_of(hmc::Object{type}) > 0; ++type) {
        alignas(8) u8 range[bar::kRegisterBytes] = {};
        hmc::ObjectRange::count.set(range, capacity_of(hmc::Object{type}));
        hmc::ObjectRange::first_page.set(range, base_of(type) / hmc::kPageBytes);
        platform_.write_bar(bar::kObjectRanges + type * bar::kRegisterBytes, range);
    }
}

void PrivateSpace::back(hmc::Object object, u64 first, u64 count) {
    const u64 end = divide_up(address_of(object, first + count), hmc::kSegmentBytes);
    for (u64 segment = address_of(object, first) / hmc::kSegmentBytes; segment < end; ++segment) {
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
    alignas(8) u8 range[bar::kRegisterBytes] = {};
    hmc::PageListRange::first.set(range, first);
    hmc::PageListRange::count.set(range, count);
    platform_.write_bar(bar::kForgetPageList, range);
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
    alignas(8) u8 descriptor[bar::kRegisterBytes] = {};
    hmc::SegmentDescriptor::valid.set(descriptor, 1);
    hmc::SegmentDescriptor::direct.set(descriptor, descriptors_ == HmcDescriptors::Direct);
    hmc::SegmentDescriptor::page_count.set(descriptor, hmc::kPagesPerSegment);
    hmc::SegmentDescriptor::page_frame.set(descriptor, raw(target) / hmc::kPageBytes);
    platform_.write_bar(static_cast<u32>(bar::kSegments + segment * bar::kRegisterBytes), descriptor);
}

/// The pages of a paged segment lie in reverse order, so that their descriptors matter.
HostAddress PrivateSpace::host_address(u64 private_address) const {
    const u64 offset = private_address % hmc::kSegmentBytes;
    const u64 page_bits = descriptors_ == HmcDescriptors::Paged ? hmc::kSegmentBytes - hmc::kPageBytes : 0;
    return segments_[private_address / hmc::kSegmentBytes] + (offset ^ page_bits);
}

}  // namespace stormsim
