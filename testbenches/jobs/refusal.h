#pragma once

#include "models/io/process.h"
#include "models/io/text.h"
#include "testbenches/report/outcome.h"

namespace stormsim {

/// The whole message with which a job of this program refused its input, if it did.
inline std::optional<std::string> refusal_in(const JobResult& result) {
    if (result.end != JobResult::End::Exited || result.code != kBadInput) {
        return std::nullopt;
    }
    constexpr std::string_view kStart = "\nstormsim: ";
    const std::string lines = '\n' + result.err;
    const std::size_t start = lines.rfind(kStart);
    return std::string(trimmed(lines.substr(start == std::string::npos ? 0 : start + kStart.size())));
}

}  // namespace stormsim
