#include "testbenches/mutate/verilog_text.h"

#include <algorithm>

namespace stormsim {
namespace {

/// Bounds a mutant's name, however long the lines of generated code are.
constexpr std::size_t kMostTokensShown = 60;

}  // namespace

VerilogText::VerilogText(std::string_view source, std::set<std::string>& defines)
    : source_(source), tokens_(design_tokens(source, defines)) {
    std::vector<std::size_t> open;
    for (std::size_t at = 0; at < size(); ++at) {
        partners_.push_back(at);
        if (is(at, "( [ {")) {
            open.push_back(at);
        } else if (is(at, ") ] }") && !open.empty()) {
            std::swap(partners_[at], partners_[open.back()]);
            open.pop_back();
        }
    }
}

bool VerilogText::is(std::size_t at, std::string_view words) const {
    for (std::size_t start = 0; start < words.size();) {
        const std::size_t end = std::min(words.find(' ', start), words.size());
        if (words.substr(start, end - start) == (*this)[at]) {
            return true;
        }
        start = end + 1;
    }
    return false;
}

std::size_t VerilogText::find(std::size_t at, std::string_view words) const {
    while (at < size() && partner(at) >= at && !is(at, words)) {
        at = after(at);
    }
    return std::min(at, size());
}

const char* VerilogText::gap_before(std::size_t at) const {
    return tokens_[at - 1].text.end() != tokens_[at].text.begin() ? " " : "";
}

std::string VerilogText::spelling(std::size_t first, std::size_t end) const {
    std::string text;
    for (std::size_t at = first; at < std::min(end, first + kMostTokensShown); ++at) {
        text.append(at > first ? gap_before(at) : "").append(tokens_[at].text);
    }
    return end > first + kMostTokensShown ? text + " ..." : text;
}

Mutant VerilogText::replaced(MutationKind kind, std::size_t first, std::size_t end,
                             const std::string& replacement) const {
    std::size_t line_start = first;
    while (line_start > 0 && first - line_start < kMostTokensShown &&
           tokens_[line_start - 1].line == tokens_[first].line) {
        --line_start;
    }
    std::size_t line_end = end;
    while (line_end < size() && line_end - end < kMostTokensShown &&
           tokens_[line_end].line == tokens_[end - 1].line) {
        ++line_end;
    }
    const std::string before = line_start < first ? spelling(line_start, first) + gap_before(first) : "";
    const std::string behind = end < line_end ? gap_before(end) + spelling(end, line_end) : "";
    return {.name = {.from = before + spelling(first, end) + behind, .to = before + replacement + behind},
            .kind = kind,
            .line = tokens_[first].line,
            .offset = static_cast<std::size_t>(tokens_[first].text.begin() - source_.begin()),
            .length = static_cast<std::size_t>(tokens_[end - 1].text.end() - tokens_[first].text.begin()),
            // The spaces keep it from joining its neighbours into another token.
            .replacement = ' ' + replacement + ' '};
}

}  // namespace stormsim
