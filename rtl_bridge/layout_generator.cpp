// Runs at build time. Writes the layouts and constants of the C++ as a SystemVerilog package, and the
// memory map as symbols for the linker.

#include <fmt/core.h>

#include <cctype>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include "models/context/catalogue.h"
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

constexpr const char* kObjectNames[kObjectTypes] = {"Qp", "Cq", "Key", "Function"};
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

/// `fragments[1].address` becomes `fragments__1__address`.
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

std::string package() {
    std::string text = R"(// Generated from the C++ declarations. Do not edit.
//
// Byte 0 of a layout is bits 7:0, so members are listed last to first. Their names are escaped because
// some are keywords; the others can be used without the backslash.
package storm_layout_pkg;

)";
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
    text += enumeration("object_type_e", 8, "Object", kObjectNames);
    text += enumeration("message_kind_e", 8, "Kind", kinds);

    text += packed_struct("header_t", header_layout());
    for (const LayoutInfo& layout : message_layouts()) {
        text += packed_struct(snake_case(layout.name) + "_body_t", layout);
    }
    for (const StormId storm : kStorms) {
        for (u8 type = 0; type < kObjectTypes; ++type) {
            if (const LayoutInfo* layout = section_layout(storm, ObjectType{type})) {
                text += packed_struct(
                    fmt::format("{}_{}_section_t", name_of(storm), snake_case(kObjectNames[type])), *layout);
            }
        }
    }
    return text + "\nendpackage\n";
}

std::string linker_symbols() {
    std::string text = "/* Generated from the C++ declarations. Do not edit. */\n";
    for (const Constant& constant : kConstants) {
        text += fmt::format("storm_{} = {:#x};\n", snake_case(constant.name), constant.value);
    }
    return text;
}

bool write(const char* path, const std::string& text) {
    std::ofstream file(path);
    if (!(file << text).flush()) {
        std::perror(path);
    }
    return file.good();
}

}  // namespace
}  // namespace stormsim

int main(int argc, char** argv) {
    if (argc != 3) {
        fmt::print(stderr, "usage: layout_generator PACKAGE.sv SYMBOLS.ld\n");
        return 2;
    }
    const bool written =
        stormsim::write(argv[1], stormsim::package()) && stormsim::write(argv[2], stormsim::linker_symbols());
    return written ? 0 : 1;
}
