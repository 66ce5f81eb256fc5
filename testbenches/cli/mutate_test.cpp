#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "models/io/input_file.h"
#include "testbenches/cli/program.h"

namespace stormsim {
namespace {

using Json = nlohmann::json;
using ::testing::HasSubstr;

class Mutate : public ::testing::Test, protected Workspace {
  protected:
    Mutate() {
        write("tiny.json", R"({"workload": {"size": 8, "messages": 4}})");
        write("stimulus.json", R"({"stimulus": [{"blocks": "microcode", "run": "cosim tiny.json"}]})");
    }

    Json mutants_of(const std::string& verilog) const {
        write("top.sv", verilog);
        write("manifest.json",
              R"({"block": "hmc", "top": "top", "sources": ["top.sv"], "defines": ["WIDE=1"]})");
        return result("mutate --rtl-manifest manifest.json --list --per-block 1000").at("mutants");
    }

    std::vector<std::string> changes_in(const std::string& verilog) const {
        std::vector<std::string> changes;
        for (const Json& mutant : mutants_of(verilog)) {
            changes.push_back(
                fmt::format("{}: {}", mutant.at("line").get<int>(), mutant.at("to").get<std::string>()));
        }
        return changes;
    }

    /// The command for two mutants of start.S. One drops the write to Finish, and the other the zeroing of an
    /// argument that only the host's build reads.
    static std::string start_up_mutants() {
        const auto id = [](const char* from) {
            return sha256(fmt::format("microcode\nnext_activation\n{}\nnop\n1", from)).substr(0, 10);
        };
        return fmt::format(
            "mutate --block microcode --stimulus stimulus.json --equivalents same.json --only {},{}",
            id(kFinish), id(kUnread));
    }

    void list_as_equivalent(const std::vector<std::string>& instructions) const {
        Json list = Json::array();
        for (const std::string& from : instructions) {
            list.push_back({{"block", "microcode"},
                            {"file", "next_activation"},
                            {"from", from},
                            {"to", "nop"},
                            {"reason", "Unread"}});
        }
        write("same.json", Json({{"equivalents", list}}).dump());
    }

    static constexpr const char* kFinish = "sw a0,4(s0)";
    static constexpr const char* kUnread = "addi a4,zero,0";
};

TEST_F(Mutate, ChangesOperatorsConstantsConditionsAndStatements) {
    EXPECT_THAT(changes_in("module top; logic [7:0] q;\n"
                           "always_ff @(posedge clk) if (!go)\n"
                           "  q[3:0] <= a <= 8'hF;\n"
                           "assign y = s ? &a : b & c;\n"
                           "sub u(.in(a-b)); endmodule"),
                ::testing::UnorderedElementsAre(
                    "2: always_ff @(posedge clk) if (1'b1)", "2: always_ff @(posedge clk) if (1'b0)",
                    "2: always_ff @(posedge clk) if (go)", "3: begin end", "3: q[3:0] <= a < 8'hF;",
                    "3: q[3:0] <= a <= 8'he;", "4: assign y = '0;", "4: assign y = 1'b1 ? &a : b & c;",
                    "4: assign y = 1'b0 ? &a : b & c;", "4: assign y = s ? |a : b & c;",
                    "4: assign y = s ? &a : b | c;", "5: sub u(.in(a+b)); endmodule"));
}

TEST_F(Mutate, LeavesAloneWhatIsNotHardware) {
    EXPECT_THAT(
        changes_in(
            "module top #(parameter int N = 1 + 2); // x = a + b;\n"
            "/* x = a + b; */ (* keep = 1 *) typedef enum {A = 1} e;\n"
            "`define SUM(a) x = a + \\\n 1;\n"
            "Named: assert property (@(posedge clk) a <= 1) else begin x = 1; end\n"
            "always @(*) if (a == 1) $error(\"x = 1; // \\\" %d\", a + 1);\n"
            "`ifndef SYNTHESIS\n assign x = 1;\n `endif\n"
            "// synopsys translate_off\n assign x = 1;\n // synopsys translate_on\n"
            "`ifdef NARROW\n assign x = 1;\n `elsif WIDE\n assign x = a;\n `else\n assign x = 1;\n `endif\n"
            "endmodule"),
        ::testing::ElementsAre("16: assign x = '0;"));
}

TEST_F(Mutate, KeepsIdsAndTheirOrderWhenLinesMove) {
    const auto ids = [this](const std::string& verilog) {
        std::vector<std::string> found;
        for (const Json& mutant : mutants_of(verilog)) {
            found.push_back(mutant.at("id"));
        }
        return found;
    };
    const std::vector<std::string> before = ids("assign x = a + 1;\nassign x = a + 1;\n");
    EXPECT_EQ(std::set(before.begin(), before.end()).size(), 6U);
    EXPECT_EQ(ids("\xef\xbb\xbf\r\n// New\r\n\tassign x  = a + 1; // Why\r\n\r\nassign x = a + 1;"), before);
}

TEST_F(Mutate, FailsOnASurvivorUntilItIsListed) {
    list_as_equivalent({});
    const Exit unlisted = stormsim(start_up_mutants());
    EXPECT_EQ(unlisted.code, 1);
    EXPECT_THAT(unlisted.out, HasSubstr(fmt::format("\n    - {}\n    + nop", kUnread)));

    list_as_equivalent({kUnread, "mul a0,a0,a0"});
    const Json listed = result(start_up_mutants());
    EXPECT_EQ(listed.at("counts").at("raw_share"), 0.5);
    EXPECT_EQ(listed.at("counts").at("adjusted_share"), 1);
    EXPECT_THAT(listed.at("warnings").at(0), HasSubstr("out of date"));
}

TEST_F(Mutate, FailsIfAnEquivalentIsCaught) {
    list_as_equivalent({kUnread, kFinish});
    EXPECT_THAT(result(start_up_mutants(), 1).at("failures").at(0),
                HasSubstr("is listed as equivalent, but"));
}

TEST_F(Mutate, CountsNothingUnlessTheOriginalPasses) {
    list_as_equivalent({});
    const Json failing = result(start_up_mutants() + " --goal 0% --set link.loss=1", 1);
    EXPECT_THAT(failing.at("failures").at(0), HasSubstr("even without a mutation"));
    EXPECT_EQ(failing.at("counts").at("caught"), 0);
    EXPECT_EQ(result(start_up_mutants() + " --goal 0% --timeout 1us", 4).at("counts").at("caught"), 0);
}

TEST_F(Mutate, RefusesBadInput) {
    write("newer.json", R"({"version": 2})");
    write("typo.json", R"({"stimulus": [{"block": "hmc", "run": "exercise"}]})");
    write("bare.json", R"({"equivalents": [{"block": "hmc", "file": "a", "from": "b", "to": "c"}]})");
    for (const auto& [arguments, cause] :
         {std::pair("--goal 95", "is ambiguous"),
          {"--block hcm", "is none of"},
          {"--block hmc --only 123", "no mutant"},
          {"--stimulus newer.json", "reads version 1"},
          {"--stimulus typo.json", "typo.json:1: stimulus.0.block: unknown key"},
          {"--block hmc --stimulus stimulus.json", "no stimulus is listed for hmc"},
          {"--equivalents bare.json", "\"reason\""},
          {"--microcode tiny.json", "not an ELF file"}}) {
        const Exit exit = stormsim(fmt::format("mutate {}", arguments));
        EXPECT_EQ(exit.code, 2) << arguments;
        EXPECT_THAT(exit.err, HasSubstr(cause));
    }
}

TEST_F(Mutate, CatchesAQuickSampleAndLeavesNoBuilds) {
    const Json sample = result("mutate --block hmc,microcode --per-block 2 --cache-dir cache");
    EXPECT_EQ(sample.at("counts").at("mutants"), 4);
    EXPECT_GE(sample.at("counts").at("caught"), 3);
    EXPECT_FALSE(std::filesystem::exists(*this / "cache"));
}

}  // namespace
}  // namespace stormsim
