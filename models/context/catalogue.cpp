#include "models/context/catalogue.h"

#include <fmt/core.h>

#include <array>
#include <cstring>

#include "models/context/contexts.h"
#include "models/context/describe.h"
#include "models/context/messages.h"
#include "models/microcode/handler.h"

namespace stormsim {
namespace {

template <class... Bodies>
std::vector<LayoutInfo> describe_all(MessageList<Bodies...> /*list*/) {
    return {describe<Bodies>()...};
}

}  // namespace

u64 FieldInfo::read(const void* base) const {
    u64 value = 0;
    std::memcpy(&value, static_cast<const u8*>(base) + offset, bytes);
    return value;
}

const LayoutInfo& header_layout() {
    static const LayoutInfo layout = describe<MessageHeader>();
    return layout;
}

std::span<const LayoutInfo> message_layouts() {
    static const std::vector<LayoutInfo> layouts = describe_all(Messages{});
    return layouts;
}

const LayoutInfo* section_layout(StormId storm, ObjectType type) {
    static const auto layouts = [] {
        std::array<std::array<LayoutInfo, kObjectTypes>, kStormCount> all;
        for_each_section([&]<class Section>(StormId owner, ObjectType object, Section*) {
            all[raw(owner)][raw(object)] = describe<Section>();
        });
        return all;
    }();
    const LayoutInfo& layout = layouts.at(raw(storm)).at(raw(type));
    return layout.bytes == 0 ? nullptr : &layout;
}

std::string to_string(ObjectId object) {
    switch (object.type) {
        case ObjectType::Srq: return fmt::format("srq {}", object.index);
        case ObjectType::IwarpQp:
        case ObjectType::Qp: return fmt::format("qp {}", raw(qp_number(object.index)));
        case ObjectType::Cq: return fmt::format("cq {}", object.index);
        case ObjectType::Key: return fmt::format("key {:#x}", object.index);
        case ObjectType::Function: return fmt::format("function {}", raw(object.function));
    }
    return fmt::format("object {} of unknown type {}", object.index, raw(object.type));
}

std::string to_string(const Message& message) {
    const MessageHeader& header = message.header;
    if (raw(header.kind) >= Messages::kCount) {
        return fmt::format("unknown message {} {}", raw(header.kind), to_string(header.object));
    }
    const LayoutInfo& layout = message_layouts()[raw(header.kind)];
    std::string text = layout.name + " " + to_string(header.object);
    for (const FieldInfo& field : layout.fields) {
        if (sizeof header + field.offset + field.bytes > header.bytes) {
            break;
        }
        if (const u64 value = field.read(message.body_bytes); value != 0) {
            text += fmt::format(" {}={:#x}", field.name, value);
        }
    }
    return text;
}

std::string handler_name(StormId storm, ObjectType type, MessageKind kind) {
    const microcode::Handler* handler = microcode::find_handler(storm, type, kind);
    return handler == nullptr ? "" : handler->name;
}

}  // namespace stormsim
