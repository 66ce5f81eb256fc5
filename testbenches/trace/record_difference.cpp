#include <fmt/core.h>

#include <algorithm>

#include "rtl_bridge/scoreboard.h"
#include "testbenches/trace/fields.h"

namespace stormsim {
namespace {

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

}  // namespace

std::optional<FieldDifference> first_difference(const Record& expected, const Record& actual,
                                                std::initializer_list<std::string_view> free) {
    if (is_storm(expected.channel)) {
        return compare_activations(expected, actual);
    }
    const auto is_free = [&](std::string_view name) { return std::ranges::find(free, name) != free.end(); };
    if (expected.address != actual.address && !is_free("address")) {
        return differs("address", expected.address, actual.address);
    }
    if (expected.is_read != actual.is_read) {
        return differs("read", expected.is_read, actual.is_read);
    }
    if (expected.data == actual.data) {
        return std::nullopt;
    }
    const std::vector<NamedField> left = named_fields(expected);
    const std::vector<NamedField> right = named_fields(actual);
    bool took_liberty = false;
    for (const NamedField& field : left) {
        const auto other = std::ranges::find(right, field.name, &NamedField::name);
        if (other == right.end() || other->value == field.value) {
            continue;
        }
        if (!is_free(field.name) && field.name != "icrc_ok" && field.name != "checksum_ok") {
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

}  // namespace stormsim
