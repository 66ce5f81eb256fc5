// Reads Verilator's coverage.dat. A point is a line `C 'KEYS' COUNT`, where each key is \1 NAME \2 VALUE.

#include <charconv>
#include <unordered_map>

#include "rtl_bridge/bridge.h"
#include "testbenches/coverage/collectors.h"

namespace stormsim {
namespace {

constexpr u64 kWidestSignal = 4096;

u64 leading_number(std::string_view text) {
    u64 number = 0;
    std::from_chars(text.begin(), text.end(), number);
    return number;
}

std::vector<std::string_view> split_lines(std::string_view text) {
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        lines.push_back(text.substr(0, text.find('\n')));
        text.remove_prefix(lesser(lines.back().size() + 1, text.size()));
    }
    return lines;
}

/// By their keys.
std::unordered_map<std::string_view, u64> point_counts(std::string_view data) {
    constexpr std::string_view kStart = "C '";
    std::unordered_map<std::string_view, u64> counts;
    for (const std::string_view line : split_lines(data)) {
        if (const std::size_t end = line.rfind("' ");
            line.starts_with(kStart) && end != std::string_view::npos) {
            counts[line.substr(kStart.size(), end - kStart.size())] += leading_number(line.substr(end + 2));
        }
    }
    return counts;
}

std::string_view point_value(std::string_view keys, std::string_view name) {
    const std::size_t at = keys.find('\1' + std::string(name) + '\2');
    keys.remove_prefix(at == std::string_view::npos ? keys.size() : at + name.size() + 2);
    return keys.substr(0, keys.find('\1'));
}

/// Takes the last index off a name such as `table[2][7]`.
std::size_t split_off_bit(std::string& name) {
    const std::size_t open = name.rfind('[');
    if (!name.ends_with(']') || open == std::string::npos ||
        name.find_first_not_of("0123456789", open + 1) != name.size() - 1) {
        return 0;
    }
    const u64 bit = leading_number(std::string_view(name).substr(open + 1));
    if (bit >= kWidestSignal) {
        return 0;
    }
    name.resize(open);
    return bit;
}

/// The lines of a design's sources, and of the files that they include.
class DesignText {
  public:
    explicit DesignText(const Manifest& manifest) : manifest_(manifest) {}

    std::string_view line(const std::string& name, u32 number) {
        const auto [place, is_new] = files_.try_emplace(name);
        auto& [text, lines] = place->second;
        if (is_new) {
            text = read(name);
            lines = split_lines(text);
        }
        return number - 1 < lines.size() ? lines[number - 1] : "";
    }

  private:
    [[nodiscard]] std::string read(const std::string& name) const {
        for (const RtlSource& source : manifest_.sources) {
            if (source.name == name) {
                return source.text;
            }
        }
        const std::filesystem::path path = manifest_.directory / name;
        std::error_code absent;
        return is_regular_file(path, absent) ? InputFile::read(path, Manifest::kLargestSource).contents : "";
    }

    const Manifest& manifest_;
    std::map<std::string, std::pair<std::string, std::vector<std::string_view>>> files_;
};

}  // namespace

void add_rtl_points(Coverage& coverage, const InstanceCoverage& instance) {
    constexpr std::string_view kRise = ":0->1";
    constexpr std::string_view kFall = ":1->0";
    auto counts = point_counts(instance.text);
    for (const auto& [keys, count] : point_counts(instance.before_reset)) {
        // No state decides whether a process starts, and Verilator may count an always_comb only once.
        if (point_value(keys, "o") != "block" || !point_value(keys, "page").starts_with("v_line")) {
            counts.at(keys) -= lesser(count, counts.at(keys));
        }
    }
    DesignText design(*instance.manifest);
    for (const auto& [keys, count] : counts) {
        const std::string_view page = point_value(keys, "page");
        CoverageSite site{page.starts_with("v_toggle") ? CoverageKind::RtlToggles : CoverageKind::RtlLines,
                          instance.manifest->name,
                          std::string(point_value(keys, "f")),
                          static_cast<u32>(leading_number(point_value(keys, "l"))),
                          static_cast<u32>(leading_number(point_value(keys, "n"))),
                          std::string(point_value(keys, "o"))};
        const std::string_view text = design.line(site.file, site.line);
        if (page.starts_with("v_line") || page.starts_with("v_branch")) {
            coverage.note(std::move(site), text, count > 0);
        } else if (site.kind == CoverageKind::RtlToggles && !site.name.ends_with(kFall)) {
            // Older Verilators count a bit's changes in one point, and newer ones have a point for each way.
            bool went_both_ways = count >= 2;
            if (site.name.ends_with(kRise)) {
                site.name.resize(site.name.size() - kRise.size());
                std::string other(keys);
                const auto fall = counts.find(other.replace(other.find(kRise), kRise.size(), kFall));
                went_both_ways = count > 0 && fall != counts.end() && fall->second > 0;
            }
            const std::size_t bit = split_off_bit(site.name);
            coverage.note(std::move(site), text, went_both_ways, bit);
        }
    }
}

}  // namespace stormsim
