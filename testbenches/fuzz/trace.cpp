// The input is a trace, plain or compressed.

#include <set>
#include <tuple>

#include "models/base/whole_file.h"
#include "models/context/catalogue.h"
#include "models/context/messages.h"
#include "models/wire/segment.h"
#include "testbenches/fuzz/target.h"
#include "testbenches/trace/fields.h"
#include "testbenches/trace/reader.h"
#include "testbenches/trace/writer.h"

namespace stormsim::fuzz::trace {
namespace {

struct Trace {
    TraceHeader header;
    std::vector<Record> records{};
    std::optional<TraceEnd> end{};
};

/// If it throws, `trace` has what came before.
void read(const std::string& path, Trace& trace) {
    // A little compressed data can stand for very many.
    constexpr std::size_t kMostRecords = 1000;
    TraceReader reader(path);
    trace.header = reader.header();
    for (Record record; trace.records.size() < kMostRecords && reader.next(record);) {
        trace.records.push_back(record);
    }
    trace.end = reader.end();
}

std::string write(const Trace& trace, const std::string& name) {
    const std::string path = scratch_path(name);
    std::filesystem::remove(path);
    TraceWriter writer(LineWriter(path), trace.header);
    for (const Record& record : trace.records) {
        writer.write(record);
    }
    writer.close(trace.end);
    return path;
}

void check_bounds(const Record& record, const TraceHeader& header) {
    require(header.has(record.node) && header.has(record.channel) && record.time >= record.latency &&
                record.latency >= 0s && record.data.size() <= kMostRecordData.count(),
            "a record is of a listed node and channel, and within the limits");
    if (!is_storm(record.channel)) {
        static_cast<void>(view_completion(record));
        require(!is_frame(record.channel) || payload_of(record).size() <= record.data.size(),
                "a frame holds its payload");
    } else if (record.foreign.empty()) {
        const Message input = record.message();
        require(input.header.bytes == record.input.size() && record.outputs.size() <= kOutboxBytes &&
                    section_layout(storm_of(record.channel), input.header.object.type)->bytes ==
                        record.context_after.size(),
                "an activation's message, outbox and context have their sizes");
        record.outbox().for_each([](const Message& output) {
            require(raw(output.header.kind) < Messages::kCount && !to_string(output).empty(),
                    "each output is a message");
        });
    }
}

bool same_record(const Record& left, const Record& right) {
    const auto tied = [](const Record& record) {
        return std::tie(record.time, record.node, record.channel, record.personality, record.qp, record.cq,
                        record.purpose, record.address, record.data, record.is_read, record.refused,
                        record.latency, record.overflowed, record.input, record.context_before,
                        record.context_after, record.outputs, record.cycles, record.foreign);
    };
    return tied(left) == tied(right) && (left.contradiction || !right.contradiction);
}

void check_copy(const Trace& trace) {
    Trace copy;
    read(write(trace, "copy.jsonl"), copy);
    require(header_line(copy.header) == header_line(trace.header), "a header survives being copied");
    require(std::ranges::equal(trace.records, copy.records, same_record), "records survive being copied");
    require(trace.end
                ? copy.end && copy.end->time == trace.end->time && copy.end->finished == trace.end->finished
                : !copy.end,
            "the end survives being copied");
}

TraceHeader header_for(const Record& record, const char* personality) {
    return {.nodes = {record.node},
            .channels = Channels().set(raw(record.channel)),
            .layout = is_storm(record.channel) ? layout_hash() : "",
            .parameters = {{"personality", personality}}};
}

void add_seed(Seeds& seeds, const Trace& trace, const std::string& name = "seed.jsonl") {
    seeds.inputs.push_back(read_whole_file(write(trace, name), 1_MiB));
}

/// One short record of each kind from a real run.
void seed_edge(Seeds& seeds) {
    Trace run;
    read(vector_files("traces", ".zst").front(), run);
    for (const Channel channel : {Channel::FrameIn, Channel::FrameOut}) {
        run.records.push_back({.channel = channel, .data = segment_frame({.tcp = {.has_timestamps = true}})});
    }
    run.records.push_back({.channel = Channel::Register, .data = {1, 0, 0, 0}});
    std::set<std::tuple<Channel, Purpose, std::size_t>> kinds;
    for (Record& record : run.records) {
        if (record.data.size() > 100 ||
            !kinds.emplace(record.channel, record.purpose, named_fields(record).size()).second) {
            continue;
        }
        for (const char* personality : {"qed", "everest", "i40iw", "nes"}) {
            const TraceHeader header = header_for(record, personality);
            record.personality = header.personality(record.node);
            if (record.personality == Personality::Qed || record.channel == Channel::DmaWrite) {
                add_seed(seeds, {header, {record}, run.end});
            }
        }
    }
    add_seed(seeds, {header_for(run.records.back(), "qed"), {run.records.back()}}, "seed.zst");
}

/// An activation for each section of a context, which emits its input.
void seed_storms(Seeds& seeds) {
    for_each_section([&](StormId storm, ObjectType type, const auto* section) {
        Message message{.header = {.object = {.type = type}}, .body_bytes = {1}};
        MessageHeader& header = message.header;
        while (handler_name(storm, type, header.kind).empty()) {
            header.kind = MessageKind(raw(header.kind) + 1);
        }
        header.bytes = static_cast<u16>(sizeof header + message_layouts()[raw(header.kind)].bytes);
        Record record{.channel = channel_of(storm), .cycles = Cycles(9)};
        put(record.input, message);
        record.input.resize(header.bytes);
        record.outputs = record.input;
        record.outputs.resize(round_up<std::size_t>(header.bytes, kBeatBytes));
        record.context_before.resize(sizeof *section);
        record.context_after = record.context_before;
        record.context_after[0] = 1;
        add_seed(seeds, {header_for(record, "qed"), {record, record}});
    });
    // A message may be given as its bytes, too.
    seeds.words.emplace_back(R"("00000000030000001400000000000000ffffffff")");
}

}  // namespace

void check(Input input) {
    const std::string path = scratch_file("trace.jsonl", text_of(input));
    Trace trace;
    try {
        read(path, trace);
    } catch (const InputError& error) {
        require_place(error, path);
    }
    for (const Record& record : trace.records) {
        check_bounds(record, trace.header);
    }
    if (!trace.records.empty() || trace.end) {
        check_copy(trace);
    }
}

void seed(Seeds& seeds) {
    seed_edge(seeds);
    seed_storms(seeds);
    seeds.words.insert(seeds.words.end(), {R"("read":true,)",
                                           R"("refused":true,)",
                                           R"("overflowed":true,)",
                                           R"("latency_ps":1,)",
                                           R"("qp":1,)",
                                           R"("cq":1,)",
                                           R"("fields":{},)",
                                           R"("note":"",)",
                                           R"("length":4,)",
                                           R"("epoch":1,)",
                                           R"("pci_function":1,)",
                                           R"("traffic_class":1,)",
                                           R"("body":{"a":1},)",
                                           R"("key_generation":1,)",
                                           R"("context":{},)",
                                           R"("source":"\u00e9\n",)",
                                           "4294967295",
                                           R"("0xffffffffffffffff")",
                                           "\xef\xbb\xbf",
                                           "\r\n"});
    seeds.words.insert(seeds.words.end(), std::begin(kChannelNames), std::end(kChannelNames));
    seeds.words.insert(seeds.words.end(), std::begin(kPurposeNames), std::end(kPurposeNames));
    seeds.words.insert(seeds.words.end(), std::begin(kObjectNames), std::end(kObjectNames));
    for (const LayoutInfo& layout : message_layouts()) {
        seeds.words.push_back(R"({"qp":1,"message":")" + layout.name + "\"}");
    }
}

}  // namespace stormsim::fuzz::trace
