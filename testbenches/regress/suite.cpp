#include "testbenches/regress/suite.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "models/base/input_error.h"
#include "models/io/text.h"
#include "rtl_bridge/choice.h"
#include "testbenches/report/format.h"
#include "testbenches/scenario/scenario.h"

namespace stormsim {
namespace {

constexpr CaseKind kCaseKinds[] = {CaseKind::Scenario, CaseKind::Script, CaseKind::Trace, CaseKind::Random};

[[noreturn]] void refuse_entry(const Entry& entry, std::string_view cause) {
    throw InputError(fmt::format("{}: {}: {}", entry.place, entry.key, cause));
}

/// The members of one object of the file: the suite itself, or a case.
class Members {
  public:
    /// `entries` are all that the object holds, at any depth.
    Members(std::span<const Entry> entries, std::string prefix)
        : entries_(entries), prefix_(std::move(prefix)) {}

    void allow_only(const std::vector<std::string>& known) const {
        for (const Entry& entry : entries_) {
            const std::string key = entry.key.substr(prefix_.size());
            const std::string name = key.substr(0, key.find('.'));
            const bool is_known = std::find(known.begin(), known.end(), name) != known.end();
            if (!is_known || find(name) == nullptr) {
                throw InputError(fmt::format("{}: unknown key {}; the nearest is \"{}\"", entry.place,
                                             in_quotes(key), is_known ? name : nearest_key(name, known)));
            }
        }
    }

    [[nodiscard]] const Entry* find(const std::string& name) const {
        const auto found = std::ranges::find(entries_, prefix_ + name, &Entry::key);
        return found == entries_.end() ? nullptr : &*found;
    }

    /// What `parse` makes of a member's text, if the member is there.
    template <class Parse>
    auto value(const std::string& name, Parse parse) const -> std::optional<decltype(parse(name))> {
        const Entry* entry = find(name);
        if (entry == nullptr) {
            return std::nullopt;
        }
        if (entry->shape != Entry::Shape::Scalar || trimmed(entry->text).empty()) {
            refuse_entry(*entry, "takes one value, which is not empty");
        }
        try {
            return parse(entry->text);
        } catch (const InputError& error) {
            refuse_entry(*entry, error.what());
        }
    }

    /// What the object `name` holds, with keys that start below it.
    [[nodiscard]] std::vector<Entry> within(const std::string& name) const {
        if (const Entry* entry = find(name); entry != nullptr && entry->shape != Entry::Shape::Object) {
            refuse_entry(*entry, "takes an object");
        }
        std::vector<Entry> inner;
        const std::string start = prefix_ + name + '.';
        for (const Entry& entry : entries_) {
            if (entry.key.starts_with(start)) {
                inner.push_back({entry.key.substr(start.size()), entry.shape, entry.text, entry.place});
            }
        }
        return inner;
    }

  private:
    std::span<const Entry> entries_;
    std::string prefix_;
};

u64 whole_number(const std::string& text) { return parse_quantity(text, Dimension::Count); }

u64 number_of_seeds(const std::string& text) {
    const u64 seeds = whole_number(text);
    if (seeds == 0 || seeds > Suite::kMostRuns) {
        throw InputError(
            fmt::format("{} is out of range (1 to {})", in_quotes(text), with_commas(Suite::kMostRuns)));
    }
    return seeds;
}

std::string rtl_of_file(const std::string& text) {
    try {
        return checked_rtl(text);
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
void read_common(SuiteCase& into, const Members& members, const std::filesystem::path& folder) {
    if (const auto seed = members.value("seed", whole_number)) {
        into.seed = seed;
    }
    into.seeds = members.value("seeds", number_of_seeds).value_or(into.seeds);
    into.rtl = members.value("rtl", rtl_of_file).value_or(into.rtl);
    add_settings(into.settings, members.within("set"), folder);
}

SuiteCase read_case(SuiteCase next, const Entry& head, std::span<const Entry> entries,
                    const std::filesystem::path& folder) {
    const Members members(entries, head.key + '.');
    members.allow_only({"name", "scenario", "script", "trace", "random", "seed", "seeds", "set", "rtl"});
    const auto is_given = [&](CaseKind kind) { return members.find(name_of(kind)) != nullptr; };
    if (members.find("name") == nullptr || std::ranges::count_if(kCaseKinds, is_given) != 1) {
        refuse_entry(head, R"(a case takes a "name" and one of "scenario", "script", "trace" and "random")");
    }
    next.name = *members.value("name", checked_name);
    next.place = head.place;
    next.kind = *std::ranges::find_if(kCaseKinds, is_given);
    read_common(next, members, folder);
    if (next.kind == CaseKind::Random) {
        for (const Entry& entry : members.within("random")) {
            next.constraints_text += entry.key + '=' + entry.text + '\n';
        }
        next.constraints = read_constraints(entries, head.key + ".random");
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
    constexpr const char* kNames[] = {"scenario", "script", "trace", "random"};
    return kNames[raw(kind)];
}

std::string checked_rtl(std::string_view text) {
    std::string list = lower_case(trimmed(text));
    if (list != kNoRtl) {
        choose_rtl(list);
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

Suite Suite::read(const std::filesystem::path& path) {
    Suite suite{.file = InputFile::read(path, Scenario::kLargestFile)};
    const std::vector<Entry> entries = json_entries(suite.file);
    const Members top(entries, "");
    // First, because another version may have other keys.
    if (top.value("version", whole_number).value_or(kVersion) != kVersion) {
        refuse_entry(*top.find("version"), fmt::format("{} is not supported; this program reads version {}",
                                                       in_quotes(top.find("version")->text), kVersion));
    }
    top.allow_only({"version", "name", "seed", "seeds", "set", "rtl", "cases"});
    suite.name = top.value("name", checked_name).value_or(path.stem());
    SuiteCase defaults;
    read_common(defaults, top, path.parent_path());

    if (const Entry* list = top.find("cases"); list != nullptr && list->shape != Entry::Shape::Array) {
        refuse_entry(*list, "takes a list of cases");
    }
    std::map<std::string, std::string> places;
    for (auto at = entries.begin(); at != entries.end();) {
        const Entry& head = *at++;
        if (!head.key.starts_with("cases.")) {
            continue;
        }
        if (head.shape != Entry::Shape::Object || head.key != fmt::format("cases.{}", suite.cases.size())) {
            refuse_entry(head, R"(a case is an object, as in {"name": "demo", "scenario": "demo.json"})");
        }
        const auto end = std::find_if(
            at, entries.end(), [&](const Entry& entry) { return !entry.key.starts_with(head.key + '.'); });
        const SuiteCase& next =
            suite.cases.emplace_back(read_case(defaults, head, {at, end}, path.parent_path()));
        if (const auto [first, is_new] = places.emplace(next.name, next.place); !is_new) {
            refuse_entry(head, fmt::format("the name {} is taken by the case at {}", in_quotes(next.name),
                                           first->second));
        }
        at = end;
    }
    return suite;
}

}  // namespace stormsim
