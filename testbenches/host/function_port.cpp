#include "testbenches/host/function_port.h"

#include "models/hsi/qed/bar.h"

namespace stormsim {
namespace {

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

}  // namespace

FunctionPort::Layout RegisterPort::open(MacAddress mac, Ipv4Address ip) {
    change_mac(mac);
    platform_.write_register(qed::bar::kIpAddress, raw(ip));
    Layout layout{};
    for (u8 type = 0; type < hmc::kObjectTypes && capacity_of(hmc::Object{type}) > 0; ++type) {
        layout[type] = {base_of(type), capacity_of(hmc::Object{type})};
        alignas(8) u8 range[qed::bar::kRegisterBytes] = {};
        hmc::ObjectRange::count.set(range, layout[type].count);
        hmc::ObjectRange::first_page.set(range, layout[type].base / hmc::kPageBytes);
        platform_.write_bar(qed::bar::kObjectRanges + type * qed::bar::kRegisterBytes, range);
    }
    return layout;
}

void RegisterPort::change_mac(MacAddress mac) { platform_.write_register(qed::bar::kMacAddress, raw(mac)); }

void RegisterPort::load_segment(u32 index, u64 descriptor) {
    platform_.write_register(qed::bar::kSegments + index * qed::bar::kRegisterBytes, descriptor);
}

void RegisterPort::forget_page_list(u32 first, u32 count) {
    alignas(8) u8 range[qed::bar::kRegisterBytes] = {};
    hmc::PageListRange::first.set(range, first);
    hmc::PageListRange::count.set(range, count);
    platform_.write_bar(qed::bar::kForgetPageList, range);
}

}  // namespace stormsim
