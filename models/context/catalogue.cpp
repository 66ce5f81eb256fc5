#include "models/context/catalogue.h"

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <type_traits>

#include "models/context/contexts.h"
#include "models/context/messages.h"
#include "models/microcode/handler.h"

namespace stormsim {
namespace {

/// Members lie end to end, because `describe` admits no padding.
template <class T>
void add_fields(LayoutInfo& layout, const std::string& name) {
    if constexpr (std::is_array_v<T>) {
        for (std::size_t index = 0; index < std::extent_v<T>; ++index) {
            add_fields<std::remove_extent_t<T>>(layout, fmt::format("{}[{}]", name, index));
        }
    } else if constexpr (reflect::Record<T>) {
        reflect::for_each_member<T>([&]<class Member, class Owner>(const char* member, Member Owner::*) {
            add_fields<Member>(layout, name.empty() ? member : name + "." + member);
        });
    } else {
        layout.fields.push_back({name, layout.bytes, sizeof(T)});
        layout.bytes += static_cast<u32>(sizeof(T));
    }
}

template <class T>
constexpr std::size_t declared_bytes() {
    if constexpr (std::is_array_v<T>) {
        return std::extent_v<T> * declared_bytes<std::remove_extent_t<T>>();
    } else if constexpr (reflect::Record<T>) {
        std::size_t bytes = 0;
        reflect::for_each_member<T>([&]<class Member, class Owner>(const char*, Member Owner::*) {
            bytes += declared_bytes<Member>();
        });
        return bytes;
    } else {
        return sizeof(T);
    }
}

template <class T>
LayoutInfo describe() {
    static_assert(declared_bytes<T>() == sizeof(T), "fill this layout's padding with reserved fields");
    LayoutInfo layout{.name = T::kRecordName};
    add_fields<T>(layout, "");
    return layout;
}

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
