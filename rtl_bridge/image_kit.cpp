#include "rtl_bridge/image_kit.h"

#include <fmt/core.h>

#include "models/context/catalogue.h"
#include "rtl_bridge/plugin/packages.h"

namespace stormsim {

/// Defined by the build.
std::span<const u8> handlers_object_file();

namespace {

std::string offsets_of(const std::string& name, const LayoutInfo& layout) {
    std::string text = fmt::format("\n.equ sizeof_{}, {}\n", name, layout.bytes);
    for (const FieldInfo& field : layout.fields) {
        text += fmt::format(".equ {}.{}, {}  # u{}\n", name, flat_name(field.name), field.offset,
                            8 * field.bytes);
    }
    return text;
}

}  // namespace

std::string handlers_object() { return {handlers_object_file().begin(), handlers_object_file().end()}; }

std::string assembler_layout() {
    std::string text = R"(# Generated from the C++ declarations. Do not edit.

.macro tail_built_in
    tail _ZN8stormsim9microcode8dispatchENS_7StormIdERKNS_7MessageEPvPhPNS0_9PathTakenE
.endm

)";
    text += fmt::format(".equ beat_bytes, {}\n", kBeatBytes);
    for (const StormId storm : kStorms) {
        text += fmt::format(".equ {}, {}\n", name_of(storm), raw(storm));
    }
    for (u8 type = 0; type < kObjectTypes; ++type) {
        text += fmt::format("\n.equ object_{}, {}\n", kObjectNames[type], type);
        for (const StormId storm : kStorms) {
            if (const LayoutInfo* layout = section_layout(storm, ObjectType{type})) {
                text += offsets_of(fmt::format("{}_{}", name_of(storm), kObjectNames[type]), *layout);
            }
        }
    }
    text += offsets_of("header", header_layout());
    for (u32 kind = 0; const LayoutInfo& layout : message_layouts()) {
        text += offsets_of(layout.name, layout) + fmt::format(".equ kind_{}, {}\n", layout.name, kind++);
    }
    return text;
}

}  // namespace stormsim
