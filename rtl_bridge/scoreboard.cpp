#include "rtl_bridge/scoreboard.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "models/context/catalogue.h"

namespace stormsim {
namespace {

/// Names the first of `bytes` bytes that differs. The catalogue is not consulted unless one does.
template <class GetLayout>
std::optional<Difference> compare(const void* model, const void* rtl, size_t bytes, GetLayout get_layout) {
    if (bytes == 0 || std::memcmp(model, rtl, bytes) == 0) {
        return std::nullopt;
    }
    const auto* start = static_cast<const u8*>(model);
    const auto offset =
        static_cast<u32>(std::mismatch(start, start + bytes, static_cast<const u8*>(rtl)).first - start);
    FieldInfo field{fmt::format("byte[{}]", offset), offset, 1};
    if (const LayoutInfo* layout = get_layout()) {
        const auto holder = std::ranges::find_if(
            layout->fields, [&](const FieldInfo& each) { return offset < each.offset + each.bytes; });
        if (holder != layout->fields.end() && holder->offset + holder->bytes <= bytes) {
            field = *holder;
        }
    }
    return Difference{field.name, fmt::format("{:#x}", field.read(model)),
                      fmt::format("{:#x}", field.read(rtl))};
}

std::optional<Difference> compare_messages(u32 index, const Message& model, const Message& rtl) {
    const auto layout = [&] { return &message_layouts()[raw(model.header.kind)]; };
    if (auto found = compare(&model, &rtl, sizeof(MessageHeader), [] { return &header_layout(); })) {
        found->field = fmt::format("out[{}].{}.header.{}", index, layout()->name, found->field);
        return found;
    }
    auto found =
        compare(model.body_bytes, rtl.body_bytes, model.header.bytes - sizeof(MessageHeader), layout);
    if (found) {
        found->field = fmt::format("out[{}].{}.{}", index, layout()->name, found->field);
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
    auto found = compare(model.section.data(), rtl.section.data(), model.section.size(),
                         [&] { return section_layout(storm, type); });
    if (found) {
        found->field.insert(0, "context.");
    }
    return found;
}

}  // namespace stormsim
