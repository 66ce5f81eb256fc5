// The cost table as JSON.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>
#include <optional>

#include "models/base/input_error.h"
#include "models/base/whole_file.h"
#include "models/context/catalogue.h"
#include "models/io/json_document.h"
#include "tlm/storm/cost_table.h"

namespace stormsim {

/// Defined by the build.
std::span<const u8> built_in_cost_file();

namespace {

using nlohmann::json;

constexpr u32 kVersion = 1;
constexpr u64 kMostMeanCycles = 1'000'000;

enum Column : u8 { Storm, Object, Kind, Branches, Loops, Words, Messages, Beats, Samples, TotalCycles };
constexpr std::array<std::string_view, TotalCycles + 1> kColumns = {
    "storm", "object",   "message", "branches", "loops",
    "words", "messages", "beats",   "samples",  "total_cycles"};

/// The built-in table may be older than the microcode, and must not keep `calibrate` from replacing it.
enum class UnknownNames : u8 { Refuse, Skip };

template <class Enum, class Range, class NameOf = std::identity>
std::optional<Enum> find_name(const json& cell, const Range& range, NameOf name = {}) {
    if (!cell.is_string()) {
        return std::nullopt;
    }
    const auto found = std::ranges::find(range, cell.get_ref<const std::string&>(), name);
    if (found == std::end(range)) {
        return std::nullopt;
    }
    return static_cast<Enum>(found - std::begin(range));
}

/// Short whatever the value is. Dumping a nested one would recurse without limit.
std::string shown(const json& value) {
    return value.is_primitive() ? fmt::format("{:.60}", value.dump()) : value.type_name();
}

u64 number(const json& row, Column column, u64 least = 0, u64 most = ~u32{0}) {
    const json& cell = row[column];
    if (!cell.is_number_unsigned() || cell.get<u64>() < least || cell.get<u64>() > most) {
        throw InputError(
            fmt::format("{} must be a whole number from {} to {}", kColumns[column], least, most));
    }
    return cell.get<u64>();
}

void add_row(CostTable& table, const json& row, UnknownNames unknown) {
    if (!row.is_array() || row.size() != kColumns.size()) {
        throw InputError(fmt::format("expected a list of {} values", kColumns.size()));
    }
    const auto storm = find_name<StormId>(row[Storm], kStorms, [](StormId id) { return name_of(id); });
    const auto object = find_name<ObjectType>(row[Object], kObjectNames);
    const auto kind = find_name<MessageKind>(row[Kind], message_layouts(), &LayoutInfo::name);
    if (!storm || !object || !kind) {
        if (unknown == UnknownNames::Skip) {
            return;
        }
        const Column column = !storm ? Storm : (!object ? Object : Kind);
        throw InputError(fmt::format("unknown {} {}", kColumns[column], shown(row[column])));
    }
    const auto count = [&](Column column) { return static_cast<u32>(number(row, column)); };
    const u64 samples = number(row, Samples, 1, u64{1} << 40U);
    table.add(
        {*storm, *object, *kind, count(Branches), count(Loops), count(Words), count(Messages), count(Beats)},
        {samples, number(row, TotalCycles, samples, samples * kMostMeanCycles)});
}

ImageHash parse_hash(const json& value) {
    const std::string text = value.is_string() ? value.get<std::string>() : "";
    const char* const end = text.data() + text.size();
    u64 hash = 0;
    if (text.size() != 16 || std::from_chars(text.data(), end, hash, 16).ptr != end) {
        throw InputError("\"image\" must be sixteen hexadecimal digits");
    }
    return ImageHash{hash};
}

CostTable parse_table(std::string_view text, UnknownNames unknown) {
    json file = json::parse(text, nullptr, true, true);
    if (!file.is_object() || !file["rows"].is_array()) {
        throw InputError("not a cost table: it has no list of \"rows\"");
    }
    if (file["version"] != kVersion) {
        throw InputError(fmt::format("\"version\" is {}, and this program reads version {}",
                                     shown(file["version"]), kVersion));
    }
    if (file["columns"] != json(kColumns)) {
        throw InputError(fmt::format("\"columns\" must be {}", json(kColumns).dump()));
    }
    CostTable table(parse_hash(file["image"]));
    size_t row_number = 0;
    for (const json& row : file["rows"]) {
        ++row_number;
        try {
            add_row(table, row, unknown);
        } catch (const InputError& error) {
            throw InputError(fmt::format("row {}: {}", row_number, error.what()));
        }
    }
    return table;
}

}  // namespace

CostTable CostTable::from_json(std::string_view text, const std::string& source) {
    check_json_text(text, source);
    try {
        return parse_table(text, UnknownNames::Refuse);
    } catch (const json::exception& error) {
        const std::string_view what = error.what();
        throw InputError(fmt::format("{}: {:.300}", source, what.substr(what.find("] ") + 2)));
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", source, error.what()));
    }
}

std::shared_ptr<const CostTable> CostTable::built_in() {
    static const auto table = [] {
        const std::span<const u8> file = built_in_cost_file();
        const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
        return std::make_shared<const CostTable>(parse_table(text, UnknownNames::Skip));
    }();
    return table;
}

std::shared_ptr<const CostTable> CostTable::load(const std::filesystem::path& path) {
    return std::make_shared<const CostTable>(from_json(read_whole_file(path, kMostFileSize), path.string()));
}

std::string CostTable::to_json() const {
    std::string text = fmt::format("{{\n\"version\": {},\n\"image\": \"{}\",\n\"columns\": {},\n\"rows\": [",
                                   kVersion, to_string(image_), json(kColumns).dump());
    const char* separator = "";
    for (const auto& [key, samples] : rows_) {
        text +=
            fmt::format("{}\n[\"{}\",\"{}\",\"{}\",{},{},{},{},{},{},{}]", separator, name_of(key.storm),
                        kObjectNames[raw(key.object)], message_layouts()[raw(key.kind)].name, key.branches,
                        key.loops, key.words, key.messages, key.beats, samples.count, samples.total_cycles);
        separator = ",";
    }
    return text + "\n]\n}\n";
}

}  // namespace stormsim
