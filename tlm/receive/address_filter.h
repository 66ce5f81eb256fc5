#pragma once

#include <map>
#include <optional>
#include <vector>

#include "models/context/messages.h"

namespace stormsim {

/// The MAC addresses that the functions have beside the port's own.
class AddressFilter {
  public:
    void set(FunctionId function, const SetLocalAddress& setting);

    /// The function that gets the frames for this address: the first to claim it. The port's is the first
    /// function's, unless another has claimed it.
    [[nodiscard]] std::optional<FunctionId> owner_of(MacAddress address, MacAddress port) const {
        if (const auto found = claims_.find(address); found != claims_.end()) {
            return found->second.front().function;
        }
        return address == port ? std::optional(FunctionId{}) : std::nullopt;
    }

  private:
    struct Claim {
        FunctionId function;
        u32 entries;  ///< That hold the address
    };

    void claim(MacAddress address, FunctionId function);
    void give_up(MacAddress address, FunctionId function);

    std::map<std::pair<FunctionId, u32>, MacAddress> entries_;
    std::map<MacAddress, std::vector<Claim>> claims_;  ///< Oldest first, and never empty
};

}  // namespace stormsim
