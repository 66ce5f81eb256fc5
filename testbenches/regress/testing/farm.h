#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "testbenches/cli/program.h"

namespace stormsim {

/// A working directory with `suites/mixed.json`: 5 runs that pass, 3 that fail and 1 that hangs.
class Farm : public ::testing::Test, protected Workspace {
  protected:
    Farm() {
        write("suites/short.json", R"({"workload": {"size": "2KiB", "messages": 10}})");
        write("suites/mixed.json", R"({"rtl": "none", "cases": [
            {"name": "clean", "scenario": "short.json", "seeds": 2},
            {"name": "random", "random": {"messages": 5}, "seeds": 3, "seed": 40},
            {"name": "dead link", "scenario": "short.json", "seeds": 3, "set": {"link": {"loss": 1}}},
            {"name": "stuck", "scenario": "short.json", "set": {"link.delay": "1ms", "limits.stall": "100us"}}]})");
    }

    [[nodiscard]] nlohmann::json json_in(const std::string& file) const {
        return nlohmann::json::parse(read(file));
    }
    [[nodiscard]] bool has(const std::string& name) const { return std::filesystem::exists(*this / name); }

    /// What libxml2 finds in a folder's junit.xml.
    [[nodiscard]] std::string junit(const std::string& folder, const std::string& xpath) const {
        const Exit exit = shell(fmt::format("xmllint --xpath '{}' {}/junit.xml", xpath, folder));
        EXPECT_EQ(exit.code, 0) << exit.err;
        return exit.out.substr(0, exit.out.find_last_not_of('\n') + 1);
    }

    void expect_refusal(const std::string& arguments, const std::string& message) const {
        const Exit exit = stormsim(arguments);
        EXPECT_EQ(exit.code, 2) << arguments;
        EXPECT_THAT(exit.err, ::testing::HasSubstr(message)) << arguments;
    }
};

}  // namespace stormsim
