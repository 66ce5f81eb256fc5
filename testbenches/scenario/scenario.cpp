#include "testbenches/scenario/scenario.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "models/base/input_error.h"
#include "models/io/regular_file.h"
#include "models/io/text.h"
#include "testbenches/scenario/presets.h"

namespace stormsim {
namespace {

namespace fs = std::filesystem;

/// Two ways to say one thing. That of the later layer applies; in one layer, neither would clearly win.
struct RivalKeys {
    std::string_view first;
    std::string_view second;
    bool first_lapses;  ///< Otherwise it stays, to apply again if `second` is cleared
};

constexpr RivalKeys kRivalKeys[] = {
    {"workload.size", "workload.size_cdf", false},
    {"workload.op", "workload.mix", false},
    {"workload.open_loop.load", "workload.open_loop.data_rate", true},
    {"workload.open_loop.load", "workload.open_loop.message_rate", true},
    {"workload.open_loop.data_rate", "workload.open_loop.message_rate", true}};

bool is_under(std::string_view key, std::string_view name) {
    return key.starts_with(name) && (key.size() == name.size() || key[name.size()] == '.');
}

[[noreturn]] void refuse(const Entry& entry, std::string_view cause) {
    throw InputError(fmt::format("{}: {}: {}", entry.place, entry.key, cause));
}

/// Runs `action`, and adds the entry's place to what it refuses.
template <class Action>
auto at(const Entry& entry, Action action) {
    try {
        return action();
    } catch (const InputError& error) {
        refuse(entry, error.what());
    }
}

std::optional<Entry> take_entry(std::vector<Entry>& entries, std::string_view key) {
    const auto found =
        std::find_if(entries.begin(), entries.end(), [&](const Entry& entry) { return entry.key == key; });
    if (found == entries.end()) {
        return std::nullopt;
    }
    Entry entry = std::move(*found);
    entries.erase(found);
    if (entry.shape != Entry::Shape::Scalar || entry.text.empty()) {
        refuse(entry, "takes one value");
    }
    return entry;
}

/// A key, split from the `nodes.N.` before it.
struct Address {
    std::optional<u32> node;
    std::string key;
};

Address address_of(const Entry& entry) {
    constexpr std::string_view kPrefix = "nodes.";
    if (!entry.key.starts_with(kPrefix)) {
        return {.key = entry.key};
    }
    const std::string rest = entry.key.substr(kPrefix.size());
    const std::string index = rest.substr(0, rest.find('.'));
    u32 node = 0;
    std::from_chars(index.data(), index.data() + index.size(), node);
    if (index != std::to_string(node) || node >= kMostNodes) {
        refuse(entry, fmt::format("there is no such node; they are numbered from 0, and there are at most {}",
                                  kMostNodes));
    }
    return {node, rest.substr(lesser(index.size() + 1, rest.size()))};
}

/// An entry that is no parameter must be a container of some.
void check_group(const Entry& entry, const Address& address) {
    if (entry.key == "nodes") {
        if (entry.shape == Entry::Shape::Scalar) {
            refuse(
                entry,
                R"(takes an object for each node, as in [{}, {"pcie": {"gen": 4}}]; fabric.nodes sets their number)");
        }
        return;
    }
    std::vector<std::string> known = keys_and_groups();
    const auto group = std::find(known.begin(), known.end(), address.key);
    if (group != known.end() || (address.node && address.key.empty())) {
        if (entry.shape != Entry::Shape::Object) {
            refuse(entry, fmt::format("is a group of keys, such as {}, and takes no value of its own",
                                      group != known.end() ? *std::next(group) : "pcie.gen"));
        }
        return;
    }
    const bool is_of_file = address.key == "version" || address.key == "extends" || address.key == "$schema";
    if (is_of_file) {
        refuse(entry, "can only stand at the top of a scenario file");
    }
    if (!address.node) {
        known.insert(known.end(), {"version", "extends", "nodes"});
    }
    throw InputError(fmt::format(
        "{}: unknown key {}; the nearest is \"{}{}\"", entry.place, in_quotes(entry.key),
        address.node ? fmt::format("nodes.{}.", *address.node) : "", nearest_key(address.key, known)));
}

/// These files are read once to run and once to copy, which a pipe does not allow.
std::string existing_file(const fs::path& path) {
    require_regular_file(path);
    return path.string();
}

/// Nothing if the entry names a file. A name with no dot or slash may be either.
std::optional<InputFile> preset_named(const Entry& base, const fs::path& path) {
    std::optional<InputFile> preset = find_preset(base.text);
    std::error_code error;
    const bool is_file = fs::exists(path, error) && !fs::is_directory(path, error);
    if (preset && is_file) {
        refuse(base,
               fmt::format(
                   R"("{0}" is both a preset and the file {1}; write "./{0}" for the file, or rename it)",
                   base.text, path.string()));
    }
    if (!preset && !is_file && base.text.find_first_of("./") == std::string::npos) {
        refuse(base, fmt::format("{} is neither a file nor a preset; the presets are {}",
                                 in_quotes(base.text), fmt::join(kPresetNames, ", ")));
    }
    return preset;
}

}  // namespace

void Scenario::read(const fs::path& file) {
    std::vector<fs::path> chain;
    read(InputFile::read(file, kLargestFile), chain);
}

void Scenario::read(InputFile file, std::vector<fs::path>& chain) {
    std::vector<Entry> entries = json_entries(file);
    const fs::path folder = file.path.parent_path();
    chain.push_back(file.path);
    files_.push_back(std::move(file));

    take_entry(entries, "$schema");
    // First, because another version may have other keys.
    if (const auto version = take_entry(entries, "version")) {
        if (at(*version, [&] { return parse_quantity(version->text, Dimension::Count); }) != kVersion) {
            refuse(*version, fmt::format("{} is not supported; this program reads version {}",
                                         in_quotes(version->text), kVersion));
        }
    }
    if (const auto extends = take_entry(entries, "extends")) {
        extend(*extends, folder, chain);
    }
    apply(entries, folder);
}

void Scenario::extend(const Entry& base, const fs::path& folder) {
    std::vector<fs::path> chain;
    extend(base, folder, chain);
}

void Scenario::extend(const Entry& base, const fs::path& folder, std::vector<fs::path>& chain) {
    const fs::path path = folder / base.text;
    if (const std::optional<InputFile> preset = preset_named(base, path)) {
        std::vector<Entry> entries = json_entries(*preset);
        take_entry(entries, "version");
        apply(entries, {});
        return;
    }
    for (const fs::path& earlier : chain) {
        if (std::error_code error; fs::equivalent(earlier, path, error)) {
            refuse(base, fmt::format("{} extends itself, in a cycle", earlier.string()));
        }
    }
    if (chain.size() == kLongestChain) {
        refuse(base, fmt::format("the chain is longer than {} files", kLongestChain));
    }
    read(at(base, [&] { return InputFile::read(path, kLargestFile); }), chain);
}

void Scenario::set(std::span<const std::string> assignments, const std::string& option) {
    std::vector<Entry> entries;
    for (const std::string_view assignment : assignments) {
        const std::size_t equals = assignment.find('=');
        if (equals == std::string_view::npos) {
            throw InputError(
                fmt::format("{}: {} is not of the form KEY=VALUE", option, in_quotes(assignment)));
        }
        std::string_view text = trimmed(assignment.substr(equals + 1));
        if (text.size() >= 2 && text.starts_with('"') && text.ends_with('"')) {
            text = text.substr(1, text.size() - 2);
        }
        entries.push_back({.key = std::string(trimmed(assignment.substr(0, equals))),
                           .text = std::string(text),
                           .place = option});
        from_command_line_.push_back(entries.back().key);
    }
    apply(entries, {});
}

void Scenario::apply(std::span<const Entry> entries, const fs::path& folder) {
    for (const Entry& entry : entries) {
        apply(entry, folder);
    }
    std::vector<std::string_view> replaced;
    for (const RivalKeys& keys : kRivalKeys) {
        const Entry* const first = giving(entries, keys.first);
        const Entry* const second = giving(entries, keys.second);
        if (first != nullptr && second != nullptr) {
            refuse(*second, fmt::format("stands in place of {}; give only one of the two", first->key));
        }
        if (first != nullptr || (second != nullptr && keys.first_lapses)) {
            replaced.push_back(first != nullptr ? keys.second : keys.first);
        }
    }
    for (const std::string_view name : replaced) {
        const auto matches = [&](const auto& setting) { return is_under(setting.first, name); };
        std::erase_if(common_, matches);
        std::erase_if(places_, matches);
    }
}

/// The entry that gives a value to this key, or a weight to this group.
const Entry* Scenario::giving(std::span<const Entry> entries, std::string_view name) const {
    const auto found = std::ranges::find_if(entries, [&](const Entry& entry) {
        const auto value = common_.find(entry.key);
        return is_under(entry.key, name) && value != common_.end() && value->second != Value() &&
               value->second != Value(0.0);
    });
    return found == entries.end() ? nullptr : &*found;
}

void Scenario::apply(const Entry& entry, const fs::path& folder) {
    const Address address = address_of(entry);
    if (address.node && (nodes_.empty() || *address.node > nodes_.rbegin()->first)) {
        nodes_[*address.node];
        highest_node_ = entry;
    }
    const Parameter* parameter = find_parameter(address.key);
    if (parameter == nullptr) {
        check_group(entry, address);
        return;
    }
    if (entry.shape != Entry::Shape::Scalar) {
        refuse(entry, fmt::format("takes one value ({}), not a list or an object", parameter->range()));
    }
    if (address.node && !parameter->per_node) {
        refuse(entry, fmt::format("holds for the whole system, not for one node; set {}", address.key));
    }
    Value value = at(entry, [&] { return parameter->parse(entry.text); });
    if (auto* path = std::get_if<std::string>(&value)) {
        *path = at(entry, [&] { return existing_file(folder / *path); });
    }
    (address.node ? nodes_[*address.node] : common_)[address.key] = std::move(value);
    places_[entry.key] = entry.place;
}

SystemConfig Scenario::config() const {
    SystemConfig config;
    assign(config, common_);
    for (NodeConfig& node : config.nodes) {
        assign(node, common_);
    }
    config = fitted(std::move(config));
    if (highest_node_ && nodes_.rbegin()->first >= config.nodes.size()) {
        refuse(*highest_node_, fmt::format("there is no such node; they are numbered 0 to {}, unless "
                                           "fabric.topology and fabric.nodes give more",
                                           config.nodes.size() - 1));
    }
    for (const auto& [node, values] : nodes_) {
        assign(config.nodes[node], values);
    }
    return config;
}

WorkloadConfig Scenario::workload() const {
    SystemConfig config;
    assign(config, common_);
    return config.workload;
}

std::vector<std::pair<std::string, std::string>> Scenario::named_files() const {
    std::vector<std::pair<std::string, std::string>> files;
    for (const Parameter& parameter : parameters()) {
        if (const auto set = common_.find(parameter.key);
            set != common_.end() && std::holds_alternative<std::string>(set->second)) {
            files.emplace_back(parameter.key, std::get<std::string>(set->second));
        }
    }
    return files;
}

StormFiles Scenario::storm_files() const {
    StormFiles files;
    assign(files, common_);
    return files;
}

std::vector<std::string> Scenario::places_in(const std::string& message) const {
    std::vector<std::string> places;
    for (const auto& [key, place] : places_) {
        if (message.find(address_of({.key = key}).key) != std::string::npos) {
            places.push_back(fmt::format("{} is set at {}", key, place));
        }
    }
    return places;
}

std::vector<std::string> Scenario::notes() const {
    std::vector<std::string> notes;
    for (const std::string& key : from_command_line_) {
        for (const auto& [node, values] : nodes_) {
            if (const auto own = places_.find(fmt::format("nodes.{}.{}", node, key)); own != places_.end()) {
                notes.push_back(fmt::format("--set {} does not reach node {}, which has its own value at {}",
                                            key, node, own->second));
            }
        }
    }
    return notes;
}

}  // namespace stormsim
