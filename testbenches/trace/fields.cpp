#include "testbenches/trace/fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "models/context/catalogue.h"
#include "models/hsi/qed/bar.h"
#include "models/hsi/qed/ramrods.h"
#include "models/hsi/qed/rings.h"
#include "rtl_bridge/scoreboard.h"

namespace stormsim {
namespace {

using Fields = std::vector<NamedField>;

template <class Format>
Fields fields_of(std::span<const u8> bytes) {
    Fields fields;
    if (bytes.size() == Format::kBytes) {
        reflect::for_each_member<Format>([&](const char* name, const auto* field) {
            const auto value = field->get(bytes.data());
            fields.push_back({name, value, sizeof value > sizeof(u32)});
        });
    }
    return fields;
}

Fields doorbell_fields(const Record& record) {
    Fields fields;
    if (const auto doorbell = doorbell_of(record)) {
        for (const FieldInfo& field : message_layouts()[raw(doorbell->kind)].fields) {
            if (!field.name.starts_with("reserved")) {
                fields.push_back({field.name, field.read(doorbell->body), field.bytes > sizeof(u32)});
            }
        }
    }
    return fields;
}

Fields frame_fields(std::span<const u8> frame) {
    if (const auto quanta = pause_quanta(frame)) {
        return {{"pause_quanta", *quanta}};
    }
    const FrameView view = view_frame(frame);
    if (view.parsed.verdict != FrameVerdict::Roce) {
        return {};
    }
    const TransportHeaders& headers = view.parsed.headers;
    Fields fields = {{"opcode", raw(headers.opcode)},  {"destination_qp", raw(view.parsed.qp)},
                     {"psn", raw(headers.psn)},        {"ack_request", headers.ack_request},
                     {"solicited", headers.solicited}, {"payload_bytes", headers.payload_bytes}};
    if (has_reth(headers.opcode)) {
        fields.insert(fields.end(), {{"remote_address", raw(headers.address), true},
                                     {"remote_key", raw(headers.key)},
                                     {"dma_bytes", headers.dma_bytes}});
    } else if (has_aeth(headers.opcode)) {
        fields.insert(fields.end(), {{"syndrome", raw(headers.syndrome)}, {"msn", headers.msn}});
    }
    fields.push_back({"icrc_ok", view.icrc_ok});
    return fields;
}

void label_with(const ObjectId& object, Record& record) {
    if (object.type == ObjectType::Qp) {
        record.qp = qp_number(object.index);
    } else if (object.type == ObjectType::Cq) {
        record.cq = CqNumber{object.index};
    }
}

bool is_frame(Channel channel) { return channel == Channel::FrameIn || channel == Channel::FrameOut; }

FieldDifference differs(std::string_view field, u64 expected, u64 actual) {
    return {std::string(field), fmt::format("{:#x}", expected), fmt::format("{:#x}", actual)};
}

std::optional<FieldDifference> compare_bytes(const char* name, std::span<const u8> expected,
                                             std::span<const u8> actual) {
    if (expected.size() != actual.size()) {
        return differs(fmt::format("{}.length", name), expected.size(), actual.size());
    }
    const auto [left, right] = std::ranges::mismatch(expected, actual);
    if (left == expected.end()) {
        return std::nullopt;
    }
    return differs(fmt::format("{}[{}]", name, left - expected.begin()), *left, *right);
}

std::optional<FieldDifference> compare_activations(const Record& expected, const Record& actual) {
    const Message input = expected.message();
    const auto renamed = [](const std::optional<Difference>& found, std::string_view from, const char* to) {
        return FieldDifference{to + found->field.substr(from.size()), found->model, found->rtl};
    };
    const auto compare = [&](const std::vector<u8> Record::*section, const Outbox& left,
                             const Outbox& right) {
        return first_difference(storm_of(expected.channel), input.header.object.type,
                                {expected.*section, left}, {actual.*section, right});
    };
    if (expected.input != actual.input || expected.context_before != actual.context_before) {
        const Outbox left = Record{.outputs = expected.input}.outbox();
        const Outbox right = Record{.outputs = actual.input}.outbox();
        const auto found = compare(&Record::context_before, left, right);
        return found->field.starts_with("out[0]") ? renamed(found, "out[0]", "in") : renamed(found, "", "");
    }
    const auto found = compare(&Record::context_after, expected.outbox(), actual.outbox());
    if (!found) {
        return std::nullopt;
    }
    return found->field.starts_with("context") ? renamed(found, "context", "changes")
                                               : renamed(found, "", "");
}

const char* opcode_name(u64 opcode) {
    constexpr const char* kNames[] = {"SendFirst",          "SendMiddle",
                                      "SendLast",           "",
                                      "SendOnly",           "",
                                      "WriteFirst",         "WriteMiddle",
                                      "WriteLast",          "",
                                      "WriteOnly",          "",
                                      "ReadRequest",        "ReadResponseFirst",
                                      "ReadResponseMiddle", "ReadResponseLast",
                                      "ReadResponseOnly",   "Acknowledge"};
    return opcode < std::size(kNames) ? kNames[opcode] : "";
}

std::string describe_activation(const Record& record) {
    if (!record.foreign.empty()) {
        return record.foreign;
    }
    std::string text = to_string(record.message());
    const char* lead = " -> ";
    record.outbox().for_each([&](const Message& output) {
        text += std::exchange(lead, ", ") + message_layouts()[raw(output.header.kind)].name;
    });
    return text;
}

}  // namespace

std::optional<Doorbell> doorbell_of(const Record& record) {
    u64 value = 0;
    std::memcpy(&value, record.data.data(), lesser(record.data.size(), sizeof value));
    return qed::decode_bar_write(record.address, value, static_cast<u32>(record.data.size()));
}

void set_count(Record& doorbell, u32 count) {
    if (doorbell.address == qed::bar::kCqDoorbell) {
        qed::CqDoorbell::consumer.set(doorbell.data.data(), count);
    } else {
        std::memcpy(doorbell.data.data(), &count, sizeof count);
    }
}

void label_input(Record& record) {
    record.qp.reset();
    record.cq.reset();
    if (record.channel == Channel::FrameIn) {
        if (const ParsedFrame parsed = view_frame(record.data).parsed; parsed.verdict == FrameVerdict::Roce) {
            record.qp = parsed.qp;
        }
    } else if (const auto doorbell = doorbell_of(record)) {
        label_with(doorbell->object, record);
    }
}

void label_activation(Record& record) { label_with(record.message().header.object, record); }

FrameView view_frame(std::span<const u8> frame) {
    FrameView view{parse_frame(frame)};
    view.icrc_ok = view.parsed.verdict == FrameVerdict::Roce;
    if (view.parsed.payload_offset != 0) {
        view.parsed.verdict = FrameVerdict::Roce;
    }
    return view;
}

std::span<const u8> payload_of(const Record& record) {
    const ParsedFrame parsed = view_frame(record.data).parsed;
    return std::span(record.data).subspan(parsed.payload_offset, parsed.headers.payload_bytes);
}

std::optional<CompletionView> view_completion(const Record& record) {
    using qed::Cqe;
    if (record.channel != Channel::DmaWrite || record.purpose != Purpose::Completion ||
        record.data.size() != Cqe::kBytes) {
        return std::nullopt;
    }
    const u8* cqe = record.data.data();
    const bool is_receive = Cqe::type.get(cqe) == raw(qed::CqeType::Responder);
    const std::span<const Status> statuses =
        is_receive ? std::span<const Status>(qed::kResponderStatuses) : qed::kRequesterStatuses;
    const u8 code = Cqe::status.get(cqe);
    return CompletionView{is_receive, code < statuses.size() ? statuses[code] : Status::General,
                          is_receive ? Cqe::receive_consumer.get(cqe) : Cqe::send_consumer.get(cqe),
                          Cqe::toggle.get(cqe), Cqe::qp_handle.get(cqe)};
}

std::vector<NamedField> named_fields(const Record& record) {
    if (record.channel == Channel::Mmio) {
        return doorbell_fields(record);
    }
    if (is_frame(record.channel)) {
        return frame_fields(record.data);
    }
    if (record.channel != Channel::DmaWrite) {
        return {};
    }
    switch (record.purpose) {
        case Purpose::Completion: return fields_of<qed::Cqe>(record.data);
        case Purpose::Event: return fields_of<qed::Event>(record.data);
        case Purpose::Status: return fields_of<qed::StatusBlock>(record.data);
        default: return {};
    }
}

std::optional<FieldDifference> first_difference(const Record& expected, const Record& actual,
                                                std::initializer_list<std::string_view> free) {
    if (is_storm(expected.channel)) {
        return compare_activations(expected, actual);
    }
    const auto is_free = [&](std::string_view name) { return std::ranges::find(free, name) != free.end(); };
    if (expected.address != actual.address && !is_free("address")) {
        return differs("address", expected.address, actual.address);
    }
    if (expected.data == actual.data) {
        return std::nullopt;
    }
    const Fields left = named_fields(expected);
    const Fields right = named_fields(actual);
    bool took_liberty = false;
    for (const NamedField& field : left) {
        const auto other = std::ranges::find(right, field.name, &NamedField::name);
        if (other == right.end() || other->value == field.value) {
            continue;
        }
        if (!is_free(field.name) && field.name != "icrc_ok") {
            return differs(field.name, field.value, other->value);
        }
        took_liberty = took_liberty || is_free(field.name);
    }
    if (is_frame(expected.channel) && left.size() > 1 && right.size() > 1) {
        if (auto found = compare_bytes("payload", payload_of(expected), payload_of(actual))) {
            return found;
        }
    }
    return took_liberty ? std::nullopt : compare_bytes("data", expected.data, actual.data);
}

std::optional<FieldDifference> label_difference(const Record& expected, const Record& actual) {
    const auto text = [](auto label) { return label ? std::to_string(raw(*label)) : "none"; };
    if (expected.purpose != actual.purpose) {
        return FieldDifference{"purpose", name_of(expected.purpose), name_of(actual.purpose)};
    }
    if (expected.qp != actual.qp) {
        return FieldDifference{"qp", text(expected.qp), text(actual.qp)};
    }
    if (expected.cq != actual.cq) {
        return FieldDifference{"cq", text(expected.cq), text(actual.cq)};
    }
    return std::nullopt;
}

std::string describe(const Record& record) {
    if (is_storm(record.channel)) {
        return describe_activation(record);
    }
    std::string text;
    const auto add = [&](std::string_view word) { (text += text.empty() ? "" : " ") += word; };
    const auto doorbell = record.channel == Channel::Mmio ? doorbell_of(record) : std::nullopt;
    const Fields fields = named_fields(record);
    if (doorbell) {
        add(message_layouts()[raw(doorbell->kind)].name);
    } else if (record.channel == Channel::DmaRead || record.channel == Channel::DmaWrite) {
        add(name_of(record.purpose));
    } else if (!fields.empty() && fields[0].name == "opcode") {
        add(opcode_name(fields[0].value));
    }
    if (record.qp) {
        add(fmt::format("qp {}", raw(*record.qp)));
    }
    if (record.cq) {
        add(fmt::format("cq {}", raw(*record.cq)));
    }
    if (!doorbell && record.channel != Channel::Interrupt) {
        add(is_frame(record.channel) ? fmt::format("{} bytes", record.data.size())
                                     : fmt::format("{} bytes at {:#x}", record.data.size(), record.address));
    }
    for (const NamedField& field : fields) {
        const bool usual =
            field.name == "icrc_ok" ? field.value == 1 : field.value == 0 && field.name != "psn";
        if (!usual && !(field.name == "opcode" && *opcode_name(field.value) != 0)) {
            add(fmt::format("{}={:#x}", field.name, field.value));
        }
    }
    return record.refused ? text + " refused" : text;
}

}  // namespace stormsim
