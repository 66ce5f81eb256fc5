#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "models/context/catalogue.h"
#include "testbenches/trace/fields.h"
#include "testbenches/trace/record_parser.h"

namespace stormsim::trace_json {
namespace {

constexpr const char* kActivationKeys[] = {"time_ps", "node", "channel", "note", "handler",
                                           "cycles",  "in",   "context", "out",  "changes"};
/// The objects come first, in the order of ObjectType.
constexpr const char* kMessageKeys[] = {
    "qp",     "cq",    "key",          "function",      "iwarp_qp",       "srq", "message",
    "length", "epoch", "pci_function", "traffic_class", "key_generation", "body"};

/// Sets the fields that `members` names, or all bytes from hexadecimal text.
void set_fields(std::string_view name, Value members, const LayoutInfo& layout, u8* base) {
    if (members.is_string()) {
        std::vector<u8> all;
        bytes(name, members, all);
        if (all.size() != layout.bytes && all.size() != round_up(layout.bytes, kBeatBytes)) {
            refuse(name, fmt::format("has {} bytes, and {} has {}", all.size(), layout.name, layout.bytes));
        }
        std::memcpy(base, all.data(), layout.bytes);
        return;
    }
    static std::unordered_map<const LayoutInfo*, std::unordered_map<std::string_view, const FieldInfo*>>
        indexes;
    auto& index = indexes[&layout];
    if (index.empty()) {
        for (const FieldInfo& field : layout.fields) {
            index[field.name] = &field;
        }
    }
    for (const auto [key, value] : object(name, members)) {
        const auto found = index.find(key);
        if (found == index.end()) {
            std::vector<const char*> known;
            for (const FieldInfo& field : layout.fields) {
                known.push_back(field.name.c_str());
            }
            refuse_unknown(key, known);
        }
        const FieldInfo& field = *found->second;
        const u64 content = number(key, value, ~u64{0} >> (64 - 8 * field.bytes));
        std::memcpy(base + field.offset, &content, field.bytes);
    }
}

Message message_of_bytes(std::string_view name, Value value) {
    std::vector<u8> all;
    bytes(name, value, all);
    Message message{};
    std::copy_n(all.begin(), lesser(all.size(), sizeof message), reinterpret_cast<u8*>(&message));
    const MessageHeader& header = message.header;
    if (raw(header.kind) >= Messages::kCount || raw(header.object.type) >= kObjectTypes ||
        header.bytes < sizeof header || header.bytes > all.size() ||
        header.bytes - sizeof header > message_layouts()[raw(header.kind)].bytes) {
        refuse(name, "its header names no kind of message or object, or has a wrong length");
    }
    return message;
}

Message message_of_fields(Object members) {
    static const std::vector<const char*> kNames = [] {
        std::vector<const char*> names;
        for (const LayoutInfo& layout : message_layouts()) {
            names.push_back(layout.name.c_str());
        }
        return names;
    }();
    Message message{};
    MessageHeader& header = message.header;
    header.kind = MessageKind{choice("message", required(members, "message"), kNames)};
    const LayoutInfo& layout = message_layouts()[raw(header.kind)];
    u64 length = layout.bytes;
    u32 objects = 0;
    for (const auto [key, value] : members) {
        const auto position = std::ranges::find(kMessageKeys, key) - kMessageKeys;
        if (position < kObjectTypes) {
            ++objects;
            header.object.type = ObjectType(position);
            const auto index = static_cast<u32>(number(key, value, ~u32{0}));
            header.object.index = is_qp(header.object.type) ? index_of(QpNumber{index}) : index;
        } else if (key == "body") {
            set_fields(key, value, layout, message.body_bytes);
        } else if (key == "length") {
            length = number(key, value, layout.bytes);
        } else if (key == "epoch") {
            header.object.epoch = static_cast<u16>(number(key, value, 0xffff));
        } else if (key == "pci_function") {
            header.object.function = FunctionId(number(key, value, 0xff));
        } else if (key == "traffic_class") {
            header.traffic_class = static_cast<u8>(number(key, value, 0xff));
        } else if (key == "key_generation") {
            header.key_generation = static_cast<u32>(number(key, value, ~u32{0}));
        } else if (key != "message") {
            refuse_unknown(key, kMessageKeys);
        }
    }
    if (objects != 1) {
        refuse(layout.name, "a message has one of qp, cq, key and function");
    }
    header.bytes = static_cast<u16>(sizeof header + length);
    return message;
}

void append_message(std::string_view name, Value value, std::vector<u8>& into) {
    const Message message =
        value.is_string() ? message_of_bytes(name, value) : message_of_fields(object(name, value));
    const auto* start = reinterpret_cast<const u8*>(&message);
    into.insert(into.end(), start, start + message.header.bytes);
}

}  // namespace

void parse_activation(Object line, ContextMemory& contexts, Record& record) {
    append_message("in", required(line, "in"), record.input);
    const MessageHeader header = record.message().header;
    const StormId storm = storm_of(record.channel);
    const std::string handler = handler_name(storm, header.object.type, header.kind);
    if (handler.empty() || header.object.index >= most_objects(header.object.type)) {
        refuse("in", fmt::format("{} takes no {} for {}", name_of(storm),
                                 message_layouts()[raw(header.kind)].name, to_string(header.object)));
    }
    label_activation(record);

    const LayoutInfo& layout = *section_layout(storm, header.object.type);
    std::vector<u8>& section = contexts.section(record.node, storm, header.object);
    for (const auto& [name, state] :
         {std::pair{"context", &record.context_before}, {"changes", &record.context_after}}) {
        if (Value fields; line[name].get(fields) == simdjson::SUCCESS) {
            set_fields(name, fields, layout, section.data());
        }
        *state = section;
    }
    for (const Value output : array("out", required(line, "out"))) {
        append_message("out", output, record.outputs);
        record.outputs.resize(round_up<std::size_t>(record.outputs.size(), kBeatBytes));
        if (record.outputs.size() > kOutboxBytes) {
            refuse("out", fmt::format("is longer than a storm's outbox of {} bytes", kOutboxBytes));
        }
    }
    for (const auto [key, value] : line) {
        if (key == "cycles") {
            record.cycles = Cycles(number(key, value, ~u32{0}));
        } else if (key == "handler" && text(key, value) != handler) {
            record.contradiction = {"handler", std::string(text(key, value)), handler};
        } else if (std::ranges::find(kActivationKeys, key) == std::end(kActivationKeys)) {
            refuse_unknown(key, kActivationKeys);
        }
    }
}

void parse_foreign_activation(Object line, Record& record) {
    if (u64 qp = 0; line["in"]["qp"].get(qp) == simdjson::SUCCESS) {
        record.qp = QpNumber(qp);
    }
}

}  // namespace stormsim::trace_json
