#include "tlm/receive/address_filter.h"

#include <utility>

namespace stormsim {

void AddressFilter::set(FunctionId function, const SetLocalAddress& setting) {
    if (setting.entry >= kMostLocalAddresses) {
        return;
    }
    const MacAddress old = std::exchange(entries_[{function, setting.entry}], setting.mac);
    if (old != MacAddress{}) {
        owners_.erase(owners_.find({old, function}));
    }
    if (setting.mac != MacAddress{}) {
        owners_.emplace(setting.mac, function);
    }
}

}  // namespace stormsim
