#include "tlm/receive/address_filter.h"

#include <algorithm>
#include <utility>

namespace stormsim {

void AddressFilter::set(FunctionId function, const SetLocalAddress& setting) {
    if (setting.entry >= kMostLocalAddresses) {
        return;
    }
    const MacAddress old = std::exchange(entries_[{function, setting.entry}], setting.mac);
    // In this order, a function that sets an entry again keeps its place.
    if (setting.mac != MacAddress{}) {
        claim(setting.mac, function);
    }
    if (old != MacAddress{}) {
        give_up(old, function);
    }
}

void AddressFilter::claim(MacAddress address, FunctionId function) {
    std::vector<Claim>& claims = claims_[address];
    if (const auto own = std::ranges::find(claims, function, &Claim::function); own != claims.end()) {
        ++own->entries;
    } else {
        claims.push_back({function, 1});
    }
}

void AddressFilter::give_up(MacAddress address, FunctionId function) {
    std::vector<Claim>& claims = claims_.at(address);
    if (const auto own = std::ranges::find(claims, function, &Claim::function); --own->entries == 0) {
        claims.erase(own);
    }
    if (claims.empty()) {
        claims_.erase(address);
    }
}

}  // namespace stormsim
