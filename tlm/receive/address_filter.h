#pragma once

#include <map>
#include <optional>
#include <set>

#include "models/context/messages.h"

namespace stormsim {

/// The MAC addresses that the functions have beside the port's own.
class AddressFilter {
  public:
    void set(FunctionId function, const SetLocalAddress& setting);

    /// The function that gets the frames for this address. The port's is the first function's, unless another
    /// has claimed it.
    [[nodiscard]] std::optional<FunctionId> owner_of(MacAddress address, MacAddress port) const {
        if (const auto found = owners_.lower_bound({address, {}});
            found != owners_.end() && found->first == address) {
            return found->second;
        }
        return address == port ? std::optional(FunctionId{}) : std::nullopt;
    }

  private:
    std::map<std::pair<FunctionId, u32>, MacAddress> entries_;
    std::multiset<std::pair<MacAddress, FunctionId>> owners_;
};

}  // namespace stormsim
