// One storm's records as files for $readmemh. storm_vectors_pkg.sv.in describes their layout.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/base/input_error.h"
#include "rtl_bridge/microcode_image.h"
#include "rtl_bridge/plugin/packages.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/replay/trace_filter.h"
#include "testbenches/report/format.h"
#include "testbenches/report/json_text.h"
#include "testbenches/report/output_folder.h"
#include "testbenches/trace/fields.h"
#include "testbenches/trace/writer.h"

namespace stormsim {

// Defined by the build.
std::span<const u8> vectors_package_file();
std::span<const u8> vector_bench_file();

namespace {

/// The beat that starts an activation in either file.
struct Step {
    u64 time_ps = 0;
    u32 node = 0;
    u32 cycles = 0;
    u32 message_beats = 0;
    u32 section_bytes = 0;
    u64 reserved = 0;
};
static_assert(sizeof(Step) == kBeatBytes);

class BeatFile {
  public:
    explicit BeatFile(const std::filesystem::path& path) : file_(path) {}

    void add(const Record& record, std::span<const u8> messages, std::span<const u8> section) {
        file_.write(fmt::format("// line {}: {}\n", record.line, describe(record)));
        const Step step{static_cast<u64>(record.time.count()), raw(record.node),
                        static_cast<u32>(record.cycles.value_or(Cycles{}).count()),
                        divide_up(static_cast<u32>(messages.size()), kBeatBytes),
                        static_cast<u32>(section.size())};
        for (const auto bytes :
             {std::span(reinterpret_cast<const u8*>(&step), sizeof step), messages, section}) {
            add_beats(bytes);
        }
    }

    u64 close() {
        file_.close();
        return beats_;
    }

  private:
    /// Byte 0 of a beat is its last two digits.
    void add_beats(std::span<const u8> bytes) {
        for (std::size_t start = 0; start < bytes.size(); start += kBeatBytes, ++beats_) {
            u64 words[kBeatBytes / sizeof(u64)] = {};
            std::copy_n(&bytes[start], lesser<std::size_t>(kBeatBytes, bytes.size() - start),
                        reinterpret_cast<u8*>(words));
            file_.write(
                fmt::format("{:016x}{:016x}{:016x}{:016x}\n", words[3], words[2], words[1], words[0]));
        }
    }

    LineWriter file_;
    u64 beats_ = 0;
};

std::string text_of(std::span<const u8> file) { return {file.begin(), file.end()}; }

std::string filled(std::string text, const std::map<std::string, std::string>& values) {
    for (const auto& [name, value] : values) {
        text.replace(text.find('@' + name + '@'), name.size() + 2, value);
    }
    return text;
}

Channel only_storm(const TraceHeader& header) {
    for (const StormId storm : kStorms) {
        if (header.channels == Channels().set(raw(channel_of(storm)))) {
            return channel_of(storm);
        }
    }
    throw InputError("--block: name one of tstorm, ustorm, xstorm and cstorm");
}

}  // namespace

Outcome export_trace(const TraceFilterRequest& request, const OutputRequest& output) {
    const ProgressLine clock;
    FilteredTrace trace(request);
    const Channel block = only_storm(trace.header());
    if (trace.reader().is_foreign()) {
        throw InputError(
            request.file +
            ": its storm records are of another layout; export it with the release that wrote it");
    }
    OutputFolder folder(output.folder.value(), output.force, {InputFile::hash_only(request.file)});
    BeatFile stimulus(folder.stage("stimulus.hex"));
    BeatFile expected(folder.stage("expected.hex"));
    TraceWriter writer(LineWriter(folder.stage("block.jsonl")), trace.header());
    for (Record record; trace.next(record);) {
        stimulus.add(record, record.input, record.context_before);
        expected.add(record, record.outputs, record.context_after);
        writer.write(record);
    }
    writer.close(trace.conclude().value_or(TraceEnd{}));
    if (writer.records() == 0) {
        throw InputError(
            fmt::format("{}: no activation of {} is left to export", request.file, name_of(block)));
    }

    const MicrocodeImage image = MicrocodeImage::built_in();
    std::string words;
    for (const u32 word : image.words) {
        words += fmt::format("{:08x}\n", word);
    }
    std::string nodes;
    for (const NodeId node : trace.header().nodes) {
        nodes += fmt::format("{}{}", nodes.empty() ? "" : ",", raw(node));
    }
    folder.write("microcode.hex", words);
    folder.write("storm_layout_pkg.sv", storm_package().text);
    folder.write("storm_vector_bench.sv", text_of(vector_bench_file()));
    folder.write("storm_vectors_pkg.sv", filled(text_of(vectors_package_file()),
                                                {{"ACTIVATIONS", std::to_string(writer.records())},
                                                 {"STIMULUS_BEATS", std::to_string(stimulus.close())},
                                                 {"EXPECTED_BEATS", std::to_string(expected.close())},
                                                 {"IMAGE_WORDS", std::to_string(image.words.size())},
                                                 {"STORM", std::to_string(raw(storm_of(block)))},
                                                 {"BLOCK", name_of(block)},
                                                 {"NODES", nodes},
                                                 {"LAYOUT", layout_hash()}}));
    Json json = result_header(Verdict::Pass);
    json["export"] = {
        {"block", name_of(block)}, {"activations", writer.records()}, {"layout", layout_hash()}};
    folder.commit(json_text(json), clock.elapsed_seconds());
    return {Verdict::Pass,
            output.json ? json_text(json)
                        : fmt::format("Wrote {} of {} to {}\n", counted(writer.records(), "activation"),
                                      name_of(block), *output.folder)};
}

}  // namespace stormsim
