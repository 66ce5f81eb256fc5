// Regions and windows. The chip checks whatever a send-queue request does to them.

#include <algorithm>
#include <bit>

#include "testbenches/host/verbs_driver.h"

namespace stormsim {
namespace {

using PageFinder = std::function<HostAddress(u32)>;

/// The leaves follow the root in reverse order, so that its entries matter.
void write_two_levels(PrivateSpace& space, u32 root, u32 pages, const PageFinder& page) {
    const u32 leaves = divide_up(pages, hmc::kLeafPages);
    const auto end_of = [&](u32 leaf) { return std::min((leaf + 1) * hmc::kLeafPages, pages); };
    const auto place_of = [&](u32 leaf) { return root + leaves + pages - end_of(leaf); };
    space.write_page_list(root, leaves, [&](u32 leaf) { return HostAddress{place_of(leaf)}; });
    for (u32 leaf = 0; leaf < leaves; ++leaf) {
        const u32 first = leaf * hmc::kLeafPages;
        space.write_page_list(place_of(leaf), end_of(leaf) - first,
                              [&](u32 entry) { return page(first + entry); });
    }
}

}  // namespace

std::shared_ptr<Lease> VerbsDriver::lease_pages(u64 count) {
    return std::make_shared<Lease>(core_.lease(hmc::Object::PageAddress, page_lists_, count));
}

Key VerbsDriver::reserve_key(std::optional<Key> wanted) {
    if (wanted) {
        regions_.reserve(context_index(*wanted));
        return *wanted;
    }
    const u32 index = regions_.reserve();
    return make_key(index, static_cast<u8>(regions_.uses(index)));
}

Key VerbsDriver::create_key(const KeySettings& settings, std::shared_ptr<Lease> pages) {
    const Key key = settings.region.key;
    core_.create(regions_, hmc::Object::WideKey, HostCommand::CreateKey, context_index(key), settings);
    regions_.fill(context_index(key), {key, std::move(pages), !settings.valid});
    return key;
}

Key VerbsDriver::register_region(const RegionAttributes& attributes) {
    const ApplicationMemory& application =
        attributes.memory != nullptr ? *attributes.memory : core_.application;
    const u64 backed = std::max<u64>(attributes.bytes, 1);
    require(application.contains(attributes.address, backed), "a region must lie in one buffer");
    const u64 page_bytes = device_->page_bytes_for(application.page_bytes());
    const auto in_page = static_cast<u32>(raw(attributes.address) % page_bytes);
    const u64 count = divide_up(in_page + backed, page_bytes);
    const PageFinder page = [&](u32 number) {
        return application.translate(VirtualAddress{raw(attributes.address) - in_page} + number * page_bytes);
    };
    RegionSettings settings{.address = attributes.io_address.value_or(attributes.address),
                            .bytes = attributes.bytes,
                            .pd = attributes.pd,
                            .access = attributes.access,
                            .page_log2 = static_cast<u8>(std::countr_zero(page_bytes)),
                            .levels = settings_.page_levels};
    std::shared_ptr<Lease> pages;
    if (settings.levels == PageLevels::None) {
        make_contiguous(settings, page(0));
    } else {
        const bool has_root = settings.levels == PageLevels::Two;
        pages = lease_pages(count + (has_root ? divide_up<u64>(count, hmc::kLeafPages) : 0));
        settings.first_page = static_cast<u32>(pages->first());
        if (has_root) {
            write_two_levels(core_.private_memory, settings.first_page, static_cast<u32>(count), page);
        } else {
            core_.private_memory.write_page_list(settings.first_page, static_cast<u32>(pages->count()), page);
        }
    }
    settings.key = reserve_key(attributes.key);
    if (attributes.io_address || attributes.key || attributes.shared) {
        return create_key({.region = settings,
                           .first_offset = in_page,
                           .page_capacity = static_cast<u32>(count),
                           .kind = attributes.shared ? KeyKind::SharedRegion : KeyKind::Region,
                           .valid = true},
                          std::move(pages));
    }
    const u32 index = context_index(settings.key);
    core_.create(regions_, hmc::Object::WideKey, HostCommand::RegisterRegion, index, settings);
    regions_.fill(index, {settings.key, std::move(pages)});
    return settings.key;
}

Key VerbsDriver::register_shared_region(Key source, PdNumber pd, VirtualAddress io_address, Access access) {
    std::shared_ptr<Lease> pages = regions_.at(context_index(source)).pages;
    return create_key({.region = {.address = io_address,
                                  .key = reserve_key(),
                                  .pd = pd,
                                  .access = access,
                                  .page_log2 = kSmallestPageLog2},
                       .source = source,
                       .kind = KeyKind::SharedRegion,
                       .valid = true,
                       .has_source = true},
                      std::move(pages));
}

Key VerbsDriver::allocate_fast_region(PdNumber pd, u32 most_pages, bool remote) {
    require(most_pages > 0, "a region needs room for a page");
    std::shared_ptr<Lease> pages = lease_pages(most_pages);
    const RegionSettings region{.first_page = static_cast<u32>(pages->first()),
                                .key = reserve_key(),
                                .pd = pd,
                                .access = remote ? Access::All : Access::LocalWrite,
                                .page_log2 = kSmallestPageLog2};
    return create_key({.region = region, .page_capacity = most_pages, .kind = KeyKind::Region},
                      std::move(pages));
}

Key VerbsDriver::allocate_window(PdNumber pd) {
    return create_key(
        {.region = {.key = reserve_key(), .pd = pd, .page_log2 = kSmallestPageLog2}, .kind = KeyKind::Window},
        nullptr);
}

void VerbsDriver::deregister_region(Key key) {
    const Region& region = regions_.at(context_index(key));
    require(region.any_tag ? index_of(region.key) == index_of(key) : region.key == key, "no such key");
    core_.commands.execute(HostCommand::DeregisterRegion, context_index(key));
    regions_.release(context_index(key));
}

// A queue that has taken `send_depth` more requests has finished with a list.
HostAddress VerbsDriver::store_page_list(QpNumber number, std::span<const HostAddress> pages) {
    constexpr u64 kGranule = 32;
    Qp& qp = qps_.at(index_of(number));
    qp.page_lists.resize(std::max(qp.attributes.send_depth, 1U));
    const Lease& list = qp.page_lists[qp.registrations++ % qp.page_lists.size()].emplace(
        ring_space_, round_up(pages.size_bytes() + 1, kGranule));
    const HostAddress address = ring_heap_ + list.first();
    core_.memory.store(address, {reinterpret_cast<const u8*>(pages.data()), pages.size_bytes()});
    return address;
}

}  // namespace stormsim
