#include "testbenches/regress/suite.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "models/base/input_error.h"
#include "models/io/text.h"
#include "rtl_bridge/choice.h"
#include "testbenches/regress/members.h"
#include "testbenches/report/format.h"
#include "testbenches/scenario/scenario.h"

namespace stormsim {
namespace {

constexpr CaseKind kCaseKinds[] = {CaseKind::Scenario, CaseKind::Script, CaseKind::Trace, CaseKind::Random,
                                   CaseKind::Exercise};

std::string rtl_of_file(const std::string& text, std::span<const Manifest> own) {
    try {
        return checked_rtl(text, own);
    } catch (const InputError& error) {
        const std::string message = error.what();
        throw InputError(message.substr(message.find(' ') + 1));  // Less the option's name
    }
}

/// XML cannot carry a control character, so a command in junit.xml could not name such a case.
std::string checked_name(const std::string& name) {
    if (name.size() > Suite::kLongestName || std::ranges::any_of(name, [](u8 byte) { return byte < ' '; })) {
        throw InputError(
            fmt::format("a name has at most {} bytes, and no control characters", Suite::kLongestName));
    }
    return name;
}

/// Lays the keys that a suite and a case have in common over `into`.
void read_common(SuiteCase& into, const Members& members, const std::filesystem::path& folder,
                 std::span<const Manifest> own) {
    if (const auto seed = members.value("seed", whole_number)) {
        into.seed = seed;
    }
    into.seeds = members.value("seeds", count_up_to<Suite::kMostRuns>).value_or(into.seeds);
    if (const auto rtl =
            members.value("rtl", [&](const std::string& text) { return rtl_of_file(text, own); })) {
        into.rtl = rtl;
    }
    add_settings(into.settings, members.within("set"), folder);
}

bool true_or_false(const std::string& text) {
    if (text != "true" && text != "false") {
        throw InputError("takes true or false");
    }
    return text == "true";
}

void read_exercise(SuiteCase& into, const Members& members) {
    members.allow_only({"steps", "search", "vary_chip", "more_sizes"});
    into.steps = members.value("steps", count_up_to<1'000'000'000>).value_or(into.steps);
    into.search = members.value("search", count_up_to<1'000'000'000>);
    into.constraints.vary_chip = members.value("vary_chip", true_or_false).value_or(true);
    into.constraints.more_sizes = members.value("more_sizes", true_or_false).value_or(false);
}

SuiteCase read_case(SuiteCase next, const Entry& head, std::span<const Entry> entries,
                    const std::filesystem::path& folder, std::span<const Manifest> own) {
    const Members members(entries, head.key + '.');
    members.allow_only({"name", "scenario", "script", "trace", "random", "exercise", "seed", "seeds", "set",
                        "rtl", "in_loop"});
    const auto is_given = [&](CaseKind kind) { return members.find(name_of(kind)) != nullptr; };
    if (members.find("name") == nullptr || std::ranges::count_if(kCaseKinds, is_given) != 1) {
        refuse_entry(
            head,
            R"(a case takes a "name" and one of "scenario", "script", "trace", "random" and "exercise")");
    }
    next.name = *members.value("name", checked_name);
    next.place = head.place;
    next.kind = *std::ranges::find_if(kCaseKinds, is_given);
    read_common(next, members, folder, own);
    next.in_loop = members.value("in_loop", true_or_false).value_or(false);
    if (!next.has_file()) {
        for (const Entry& entry : members.within(name_of(next.kind))) {
            next.constraints_text += entry.key + '=' + entry.text + '\n';
        }
    }
    if (next.kind == CaseKind::Random) {
        next.constraints = read_constraints(entries, head.key + ".random");
    } else if (next.kind == CaseKind::Exercise && next.in_loop) {
        refuse_entry(*members.find("in_loop"), "an exercise runs in lock-step");
    } else if (next.kind == CaseKind::Exercise) {
        const std::vector<Entry> inner = members.within("exercise");
        read_exercise(next, Members(inner, ""));
    } else {
        next.file =
            *members.value(name_of(next.kind), [&](const std::string& text) { return folder / text; });
    }
    for (const char* key : {"seed", "seeds"}) {
        if (const Entry* entry = members.find(key); entry != nullptr && next.kind == CaseKind::Trace) {
            refuse_entry(*entry, "a trace runs once, and has no seed");
        }
    }
    return next;
}

}  // namespace

const char* name_of(CaseKind kind) {
    constexpr const char* kNames[] = {"scenario", "script", "trace", "random", "exercise"};
    return kNames[raw(kind)];
}

std::string checked_rtl(std::string_view text, std::span<const Manifest> own) {
    std::string list = lower_case(trimmed(text));
    if (list != kNoRtl) {
        choose_among(list, own);
    }
    std::erase(list, ' ');
    return list;
}

void add_settings(std::vector<Setting>& settings, std::span<const Entry> layer,
                  const std::filesystem::path& folder) {
    Scenario().apply(layer, folder);
    for (const Entry& entry : layer) {
        if (entry.key == "seed") {
            refuse_entry(entry, R"(is no setting here; use --seed, or "seed" beside "set")");
        }
        if (entry.shape != Entry::Shape::Scalar) {
            continue;
        }
        // The layers reach a run as one, in which a size and a distribution exclude each other.
        const auto is_size = [](const std::string& key) {
            return key == "workload.size" || key == "workload.size_cdf";
        };
        std::erase_if(settings, [&](const Setting& earlier) {
            return earlier.key == entry.key || (is_size(earlier.key) && is_size(entry.key));
        });
        const Parameter* parameter = find_parameter(entry.key);
        const Value value = parameter != nullptr ? parameter->parse(entry.text) : Value();
        const auto* path = std::get_if<std::string>(&value);
        settings.push_back(
            {entry.key, path != nullptr ? (folder / *path).string() : entry.text, path != nullptr});
    }
}

Suite Suite::read(const std::filesystem::path& path, std::span<const Manifest> own) {
    Suite suite{.file = InputFile::read(path, Scenario::kLargestFile)};
    const std::vector<Entry> entries = json_entries(suite.file);
    const Members top(entries, "");
    check_version(top, kVersion);
    top.allow_only({"version", "name", "seed", "seeds", "set", "rtl", "cases", "coverage"});
    suite.name = top.value("name", checked_name).value_or(path.stem());
    SuiteCase defaults;
    read_common(defaults, top, path.parent_path(), own);

    if (const Entry* list = top.find("cases"); list != nullptr && list->shape != Entry::Shape::Array) {
        refuse_entry(*list, "takes a list of cases");
    }
    std::map<std::string, std::string> places;
    top.for_each_in("cases", R"(a case is an object, as in {"name": "demo", "scenario": "demo.json"})",
                    [&](const Entry& head, std::span<const Entry> inner) {
                        const SuiteCase& next = suite.cases.emplace_back(
                            read_case(defaults, head, inner, path.parent_path(), own));
                        if (const auto [first, is_new] = places.emplace(next.name, next.place); !is_new) {
                            refuse_entry(head, fmt::format("the name {} is taken by the case at {}",
                                                           in_quotes(next.name), first->second));
                        }
                    });
    suite.coverage = read_coverage_rules(entries, path.parent_path(), suite.exclusions_file);
    return suite;
}

}  // namespace stormsim
