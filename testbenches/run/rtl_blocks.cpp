#include "testbenches/run/rtl_blocks.h"

#include <fmt/core.h>

#include <array>

#include "models/base/input_error.h"
#include "models/io/text.h"

namespace stormsim {
namespace {

[[noreturn]] void refuse(const std::string& name) {
    const bool is_block = name == "doorbell" || name == "context_cache" || name == "hmc" || name == "crc";
    throw InputError(fmt::format("--rtl: {} {}; choose from tstorm, ustorm, xstorm, cstorm, storms and all",
                                 in_quotes(name),
                                 is_block ? "has no RTL in this version" : "is not a block"));
}

}  // namespace

std::vector<RtlBlock> parse_rtl_blocks(std::string_view list) {
    std::array<bool, kStormCount> named{};
    bool all = false;
    for (std::size_t start = 0; start <= list.size();) {
        const std::size_t end = lesser(list.find(',', start), list.size());
        const std::string name = lower_case(trimmed(list.substr(start, end - start)));
        start = end + 1;

        bool known = name == "all";
        all = all || known;
        for (const StormId storm : kStorms) {
            if (name == name_of(storm) || name == "storms") {
                named.at(raw(storm)) = known = true;
            }
        }
        if (!known) {
            refuse(name);
        }
    }
    std::vector<RtlBlock> blocks;
    for (const StormId storm : kStorms) {
        if (all || named.at(raw(storm))) {
            blocks.push_back({.storm = storm, .named = named.at(raw(storm))});
        }
    }
    return blocks;
}

}  // namespace stormsim
