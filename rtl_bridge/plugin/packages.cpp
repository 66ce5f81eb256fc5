#include "rtl_bridge/plugin/packages.h"

#include <fmt/core.h>

#include <cctype>
#include <set>

#include "models/io/input_file.h"
#include "rtl_bridge/storm_abi.h"

namespace stormsim {
namespace {

struct Constant {
    const char* name;
    u32 value;
};

constexpr Constant kConstants[] = {
    {"BeatBytes", kBeatBytes},
    {"HeaderBytes", sizeof(MessageHeader)},
    {"RegionBytes", storm_abi::kRegionBytes},
    {"ImageBase", storm_abi::kImageBase},
    {"ImageBytes", storm_abi::kImageBytes},
    {"MessageBase", storm_abi::kMessageBase},
    {"MessageBytes", kMostMessageSize},
    {"SectionBase", storm_abi::kSectionBase},
    {"SectionBytes", kMostSectionBytes},
    {"OutboxBase", storm_abi::kOutboxBase},
    {"OutboxBytes", kOutboxBytes},
    {"StackBase", storm_abi::kStackBase},
    {"StackBytes", storm_abi::kStackBytes},
    {"StartRegister", storm_abi::kStartRegister},
    {"FinishRegister", storm_abi::kFinishRegister},
};
static_assert(kMostMessageSize % kBeatBytes == 0 && kMostSectionBytes % kBeatBytes == 0 &&
              kOutboxBytes % kBeatBytes == 0 && sizeof(MessageHeader) <= kBeatBytes);

constexpr const char* kObjectTitles[kObjectTypes] = {"Qp", "Cq", "Key", "Function", "IwarpQp", "Srq"};
constexpr const char* kStormNames[kStormCount] = {"T", "U", "X", "C"};

std::string snake_case(const std::string& name) {
    std::string result;
    for (const unsigned char letter : name) {
        if (std::isupper(letter) != 0 && !result.empty()) {
            result += '_';
        }
        result += static_cast<char>(std::tolower(letter));
    }
    return result;
}

template <class Names>
std::string enumeration(const char* type, u32 bits, const char* prefix, const Names& names) {
    std::string text = fmt::format("\n  typedef enum logic [{}:0] {{", bits - 1);
    const char* separator = "";
    for (const auto& name : names) {
        text += fmt::format("{}\n    {}{}", separator, prefix, name);
        separator = ",";
    }
    return text + fmt::format("\n  }} {};\n", type);
}

std::string packed_struct(const std::string& type, const LayoutInfo& layout) {
    if (layout.fields.empty()) {
        return "";
    }
    std::string members;
    for (const FieldInfo& field : layout.fields) {
        members.insert(0, fmt::format("    logic [{:2}:0] \\{} ;  // byte {}\n", field.bytes * 8 - 1,
                                      flat_name(field.name), field.offset));
    }
    return fmt::format("\n  typedef struct packed {{\n{}  }} {};\n", members, type);
}

LayoutPackage make_package(const std::string& block, const std::string& body) {
    const std::string name = block + "_layout_pkg";
    const std::string hash = sha256(body).substr(0, 16);
    return {name, hash,
            fmt::format(R"(// Generated from the C++ declarations. Do not edit.
//
// Byte 0 of a layout is bits 7:0, so members are listed last to first. Their names are escaped because
// some are keywords; the others can be used without the backslash.
package {};
  /* verilator lint_off UNUSEDPARAM */

  localparam longint unsigned LayoutHash = 64'h{};
{}
  /* verilator lint_on UNUSEDPARAM */
endpackage
)",
                        name, hash, body)};
}

std::string storm_declarations() {
    std::string text;
    for (const Constant& constant : kConstants) {
        text += fmt::format("  localparam int unsigned {} = 'h{:x};\n", constant.name, constant.value);
    }
    text += R"(
  typedef logic [8*BeatBytes-1:0] beat_t;
  typedef logic [$clog2(ImageBytes/4)-1:0] image_index_t;
  typedef logic [$clog2(SectionBytes/BeatBytes)-1:0] section_row_t;
)";
    std::vector<std::string> kinds;
    for (const LayoutInfo& layout : message_layouts()) {
        kinds.push_back(layout.name);
    }
    text += enumeration("storm_e", 2, "Storm", kStormNames);
    text += enumeration("fault_e", 3, "Fault", storm_abi::kFaultNames);
    text += enumeration("object_type_e", 8, "Object", kObjectTitles);
    text += enumeration("message_kind_e", 8, "Kind", kinds);

    text += packed_struct("header_t", header_layout());
    for (const LayoutInfo& layout : message_layouts()) {
        text += packed_struct(snake_case(layout.name) + "_body_t", layout);
    }
    for (const StormId storm : kStorms) {
        for (u8 type = 0; type < kObjectTypes; ++type) {
            if (const LayoutInfo* layout = section_layout(storm, ObjectType{type})) {
                text += packed_struct(
                    fmt::format("{}_{}_section_t", name_of(storm), snake_case(kObjectTitles[type])), *layout);
            }
        }
    }
    return text;
}

}  // namespace

std::string flat_name(const std::string& name) {
    std::string result;
    for (const char letter : name) {
        if (letter == '.' || letter == '[') {
            result += "__";
        } else if (letter != ']') {
            result += letter;
        }
    }
    return result;
}

const LayoutPackage& storm_package() {
    static const LayoutPackage package = make_package("storm", storm_declarations());
    return package;
}

LayoutPackage block_package(const Interface& interface) {
    std::string text;
    for (const auto& [name, value] : interface.constants) {
        text += fmt::format("  localparam longint unsigned {} = 64'h{:x};\n", name, value);
    }
    std::vector<LayoutInfo> layouts = interface.other_layouts;
    for (const ChannelSpec& channel : interface.channels) {
        layouts.push_back(channel.fields);
    }
    std::set<std::string> declared;
    for (const LayoutInfo& layout : layouts) {
        if (declared.insert(layout.name).second) {
            text += packed_struct(snake_case(layout.name) + "_t", layout);
        }
    }
    return make_package(interface.name, text);
}

std::string linker_symbols() {
    std::string text = "/* Generated from the C++ declarations. Do not edit. */\n";
    for (const Constant& constant : kConstants) {
        text += fmt::format("storm_{} = {:#x};\n", snake_case(constant.name), constant.value);
    }
    return text;
}

}  // namespace stormsim
