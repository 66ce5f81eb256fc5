#include "testbenches/trace/writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "models/context/catalogue.h"
#include "testbenches/trace/fields.h"

namespace stormsim {
namespace {

/// Appends the members of one JSON object. Names and words must need no escapes.
class Members {
  public:
    explicit Members(std::string& line) : line_(line) {}

    std::string& key(std::string_view name) {
        line_ += line_.back() == '{' ? "\"" : ",\"";
        return (line_ += name) += "\":";
    }
    void number(std::string_view name, u64 value, bool wide = false) {
        char digits[20];
        const char* end = std::to_chars(digits, std::end(digits), value, wide ? 16 : 10).ptr;
        (key(name) += wide ? "\"0x" : "").append(digits, end - digits) += wide ? "\"" : "";
    }
    void word(std::string_view name, std::string_view text) { ((key(name) += '"') += text) += '"'; }
    void bytes(std::string_view name, std::span<const u8> data) {
        const std::size_t start = (key(name) += '"').size();
        line_.resize(start + 2 * data.size());
        for (char* digit = line_.data() + start; const u8 byte : data) {
            *digit++ = "0123456789abcdef"[byte >> 4U];
            *digit++ = "0123456789abcdef"[byte & 15U];
        }
        line_ += '"';
    }

    /// The fields in which `now` differs from `before`.
    void changes(std::string_view name, const LayoutInfo& layout, std::span<const u8> before,
                 std::span<const u8> now) {
        auto at = std::ranges::mismatch(now, before).in1;
        if (at == now.end()) {
            return;
        }
        key(name) += '{';
        for (const FieldInfo& field : layout.fields) {
            if (const std::size_t end = field.offset + field.bytes; at < now.begin() + end) {
                number(field.name, field.read(now.data()), field.bytes > sizeof(u32));
                at = std::ranges::mismatch(now.subspan(end), before.subspan(end)).in1;
            }
        }
        line_ += '}';
    }

  private:
    std::string& line_;
};

void add_message(std::string& line, const Message& message) {
    static constexpr u8 kZeroes[sizeof message.body_bytes] = {};
    const MessageHeader& header = message.header;
    const ObjectId& object = header.object;
    const LayoutInfo& layout = message_layouts()[raw(header.kind)];
    Members members(line += '{');
    members.word("message", layout.name);
    members.number(kObjectNames[raw(object.type)],
                   is_qp(object.type) ? raw(qp_number(object.index)) : object.index);
    const u32 length = header.bytes - static_cast<u32>(sizeof header);
    for (const auto& [name, value] : {std::pair<const char*, u32>{"pci_function", raw(object.function)},
                                      {"epoch", object.epoch},
                                      {"traffic_class", header.traffic_class},
                                      {"key_generation", header.key_generation}}) {
        if (value != 0) {
            members.number(name, value);
        }
    }
    if (length != layout.bytes) {
        members.number("length", length);
    }
    u8 body[sizeof kZeroes] = {};
    std::memcpy(body, message.body_bytes, length);
    members.changes("body", layout, std::span(kZeroes, layout.bytes), std::span(body, layout.bytes));
    line += '}';
}

}  // namespace

TraceWriter::TraceWriter(LineWriter file, const TraceHeader& header) : file_(std::move(file)) {
    file_.write(header_line(header) + '\n');
    file_.flush();
}

void TraceWriter::write(const Record& record) {
    ++records_;
    if (!record.foreign.empty()) {
        file_.write(record.foreign + '\n');
        return;
    }
    Members members(line_ = '{');
    members.number("time_ps", record.time.count());
    members.number("node", raw(record.node));
    members.word("channel", name_of(record.channel));
    if (is_storm(record.channel)) {
        add_activation(record);
    } else {
        add_edge(record);
    }
    file_.write(line_ += "}\n");
}

void TraceWriter::add_edge(const Record& record) {
    Members members(line_);
    if (record.channel == Channel::DmaRead || record.channel == Channel::DmaWrite) {
        members.word("purpose", name_of(record.purpose));
    }
    if (record.qp) {
        members.number("qp", raw(*record.qp));
    }
    if (record.cq) {
        members.number("cq", raw(*record.cq));
    }
    if (!is_frame(record.channel)) {
        members.number("address", record.address, /*wide=*/true);
    }
    if (record.is_read) {
        members.key("read") += "true";
    }
    if (record.refused) {
        members.key("refused") += "true";
    }
    if (record.latency != Duration{}) {
        members.number("latency_ps", record.latency.count());
    }
    if (record.overflowed) {
        members.key("overflowed") += "true";
    }
    if (const std::vector<NamedField> fields = named_fields(record); !fields.empty()) {
        members.key("fields") += '{';
        for (const NamedField& field : fields) {
            // A contradiction is what a replay of the trace finds, so a copy must keep it.
            if (record.contradiction && record.contradiction->field == field.name) {
                members.word(field.name, record.contradiction->expected);
            } else {
                members.number(field.name, field.value, field.wide);
            }
        }
        line_ += '}';
    }
    members.bytes("data", record.data);
}

void TraceWriter::add_activation(const Record& record) {
    Members members(line_);
    const Message input = record.message();
    const StormId storm = storm_of(record.channel);
    const ObjectId& object = input.header.object;
    members.word("handler", handler_name(storm, object.type, input.header.kind));
    if (record.cycles) {
        members.number("cycles", record.cycles->count());
    }
    add_message(members.key("in"), input);

    const LayoutInfo& layout = *section_layout(storm, object.type);
    std::vector<u8>& known = contexts_.section(record.node, storm, object);
    members.changes("context", layout, known, record.context_before);
    members.key("out") += '[';
    record.outbox().for_each(
        [&](const Message& output) { add_message(line_.back() == '[' ? line_ : line_ += ',', output); });
    line_ += ']';
    members.changes("changes", layout, record.context_before, record.context_after);
    known = record.context_after;
}

void TraceWriter::close(const std::optional<TraceEnd>& end) {
    if (end) {
        file_.write(fmt::format("{{\"end\":true,\"time_ps\":{},\"finished\":{}}}\n", end->time.count(),
                                end->finished));
    }
    file_.close();
}

}  // namespace stormsim
