#pragma once

// Records traces and edits them, for tests.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "testbenches/cli/program.h"

namespace stormsim {

using Line = nlohmann::json;
using Lines = std::vector<Line>;

inline constexpr const char* kSlowerChip =
    " --channels edge --set pcie.read_latency=2us --set storm.clock=500MHz";
inline constexpr const char* kFasterChip =
    " --channels edge --set pcie.read_latency=200ns --set storm.clock=3GHz";
inline constexpr const char* kMix =
    "workload.mix.write=1 workload.mix.read=1 workload.mix.send=1 workload.size=1500 workload.qps=3 "
    "workload.messages=18";

class TraceWorkspace : public ::testing::Test, public Workspace {
  public:
    /// Returns the path of the trace. `settings` are separated by spaces.
    std::string record(const std::string& settings, const std::string& folder = "run", int code = 0) const {
        std::string command = "run empty.json --trace -o " + folder;
        std::istringstream words(settings);
        for (std::string word; words >> word;) {
            command += " --set " + word;
        }
        result(command, code);
        return folder + "/trace.jsonl.zst";
    }

    std::string record_script(const std::string& text) const {
        write("test.verbs", text);
        result("run test.verbs --trace -o run --force");
        return "run/trace.jsonl.zst";
    }

    /// Decompressed by zstd's own program. Line n of the file is element n - 1.
    Lines lines_of(const std::string& trace) const {
        std::istringstream text(shell("zstdcat -f " + trace).out);
        Lines lines;
        for (std::string line; std::getline(text, line);) {
            lines.push_back(Line::parse(line));
        }
        return lines;
    }

    std::string save(const Lines& lines, const std::string& name = "edited.jsonl") const {
        std::string text;
        for (const Line& line : lines) {
            text += line.dump() + '\n';
        }
        write(name, text);
        return name;
    }

    Line divergence(const std::string& arguments) const {
        return result("replay " + arguments, 1)["replay"]["first_divergence"];
    }
};

/// The index of the last line, or of the one `before` others, that holds all that `pattern` does.
inline std::size_t find_last(const Lines& lines, const char* pattern, int before = 0) {
    const Line wanted = Line::parse(pattern).flatten();
    for (std::size_t index = lines.size(); index-- > 1;) {
        const auto items = wanted.items();
        if (std::all_of(items.begin(), items.end(),
                        [&](const auto& item) {
                            const Line::json_pointer at(item.key());
                            return lines[index].contains(at) && lines[index][at] == item.value();
                        }) &&
            before-- == 0) {
            return index;
        }
    }
    throw std::runtime_error(fmt::format("no line holds {}", pattern));
}

inline void flip_byte(Line& record, std::size_t byte) {
    std::string data = record["data"];
    data.at(2 * byte + 1) = data.at(2 * byte + 1) == '0' ? '1' : '0';
    record["data"] = data;
    record.erase("fields");
}

}  // namespace stormsim
