#include "testbenches/regress/coverage_rules.h"

#include <nlohmann/json.hpp>

#include "models/io/json_document.h"
#include "testbenches/regress/members.h"
#include "testbenches/report/json_text.h"
#include "testbenches/scenario/scenario.h"

namespace stormsim {
namespace {

constexpr u64 kRulesVersion = 1;

std::vector<std::string> coverage_kind_names() {
    return {std::begin(kCoverageKindNames), std::end(kCoverageKindNames)};
}

CoverageKind coverage_kind_named(const std::string& name) {
    const std::vector<std::string> names = coverage_kind_names();
    const auto found = std::ranges::find(names, lower_case(name));
    if (found == names.end()) {
        throw InputError(fmt::format("{} is no kind of coverage; the nearest is \"{}\"", in_quotes(name),
                                     nearest_key(name, names)));
    }
    return static_cast<CoverageKind>(found - names.begin());
}

double goal_of(const std::string& text) {
    const double share = parse_fraction(text);
    if (share < 0 || share > 1) {
        throw InputError(
            fmt::format(R"({} is out of range; write a share, as in "95%" or 0.95)", in_quotes(text)));
    }
    return share;
}

CoverageExclusion read_exclusion(const Entry& head, std::span<const Entry> entries) {
    const Members members(entries, head.key + '.');
    members.allow_only({"kind", "block", "file", "name", "text", "occurrence", "reason"});
    const auto text_of = [&](const char* key) { return members.value(key, single_spaced).value_or(""); };
    CoverageExclusion exclusion{members.value("kind", coverage_kind_named).value_or(CoverageKind{}),
                                text_of("block"), text_of("file"), text_of("name"), text_of("text"),
                                members.value("occurrence", count_up_to<1'000'000>).value_or(0),
                                text_of("reason"),
                                // Results do not depend on where files lie.
                                std::filesystem::path(head.place).filename()};
    if (members.find("kind") == nullptr || exclusion.reason.empty() ||
        (exclusion.block + exclusion.file + exclusion.name + exclusion.text).empty()) {
        refuse_entry(
            head,
            R"(an exclusion takes a "kind", a "reason", and some of "block", "file", "name" and "text")");
    }
    return exclusion;
}

std::vector<CoverageExclusion> read_exclusions(const Members& members) {
    if (const Entry* list = members.find("exclusions");
        list != nullptr && list->shape != Entry::Shape::Array) {
        refuse_entry(*list, "takes a list of exclusions");
    }
    std::vector<CoverageExclusion> exclusions;
    members.for_each_in(
        "exclusions",
        R"(an exclusion is an object, as in {"kind": "rtl_lines", "text": "default:", "reason": "..."})",
        [&](const Entry& head, std::span<const Entry> entries) {
            exclusions.push_back(read_exclusion(head, entries));
        });
    return exclusions;
}

}  // namespace

CoverageRules read_coverage_rules(std::span<const Entry> entries, const std::filesystem::path& folder,
                                  std::optional<InputFile>& named) {
    const std::vector<Entry> inner = Members(entries, "").within("coverage");
    const Members members(inner, "");
    members.allow_only({"goals", "exclusions"});

    CoverageRules rules;
    const std::vector<Entry> listed_goals = members.within("goals");
    const Members goals(listed_goals, "");
    goals.allow_only(coverage_kind_names());
    for (const char* name : kCoverageKindNames) {
        if (const auto goal = goals.value(name, goal_of)) {
            rules.goals[coverage_kind_named(name)] = *goal;
        }
    }

    if (const Entry* list = members.find("exclusions");
        list == nullptr || list->shape != Entry::Shape::Scalar) {
        rules.exclusions = read_exclusions(members);
        return rules;
    }
    named = members.value("exclusions", [&](const std::string& name) {
        return InputFile::read(folder / name, Scenario::kLargestFile);
    });
    const std::vector<Entry> in_file = json_entries(named.value());
    const Members top(in_file, "");
    check_version(top, kRulesVersion);
    top.allow_only({"version", "exclusions"});
    rules.exclusions = read_exclusions(top);
    return rules;
}

std::string SuiteRules::text() const {
    Json json = {{"version", kRulesVersion},
                 {"whole", whole},
                 {"goals", Json::object()},
                 {"exclusions", Json::array()}};
    for (const auto& [kind, goal] : rules.goals) {
        json["goals"][name_of(kind)] = goal;
    }
    for (const CoverageExclusion& each : rules.exclusions) {
        json["exclusions"].push_back({name_of(each.kind), each.block, each.file, each.name, each.text,
                                      each.occurrence, each.reason, each.place});
    }
    return json_text(json);
}

SuiteRules SuiteRules::stored_in(const InputFile& file) try {
    check_json_text(file.contents, file.path.string());
    const Json json = Json::parse(file.contents);
    if (json.at("version") != kRulesVersion) {
        throw InputError(
            fmt::format("{}: this program reads only version {}", file.path.string(), kRulesVersion));
    }
    SuiteRules stored{.whole = json.at("whole")};
    for (const auto& [name, goal] : json.at("goals").items()) {
        stored.rules.goals[coverage_kind_named(name)] = goal;
    }
    for (const Json& each : json.at("exclusions")) {
        stored.rules.exclusions.push_back({coverage_kind_named(each.at(0)), each.at(1), each.at(2),
                                           each.at(3), each.at(4), each.at(5), each.at(6), each.at(7)});
    }
    return stored;
} catch (const Json::exception&) {
    throw InputError(file.path.string() + ": the file is damaged");
}

}  // namespace stormsim
