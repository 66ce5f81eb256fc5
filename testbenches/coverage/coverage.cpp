#include "testbenches/coverage/coverage.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

// Packed, a site is a line of fields, each followed by a tab.

namespace stormsim {
namespace {

constexpr std::size_t kLongestSourceText = 240;

std::string packed_site(const CoverageSite& site, const SitePoints& points) {
    return fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t\n", raw(site.kind), site.block, site.file, site.line,
                       site.column, site.name, points.marks, points.text);
}

[[noreturn]] void refuse_packed() { throw std::runtime_error("a record of coverage is damaged"); }

std::string_view next_field(std::string_view& rest, char end = '\t') {
    const std::size_t length = rest.find(end);
    if (length == std::string_view::npos) {
        refuse_packed();
    }
    const std::string_view field = rest.substr(0, length);
    rest.remove_prefix(length + 1);
    return field;
}

u32 next_number(std::string_view& rest, u32 most = ~0U) {
    const std::string_view field = next_field(rest);
    u32 number = 0;
    if (std::from_chars(field.begin(), field.end(), number).ec != std::errc() || number > most) {
        refuse_packed();
    }
    return number;
}

/// True if the mark changed.
bool raise_mark(std::string& marks, std::size_t bit, char mark) {
    marks.resize(std::max(marks.size(), bit + 1), SitePoints::kAbsent);
    const bool rises = mark > marks[bit];
    marks[bit] = std::max(marks[bit], mark);
    return rises;
}

}  // namespace

std::string single_spaced(std::string_view text) {
    std::string spaced;
    bool in_gap = false;
    for (const char letter : text) {
        const bool is_space = static_cast<u8>(letter) <= ' ';
        if (!is_space && in_gap && !spaced.empty()) {
            spaced += ' ';
        }
        if (!is_space) {
            spaced += letter;
        }
        in_gap = is_space;
    }
    return spaced;
}

void Coverage::note(CoverageSite site, std::string_view text, bool hit, std::size_t bit) {
    for (std::string* field : {&site.block, &site.file, &site.name}) {
        std::ranges::replace_if(
            *field, [](u8 letter) { return letter < ' '; }, ' ');
    }
    SitePoints& points = sites_[std::move(site)];
    if (points.marks.empty()) {
        points.text = single_spaced(text).substr(0, kLongestSourceText);
    }
    raise_mark(points.marks, bit, hit ? SitePoints::kHit : SitePoints::kMissed);
}

std::string Coverage::merge(std::string_view packed, bool hits_count) {
    std::string news;
    while (!packed.empty()) {
        std::string_view rest = next_field(packed, '\n');
        const CoverageSite site{static_cast<CoverageKind>(next_number(rest, raw(CoverageKind::RtlToggles))),
                                std::string(next_field(rest)),
                                std::string(next_field(rest)),
                                next_number(rest),
                                next_number(rest),
                                std::string(next_field(rest))};
        const std::string_view marks = next_field(rest);
        SitePoints& points = sites_[site];
        if (points.marks.empty()) {
            points.text = next_field(rest);
        }
        bool is_new = false;
        for (std::size_t bit = 0; bit < marks.size(); ++bit) {
            const char mark = hits_count ? marks[bit] : std::min(marks[bit], SitePoints::kMissed);
            is_new = raise_mark(points.marks, bit, mark) || is_new;
        }
        news += is_new ? packed_site(site, points) : "";
    }
    return news;
}

std::string Coverage::packed() const {
    std::string text;
    for (const auto& [site, points] : sites_) {
        text += packed_site(site, points);
    }
    return text;
}

}  // namespace stormsim
