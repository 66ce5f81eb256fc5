#include "rtl_bridge/plugin/port_list.h"

#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <sstream>

namespace stormsim {
namespace {

/// Verilator puts __SYM__ before a C++ keyword, and writes other awkward characters as __0 and two hex
/// digits.
std::string verilog_name(std::string member) {
    if (member.starts_with("__SYM__")) {
        member.erase(0, std::string_view("__SYM__").size());
    }
    for (std::size_t at = member.find("__0"); at != std::string::npos; at = member.find("__0", at + 1)) {
        member.replace(at, 5, 1, static_cast<char>(std::stoi(member.substr(at + 3, 2), nullptr, 16)));
    }
    return member;
}

}  // namespace

std::string port_list(const std::string& header) {
    std::string list;
    std::istringstream lines(header);
    for (std::string line; std::getline(lines, line);) {
        std::array<char, 16> macro{};
        std::array<char, 512> member{};
        int high = 0;
        int low = 0;
        // As in `VL_IN16(&name,11,0);`
        // NOLINTNEXTLINE(cert-err34-c): the numbers are Verilator's
        if (std::sscanf(line.c_str(), " VL_%15[A-Z0-9](&%511[^,],%d,%d", macro.data(), member.data(), &high,
                        &low) == 4 &&
            !std::string_view(macro.data()).starts_with("INOUT")) {
            list += fmt::format("PORT({}, R\"name({})name\", {}, {})\n", member.data(),
                                verilog_name(member.data()), std::abs(high - low) + 1, macro[0] == 'I');
        }
    }
    return list;
}

}  // namespace stormsim
