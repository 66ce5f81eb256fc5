#pragma once

// Names and positions of the fields of every message and context section, for the host's tools.

#include <span>
#include <string>
#include <vector>

#include "models/context/message.h"

namespace stormsim {

/// One scalar of a layout. Nested names are joined, as in `fragments[1].address`.
struct FieldInfo {
    std::string name;
    u32 offset = 0;
    u32 bytes = 0;  ///< 1, 2, 4 or 8

    [[nodiscard]] u64 read(const void* base) const;
};

/// A layout has no padding: its fields are in order and cover every byte.
struct LayoutInfo {
    std::string name;
    u32 bytes = 0;
    std::vector<FieldInfo> fields;
};

const LayoutInfo& header_layout();

/// Message bodies, indexed by MessageKind. Offsets count from the start of the body.
std::span<const LayoutInfo> message_layouts();

/// Null if that storm has no section in that type of object.
const LayoutInfo* section_layout(StormId storm, ObjectType type);

/// One line, such as `ReceiveDoorbell qp 2 producer=0x5`. Fields that are zero are left out.
std::string to_string(const Message& message);

/// `qp 2`, `cq 0`, `key 0x1` or `function 0`. A QP goes by its number on the wire.
std::string to_string(ObjectId object);

/// The name of the handler that `storm` runs for a message, such as `send_turn`; empty if it has none.
std::string handler_name(StormId storm, ObjectType type, MessageKind kind);

}  // namespace stormsim
