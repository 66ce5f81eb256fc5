#include "testbenches/capture/findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/input_error.h"
#include "testbenches/report/format.h"

namespace stormsim::capture {
namespace {

std::vector<std::string> first_few(std::vector<std::string> lines) {
    constexpr std::size_t kMostLines = 20;
    if (const std::size_t all = lines.size(); all > kMostLines) {
        lines.resize(kMostLines);
        lines.push_back(fmt::format("and {} more", with_commas(all - kMostLines)));
    }
    return lines;
}

}  // namespace

void Findings::fail(Kind kind, u64 frame, std::string text) {
    faults_.push_back({kind, frame, std::move(text)});
}

void Findings::warn(u64 frame, const std::string& text) {
    ++warnings_.try_emplace(text, Repeats{frame}).first->second.count;
}

void Findings::lack(const std::string& text) {
    if (!allow_truncated_) {
        refuse(text + "; --allow-truncated replays what comes before");
    }
    warn(0, text + "; only what comes before was replayed");
}

void Findings::refuse(const std::string& text) const { throw InputError(file_ + ": " + text); }

u64 Findings::count(Kind kind) const { return std::ranges::count(faults_, kind, &Fault::kind); }

std::vector<Findings::Fault> Findings::faults() const {
    std::multimap<u64, const Fault*> by_frame;
    for (const Fault& fault : faults_) {
        by_frame.emplace(fault.frame, &fault);
    }
    std::vector<Fault> sorted;
    for (const auto& [frame, fault] : by_frame) {
        sorted.push_back(*fault);
    }
    return sorted;
}

std::vector<std::string> Findings::failures() const {
    std::vector<std::string> lines;
    for (const Fault& fault : faults()) {
        lines.push_back(fmt::format("frame {}: {}", fault.frame, fault.text));
    }
    return first_few(std::move(lines));
}

std::vector<std::string> Findings::warnings() const {
    std::multimap<u64, std::string> by_frame;
    for (const auto& [text, repeats] : warnings_) {
        const std::string others =
            repeats.count > 1 ? fmt::format(" and {} more", with_commas(repeats.count - 1)) : "";
        by_frame.emplace(repeats.first_frame,
                         repeats.first_frame == 0
                             ? text
                             : fmt::format("frame {}{}: {}", repeats.first_frame, others, text));
    }
    std::vector<std::string> lines;
    for (const auto& [frame, line] : by_frame) {
        lines.push_back(line);
    }
    return first_few(std::move(lines));
}

}  // namespace stormsim::capture
