// docs/conformance-hosted.md follows from the tests, and leaves out nothing of i40iw_d.h or nes_context.h.

#include <fmt/format.h>

#include <regex>
#include <set>

#include "testbenches/conformance/claims.h"
#include "testbenches/conformance/intel_cases.h"
#include "testbenches/report/testing/generated_docs.h"

namespace stormsim::conformance {
namespace {

struct Group {
    const char* title;
    const char* names;
};

constexpr Group kGroups[] = {{"i40iw: control-queue opcodes", "I40IW_CQP_OP_\\w+"},
                             {"i40iw: send-queue opcodes", "I40IWQP_OP_\\w+"},
                             {"i40iw: Terminate actions", "I40IWQP_TERM_\\w+"},
                             {"i40iw: events", "I40IW_AE_(?!SOURCE_)\\w+"},
                             {"i40iw: states", "I40IW_(QP_STATE|TCP_STATE|STATE|STAG_STATE)_\\w+"},
                             {"i40iw: context fields", "(I40IWQPC|I40IW_UDA_QPC)_\\w+"},
                             {"nes: context words", "nes_qp_context\\.\\w+"},
                             {"nes: fields and states", "(NES_QPCONTEXT|HCONTEXT_TSA)_\\w+"}};

std::map<std::string, Claim> hosted_claims() {
    std::map<std::string, Claim> claims = read_claims();
    for (const IntelCase& each : intel_cases()) {
        std::vector<std::string>& tests = claims["I40IW_AE_" + each.name].tests;
        tests.insert(tests.begin(), "IntelEvents." + each.test);
    }
    return claims;
}

TEST(Docs, HostedConformanceTablesMatchTheTests) {
    const std::map<std::string, Claim> claims = hosted_claims();
    std::string text;
    for (const Group& group : kGroups) {
        text += fmt::format("\n## {}\n\n| Name | Test |\n| --- | --- |\n", group.title);
        const std::regex names(group.names);
        for (const auto& [name, claim] : claims) {
            if (std::regex_match(name, names)) {
                const auto first = std::span(claim.tests).first(std::min<std::size_t>(claim.tests.size(), 2));
                text += fmt::format("| `{}` | {} |\n", name,
                                    first.empty() ? "**None.** " + claim.reason
                                                  : fmt::format("`{}`", fmt::join(first, "`, `")));
            }
        }
    }
    expect_generated("conformance-hosted.md", "tables", text);
}

TEST(ConformanceTable, HasEveryNameOfTheHostedHeaders) {
    const std::string folder = STORMSIM_SHARED_DIR "/reference/headers/";
    if (!std::filesystem::exists(folder)) {
        GTEST_SKIP() << folder << " is not here";
    }
    const std::string intel = InputFile::read(folder + "i40iw_d.h.txt", 1_MiB).contents;
    const std::string nes = InputFile::read(folder + "nes_context.h.txt", 1_MiB).contents;
    std::set<std::string> names;
    const auto collect = [&](const std::string& text, const char* pattern, const std::string& prefix) {
        const std::regex expression(pattern);
        for (std::sregex_iterator each(text.begin(), text.end(), expression), end; each != end; ++each) {
            names.insert(prefix + each->str(1));
        }
    };
    collect(intel + nes, R"(\b((?:I40IW|NES_|HCONTEXT_)\w+?)(?:_SHIFT|_MASK)?\b)", "");
    collect(nes, R"((?:__le32|__le16|u32)\s+(\w+))", "nes_qp_context.");

    const std::map<std::string, Claim> claims = hosted_claims();
    std::vector<std::string> missing;
    for (const Group& group : kGroups) {
        const std::regex wanted(group.names);
        std::ranges::copy_if(names, std::back_inserter(missing), [&](const std::string& name) {
            return std::regex_match(name, wanted) && !claims.contains(name);
        });
    }
    EXPECT_EQ(fmt::format("{}", fmt::join(missing, " ")), "");
    for (const auto& [name, claim] : claims) {
        EXPECT_TRUE(names.contains(name)) << name << " is in neither header";
    }
    for (const IntelCase& each : intel_cases()) {
        EXPECT_TRUE(std::regex_search(
            intel, std::regex(fmt::format(R"(I40IW_AE_{}\s+0x{:04x})", each.name, each.code))))
            << each.name;
    }
}

}  // namespace
}  // namespace stormsim::conformance
