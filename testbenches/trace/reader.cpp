#include "testbenches/trace/reader.h"

#include <fmt/core.h>

#include <map>

#include "models/base/input_error.h"
#include "models/io/text.h"
#include "testbenches/trace/line_file.h"
#include "testbenches/trace/record_parser.h"

namespace stormsim {

struct TraceReader::State {
    static_assert(LineReader::kPadding >= simdjson::SIMDJSON_PADDING);
    static constexpr std::size_t kDeepestLine = 16;
    /// Leaves room for a replay to add to it.
    static constexpr u64 kLatestTime = u64{1} << 61U;

    explicit State(const std::filesystem::path& name) : path(name), file(name, kLongestTraceLine) {
        if (parser.allocate(kLongestTraceLine.count(), kDeepestLine) != simdjson::SUCCESS) {
            throw std::bad_alloc();
        }
    }

    /// Runs `action`, and adds the place to what it refuses.
    template <class Action>
    auto at_line(Action action) {
        try {
            return action();
        } catch (const InputError& error) {
            throw InputError(fmt::format("{}:{}: {}", path.string(), file.number(), error.what()));
        }
    }

    [[nodiscard]] std::string cause_of(simdjson::error_code error) const {
        if (error == simdjson::DEPTH_ERROR) {
            return fmt::format("this one is nested deeper than {} levels", kDeepestLine);
        }
        if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
            return "the file is UTF-16";
        }
        return text.find("}\r{") != std::string_view::npos
                   ? "a CR alone ends no line; save the file with LF or CRLF"
                   : simdjson::error_message(error);
    }

    /// Nothing at the end of the file, or at a last line that was cut short.
    std::optional<trace_json::Object> next_object() {
        while (const auto next = file.next()) {
            // Files that were joined, as a header and a body may be, can each start with a byte-order mark.
            text = next->starts_with("\xef\xbb\xbf") ? next->substr(3) : *next;
            text = text.substr(0, text.find_last_not_of(" \t\r") + 1);
            if (text.empty()) {
                continue;
            }
            trace_json::Object object;
            const auto error =
                parser.parse(text.data(), text.size(), /*realloc_if_needed=*/false).get(object);
            if (error == simdjson::SUCCESS) {
                line = file.number();
                return object;
            }
            if (file.was_terminated() || line == 0) {
                throw InputError(fmt::format(
                    "{}:{}: {}each line must be one JSON object, in UTF-8: {}", path.string(), file.number(),
                    line == 0 ? "not a trace, plain or compressed with zstd: " : "", cause_of(error)));
            }
        }
        return std::nullopt;
    }

    /// False if the line is no record, or not a selected one.
    bool parse(trace_json::Object object, Record& record) {
        using namespace trace_json;  // NOLINT(google-build-using-namespace)
        if (end) {
            throw InputError("a line follows the end record");
        }
        const Duration time(number("time_ps", required(object, "time_ps"), kLatestTime));
        if (Value last; object["end"].get(last) == simdjson::SUCCESS && flag("end", last)) {
            Value finished;
            end = {time, object["finished"].get(finished) != simdjson::SUCCESS || flag("finished", finished)};
            return false;
        }
        const Channel channel{choice("channel", required(object, "channel"), kChannelNames)};
        const bool implied = header.nodes.size() == 1 && object["node"].error() != simdjson::SUCCESS;
        const NodeId node =
            implied ? header.nodes[0] : NodeId(number("node", required(object, "node"), ~u32{0}));
        if (!header.has(channel) || !header.has(node)) {
            ++unlisted;
            return false;
        }
        if (!channels[raw(channel)] || node != only_node.value_or(node)) {
            return false;
        }
        record = {.line = line,
                  .time = time,
                  .node = node,
                  .channel = channel,
                  .personality = personalities.at(node)};
        if (!is_storm(channel)) {
            parse_edge(object, record);
        } else if (foreign) {
            record.foreign = text;
            parse_foreign_activation(object, record);
        } else {
            parse_activation(object, contexts, record);
        }
        return true;
    }

    std::filesystem::path path;
    LineReader file;
    simdjson::dom::parser parser;
    std::string_view text;
    u64 line = 0;
    TraceHeader header;
    std::map<NodeId, Personality> personalities;
    bool foreign = false;
    Channels channels = kAllChannels;
    std::optional<NodeId> only_node;
    ContextMemory contexts;
    std::optional<TraceEnd> end;
    u64 unlisted = 0;
};

TraceReader::TraceReader(const std::filesystem::path& path) : state_(std::make_unique<State>(path)) {
    const auto first = state_->next_object();
    if (!first) {
        throw InputError(
            fmt::format("{}: the trace is empty, or was cut off before its header", path.string()));
    }
    state_->header = state_->at_line([&] { return trace_json::parse_header(*first); });
    for (const NodeId node : header().nodes) {
        state_->personalities[node] = header().personality(node);
    }
    state_->foreign = (header().channels & kStormChannels).any() && header().layout != layout_hash();
}

TraceReader::~TraceReader() = default;

bool TraceReader::looks_like_trace(const std::filesystem::path& path) {
    if (const std::string extension = lower_case(path.extension().string());
        extension == ".jsonl" || extension == ".zst") {
        return true;
    }
    try {
        return LineReader(path, kLongestTraceLine)
                   .next()
                   .value_or("")
                   .find(fmt::format("\"{}\"", kTraceFormat)) != std::string_view::npos;
    } catch (const InputError&) {
        return false;
    }
}

void TraceReader::select(Channels channels, std::optional<NodeId> node) {
    state_->channels = channels;
    state_->only_node = node;
}

bool TraceReader::next(Record& record) {
    while (const auto object = state_->next_object()) {
        if (state_->at_line([&] { return state_->parse(*object, record); })) {
            return true;
        }
    }
    return false;
}

const TraceHeader& TraceReader::header() const { return state_->header; }
bool TraceReader::is_foreign() const { return state_->foreign; }
const std::optional<TraceEnd>& TraceReader::end() const { return state_->end; }
u64 TraceReader::unlisted_records() const { return state_->unlisted; }
u64 TraceReader::line() const { return state_->line; }
double TraceReader::fraction() const { return state_->file.fraction(); }

}  // namespace stormsim
