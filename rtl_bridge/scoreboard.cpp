#include "rtl_bridge/scoreboard.h"

#include <fmt/core.h>

#include "models/context/catalogue.h"

namespace stormsim {
namespace {

std::optional<Difference> compare_messages(u32 index, const Message& model, const Message& rtl) {
    const LayoutInfo* layout = &message_layouts()[raw(model.header.kind)];
    if (auto found = first_difference(&model, &rtl, sizeof(MessageHeader), &header_layout())) {
        found->field = fmt::format("out[{}].{}.header.{}", index, layout->name, found->field);
        return found;
    }
    auto found = first_difference(model.body_bytes, rtl.body_bytes,
                                  model.header.bytes - sizeof(MessageHeader), layout);
    if (found) {
        found->field = fmt::format("out[{}].{}.{}", index, layout->name, found->field);
    }
    return found;
}

std::string count_messages(const Outbox& outbox) {
    u32 count = 0;
    outbox.for_each([&](const Message&) { ++count; });
    return std::to_string(count);
}

std::optional<Difference> compare_outboxes(const Outbox& model, const Outbox& rtl) {
    u32 index = 0;
    for (u32 offset = 0; offset < lesser(model.used, rtl.used); ++index) {
        const auto& expected = *reinterpret_cast<const Message*>(model.bytes + offset);
        const auto& actual = *reinterpret_cast<const Message*>(rtl.bytes + offset);
        if (auto found = compare_messages(index, expected, actual)) {
            return found;
        }
        offset += round_up<u32>(expected.header.bytes, kBeatBytes);
    }
    if (model.used != rtl.used) {
        return Difference{"out.count", count_messages(model), count_messages(rtl)};
    }
    return std::nullopt;
}

}  // namespace

std::optional<Difference> first_difference(StormId storm, ObjectType type, const Effects& model,
                                           const Effects& rtl) {
    if (auto found = compare_outboxes(model.outbox, rtl.outbox)) {
        return found;
    }
    auto found = first_difference(model.section.data(), rtl.section.data(), model.section.size(),
                                  section_layout(storm, type));
    if (found) {
        found->field.insert(0, "context.");
    }
    return found;
}

}  // namespace stormsim
