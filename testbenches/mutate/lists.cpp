#include "testbenches/mutate/lists.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <sstream>

#include "models/base/input_error.h"
#include "models/io/json_entries.h"
#include "models/io/text.h"
#include "testbenches/jobs/executor.h"
#include "testbenches/jobs/shell_words.h"

namespace stormsim {
namespace {

constexpr const char* kListVersion = "1";

[[noreturn]] void refuse_member(const Entry& entry, std::string_view cause) {
    throw InputError(fmt::format("{}: {}: {}", entry.place, entry.key, cause));
}

/// An object in the file's list. A member is a list of texts, or one text.
struct ListItem {
    Entry head;
    std::map<std::string, Entry> members;
    std::map<std::string, std::vector<std::string>> elements;

    [[nodiscard]] const std::string& text(const std::string& key) const {
        const auto found = members.find(key);
        if (found == members.end() || found->second.shape != Entry::Shape::Scalar ||
            trimmed(found->second.text).empty()) {
            refuse_member(head, fmt::format("needs a text for \"{}\"", key));
        }
        return found->second.text;
    }
};

/// Of a file such as {"version": 1, LIST: [{...}, {...}]}.
std::vector<ListItem> read_list(const InputFile& file, const std::string& list,
                                const std::vector<std::string>& keys) {
    const std::vector<Entry> entries = json_entries(file);
    if (const auto version = std::ranges::find(entries, "version", &Entry::key);
        version != entries.end() && version->text != kListVersion) {
        refuse_member(*version, fmt::format("this stormsim reads version {}, not {}", kListVersion,
                                            in_quotes(version->text)));
    }
    std::vector<ListItem> items;
    std::string member;
    for (const Entry& entry : entries) {
        const auto depth = std::ranges::count(entry.key, '.');
        const std::string name = entry.key.substr(entry.key.rfind('.') + 1);
        if (depth == 0 && name != "version" && (name != list || entry.shape != Entry::Shape::Array)) {
            refuse_member(entry, fmt::format(R"(the file holds "version", and a list named "{}")", list));
        } else if (depth == 1 && entry.key.starts_with(list + '.') && entry.shape == Entry::Shape::Object) {
            items.push_back({entry});
        } else if (depth == 2 && !items.empty() && std::ranges::count(keys, name) != 0) {
            items.back().members[member = name] = entry;
        } else if (depth == 2) {
            refuse_member(entry, fmt::format("unknown key; the nearest is \"{}\"", nearest_key(name, keys)));
        } else if (depth == 3 && !items.empty() && entry.shape == Entry::Shape::Scalar &&
                   items.back().members[member].shape == Entry::Shape::Array) {
            items.back().elements[member].push_back(entry.text);
        } else if (depth != 0) {
            refuse_member(entry, fmt::format("\"{}\" is a list of objects, whose members are texts", list));
        }
    }
    return items;
}

std::vector<std::string> words_of(const ListItem& item, const std::string& key, char separator) {
    if (item.elements.contains(key)) {
        return item.elements.at(key);
    }
    std::string text = item.text(key);
    std::ranges::replace(text, separator, ' ');
    std::istringstream stream(text);
    return {std::istream_iterator<std::string>(stream), {}};
}

}  // namespace

std::string MutationStimulus::text() const { return shell_words(words); }

std::vector<MutationStimulus> read_mutation_stimulus(const InputFile& file) {
    const std::vector<std::string> commands = {"exercise", "cosim", "run", "replay", "regress", "correlate"};
    std::vector<MutationStimulus> stimulus;
    for (const ListItem& item : read_list(file, "stimulus", {"blocks", "run", "bundled_only"})) {
        const std::string flag = item.members.contains("bundled_only") ? item.text("bundled_only") : "false";
        if (flag != "true" && flag != "false") {
            refuse_member(item.members.at("bundled_only"), "is true or false");
        }
        stimulus.push_back(
            {item.head.place, words_of(item, "blocks", ','), words_of(item, "run", ' '), flag == "true"});
        if (std::ranges::count(commands, stimulus.back().words.at(0)) == 0) {
            refuse_member(item.members.at("run"),
                          fmt::format("starts with none of {}", fmt::join(commands, ", ")));
        }
    }
    return stimulus;
}

std::vector<EquivalentMutant> read_equivalent_mutants(const InputFile& file) {
    std::vector<EquivalentMutant> equivalents;
    for (const ListItem& item :
         read_list(file, "equivalents", {"block", "file", "from", "to", "occurrence", "reason"})) {
        MutantName name{item.text("block"), item.text("file"), item.text("from"), item.text("to")};
        if (item.members.contains("occurrence")) {
            const std::string place = item.members.at("occurrence").place + ": occurrence";
            name.occurrence =
                static_cast<u32>(parse_count(place.c_str(), item.text("occurrence"), UINT32_MAX));
        }
        equivalents.push_back({item.head.place, std::move(name), item.text("reason")});
    }
    return equivalents;
}

}  // namespace stormsim
