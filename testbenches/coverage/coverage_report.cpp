#include "testbenches/coverage/coverage_report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "testbenches/report/format.h"

namespace stormsim {
namespace {

constexpr u64 kHolesShown = 5;

Json coverage_counts_json(const CoverageCounts& counts) {
    return {{"points", counts.hit + counts.holes + counts.excluded},
            {"hit", counts.hit},
            {"holes", counts.holes},
            {"excluded", counts.excluded},
            {"share", counts.share()}};
}

/// As in `0..3, 7`.
std::string missed_bits(const std::string& marks) {
    std::string text;
    for (std::size_t first = 0; (first = marks.find(SitePoints::kMissed, first)) != std::string::npos;) {
        const std::size_t end = lesser(marks.find_first_not_of(SitePoints::kMissed, first), marks.size());
        text += fmt::format("{}{}{}", text.empty() ? "" : ", ", first,
                            end == first + 1 ? "" : fmt::format("..{}", end - 1));
        first = end;
    }
    return text;
}

Json site_json(const Assessment::Entry& entry) {
    const CoverageSite& site = *entry.site;
    Json json = {{"kind", name_of(site.kind)}, {"block", site.block}, {"name", site.name}};
    if (!site.file.empty()) {
        json["file"] = site.file;
        json["line"] = site.line;
    }
    json["text"] = entry.points->text;
    if (entry.points->marks.size() > 1 && !entry.is_covered()) {
        json["bits"] = missed_bits(entry.points->marks);
    }
    if (entry.exclusion != nullptr) {
        json["reason"] = entry.exclusion->reason;
    }
    return json;
}

std::string first_holes(const Assessment& assessment, CoverageKind kind) {
    std::string text;
    u64 sites = 0;
    for (const Assessment::Entry& entry : assessment.entries) {
        const CoverageSite& site = *entry.site;
        if (site.kind == kind && !entry.is_covered() && entry.exclusion == nullptr &&
            ++sites <= kHolesShown) {
            const std::string& marks = entry.points->marks;
            text += fmt::format("    {}  {}{}{}{}\n",
                                site.file.empty() ? site.block : fmt::format("{}:{}", site.file, site.line),
                                site.name, marks.size() > 1 ? '[' + missed_bits(marks) + ']' : "",
                                entry.points->text.empty() ? "" : "  ", entry.points->text);
        }
    }
    if (sites > kHolesShown) {
        text += fmt::format("    and {} more, which -o keeps in {}\n", with_commas(sites - kHolesShown),
                            kCoverageFile);
    }
    return sites == 0 ? "" : fmt::format("\n  Holes in {}\n{}", name_of(kind), text);
}

}  // namespace

Json coverage_totals(const Assessment& assessment) {
    Json json = Json::object();
    for (const auto& [kind, counts] : assessment.totals) {
        Json& total = json[name_of(kind)] = coverage_counts_json(counts);
        if (assessment.goals.contains(kind)) {
            total["goal"] = assessment.goals.at(kind);
        }
    }
    return json;
}

std::string coverage_json(const Assessment& assessment) {
    Json json = {{"version", kResultVersion},
                 {"stormsim_version", program_version()},
                 {"missed_goals", assessment.missed_goals},
                 {"warnings", assessment.warnings},
                 {"totals", coverage_totals(assessment)},
                 {"blocks", Json::object()},
                 {"holes", Json::array()},
                 {"excluded", Json::array()},
                 {"covered", Json::array()}};
    for (const auto& [kind, blocks] : assessment.blocks) {
        for (const auto& [block, counts] : blocks) {
            json["blocks"][name_of(kind)][block] = coverage_counts_json(counts);
        }
    }
    for (const Assessment::Entry& entry : assessment.entries) {
        const char* list = entry.is_covered() ? "covered" : entry.exclusion != nullptr ? "excluded" : "holes";
        json[list].push_back(site_json(entry));
    }
    return json_text(json);
}

std::string coverage_summary(const Assessment& assessment) {
    std::vector<Row> rows = {
        {"Coverage", "hit", "holes", "excluded", "share", assessment.goals.empty() ? "" : "goal"}};
    const auto add_row = [&](const std::string& name, const CoverageCounts& counts) {
        rows.push_back({name, with_commas(counts.hit), with_commas(counts.holes),
                        with_commas(counts.excluded), counts.percentage()});
    };
    std::string holes;
    for (const auto& [kind, counts] : assessment.totals) {
        add_row(name_of(kind), counts);
        if (assessment.goals.contains(kind)) {
            rows.back().push_back(fmt::format("{:g}%", 100 * assessment.goals.at(kind)));
        }
        if (kind == CoverageKind::RtlLines) {
            for (const auto& [block, part] : assessment.blocks.at(kind)) {
                add_row("  " + block, part);
            }
        }
        holes += first_holes(assessment, kind);
    }
    std::string text = columns(rows, "<>>>>>") + holes + '\n';
    for (const std::string& warning : assessment.warnings) {
        text += fmt::format("warning: {}\n", warning);
    }
    return text;
}

}  // namespace stormsim
