// docs/conformance.md follows from the cases, and leaves out nothing of the vendor's header.

#include <fmt/format.h>

#include <regex>
#include <set>

#include "testbenches/conformance/cases.h"
#include "testbenches/report/testing/generated_docs.h"

namespace stormsim::conformance {
namespace {

struct Section {
    const char* title;
    const char* prefix;
    std::size_t entries;  ///< As counted in the header
    const char* number_format = "{}";
};

/// Indexed by Kind.
constexpr Section kSections[] = {{"Send-queue opcodes", "EVEREST_SQ_WQE_OP_", 18, "0x{:02x}"},
                                 {"Ramrods", "RDMA_RAMROD_CMD_ID_", 3},
                                 {"Events", "RDMA_ASYNC_EVENT_", 67},
                                 {"Completion codes", "RDMA_COMPLETION_CODE_", 32},
                                 {"Terminate codes", "RDMA_TERM_CODE_", 49, "0x{:04x}"},
                                 {"Event types", "RDMA_EVENT_TYPE_", 4},
                                 {"Source types", "RDMA_SOURCE_TYPE_", 4},
                                 {"Queue types", "RDMA_QUEUE_TYPE_", 5},
                                 {"Other constants", "", 13}};

const std::vector<std::pair<Fact, std::string>> kCannotArise = {
    {event("RQ_LIMIT_REACHED", 39),
     "It counts the receives that one QP holds of its SRQ while segments are placed out of order. This chip "
     "places in order, so a QP holds one at most"},
    {term("RQ_LIMIT_REACHED", kNoTerminate), "Its event cannot arise"},
    {term("SRQ_CATASTROPHIC_ERROR", kNoTerminate),
     "An SRQ has no connection, and fails only as a QP takes from it. That QP sends `SRQ_ERROR_ON_QP`"}};

u32 header_value(const Fact& fact) { return fact.number == kNoTerminate ? 0 : fact.number; }

std::string full_name(const Fact& fact) {
    const bool is_whole = fact.name.starts_with("RDMA_") || fact.name.starts_with("EVEREST_");
    return (is_whole ? "" : kSections[raw(fact.kind)].prefix) + fact.name;
}

struct Row {
    Fact fact;
    std::vector<std::string> evidence{};
};

/// By kind, number and name.
std::map<std::tuple<Kind, u32, std::string>, Row> table_rows() {
    std::map<std::tuple<Kind, u32, std::string>, Row> rows;
    const auto add = [&](const Fact& fact, const std::string& evidence) {
        const u32 order = fact.kind == Kind::Constant ? 0 : header_value(fact);
        Row& row = rows.try_emplace({fact.kind, order, fact.name}, Row{fact}).first->second;
        if (row.evidence.size() < 3) {
            row.evidence.push_back(evidence);
        }
    };
    for (const Case& each : all_cases()) {
        for (const Fact& fact : each.facts) {
            add(fact,
                fmt::format("`{}`", each.name) + (fact.kind != Kind::Terminate      ? ""
                                                  : fact.by_default == kNoTerminate ? " (none is sent)"
                                                  : fact.by_default != fact.number
                                                      ? fmt::format(" (0x{:04x} by default)", fact.by_default)
                                                      : ""));
        }
    }
    for (const auto& [fact, reason] : kCannotArise) {
        add(fact, "**Cannot arise.** " + reason);
    }
    return rows;
}

TEST(Docs, ConformanceTablesMatchTheCases) {
    std::string text;
    std::optional<Kind> kind;
    for (const auto& [key, row] : table_rows()) {
        const Section& section = kSections[raw(row.fact.kind)];
        if (std::exchange(kind, row.fact.kind) != row.fact.kind) {
            text += fmt::format("\n## {}\n\n| Name | Value | Test |\n| --- | --- | --- |\n", section.title);
        }
        text += fmt::format("| `{}` | {} | {} |\n", full_name(row.fact),
                            fmt::format(fmt::runtime(section.number_format), header_value(row.fact)),
                            fmt::join(row.evidence, ", "));
    }
    expect_generated("conformance.md", "tables", text);
}

TEST(ConformanceTable, HasAsManyEntriesAsTheHeader) {
    std::map<Kind, std::size_t> counts;
    for (const auto& [key, row] : table_rows()) {
        ++counts[row.fact.kind];
    }
    for (std::size_t kind = 0; kind < std::size(kSections); ++kind) {
        EXPECT_EQ(counts[static_cast<Kind>(kind)], kSections[kind].entries) << kSections[kind].title;
    }
}

/// The header's expressions are sums, shifts and ORs of distinct bits, of numbers and earlier names.
u32 evaluate(const std::string& expression, const std::map<std::string, u32>& known) {
    const std::regex word(R"(\w+)");
    const bool shifts = expression.find("<<") != std::string::npos;
    std::optional<u32> value;
    for (std::sregex_iterator each(expression.begin(), expression.end(), word), end; each != end; ++each) {
        const std::string text = each->str();
        const u32 operand =
            known.contains(text) ? known.at(text) : static_cast<u32>(std::stoul(text, nullptr, 0));
        value = shifts && value ? *value << operand : value.value_or(0) + operand;
    }
    return value.value();
}

TEST(ConformanceTable, HasEveryNameAndValueOfTheHeader) {
    const std::string path = STORMSIM_SHARED_DIR "/reference/headers/rdma_constants.h.txt";
    if (!std::filesystem::exists(path)) {
        GTEST_SKIP() << path << " is not here";
    }
    // The header takes this from another.
    std::map<std::string, u32> header{{"MAX_RAMRODS_PER_PORT", 8}};
    const std::string text = InputFile::read(path, 1_MiB).contents;
    const std::regex definition(R"(#define\s+([A-Z]\w+)\s+(\([^/#]*\)|\d+))");
    for (std::sregex_iterator each(text.begin(), text.end(), definition), end; each != end; ++each) {
        header[each->str(1)] = evaluate(each->str(2), header);
    }
    header.erase("MAX_RAMRODS_PER_PORT");
    for (const auto& [key, row] : table_rows()) {
        const auto entry = header.extract(full_name(row.fact));
        ASSERT_TRUE(entry) << full_name(row.fact);
        EXPECT_EQ(header_value(row.fact), entry.mapped()) << entry.key();
    }
    EXPECT_THAT(header, testing::IsEmpty());
}

}  // namespace
}  // namespace stormsim::conformance
