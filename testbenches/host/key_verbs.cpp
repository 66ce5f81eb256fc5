#include <algorithm>
#include <bit>

#include "testbenches/host/verbs_driver.h"

namespace stormsim {

Key VerbsDriver::register_region(PdNumber pd, VirtualAddress address, u64 bytes, Access access) {
    const AddressSpace& application = core_.application;
    require(application.contains(address, std::max<u64>(bytes, 1)), "a region must lie in one buffer");
    const u64 page_bytes = application.page_bytes();
    const u64 in_page = raw(address) % page_bytes;
    const u64 count = divide_up(in_page + std::max<u64>(bytes, 1), page_bytes);
    Lease pages = core_.lease(hmc::Object::PageAddress, page_lists_, count);
    const auto first_page = static_cast<u32>(pages.first());
    core_.private_memory.write_page_list(first_page, static_cast<u32>(count), [&](u32 page) {
        return application.translate(VirtualAddress{raw(address) - in_page} + page * page_bytes);
    });

    const u32 index = regions_.reserve();
    const Key key = make_key(index, static_cast<u8>(regions_.uses(index)));
    core_.create(regions_, hmc::Object::Key, HostCommand::RegisterRegion, index,
                 RegionSettings{.address = address,
                                .bytes = bytes,
                                .first_page = first_page,
                                .key = key,
                                .pd = pd,
                                .access = access,
                                .page_log2 = static_cast<u8>(std::countr_zero(page_bytes))});
    regions_.fill(index, {key, std::move(pages)});
    return key;
}

void VerbsDriver::deregister_region(Key key) {
    require(regions_.at(index_of(key)).key == key, "no such key");
    core_.commands.execute(HostCommand::DeregisterRegion, index_of(key));
    regions_.release(index_of(key));
}

HostAddress VerbsDriver::store_page_list(QpNumber /*qp*/, std::span<const HostAddress> /*pages*/) {
    throw VerbsError("the key is not one for fast registration");
}

void VerbsDriver::reaped(SrqNumber /*srq*/) { throw VerbsError("no such SRQ"); }

}  // namespace stormsim
