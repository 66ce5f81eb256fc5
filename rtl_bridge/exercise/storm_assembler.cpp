#include "rtl_bridge/exercise/storm_assembler.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <unordered_map>

namespace stormsim {

/// Defined by the build.
std::span<const u8> encodings_file();

namespace assembler {
namespace {

#define MEANING(expression)                                       \
    [](u32 first, u32 second) {                                   \
        [[maybe_unused]] const u64 a = first;                     \
        [[maybe_unused]] const u64 b = second;                    \
        [[maybe_unused]] const i64 sa = static_cast<i32>(first);  \
        [[maybe_unused]] const i64 sb = static_cast<i32>(second); \
        return static_cast<u32>(expression);                      \
    }
#define REGISTER(name, meaning) {#name, Format::Register, 0, MEANING(meaning)},
#define IMMEDIATE(name, meaning) {#name, Format::Immediate, 0, MEANING(meaning)},
#define SHIFT(name, meaning) {#name, Format::Shift, 0, MEANING(meaning)},
#define UNARY(name, meaning) {#name, Format::Unary, 0, MEANING(meaning)},
#define UPPER(name, meaning) {#name, Format::Upper, 0, MEANING(meaning)},
#define LOAD(name, bytes, meaning) {#name, Format::Load, bytes, MEANING(meaning)},
#define STORE(name, bytes) {#name, Format::Store, bytes},
#define BRANCH(name, meaning) {#name, Format::Branch, 0, MEANING(meaning)},
#define OTHER(name, ...) {#name, Format::Other},

constexpr Instruction kInstructions[] = {
#include "rtl_bridge/exercise/storm_instructions.inc"
};

/// Bits `high` to `low` of `value`, moved to start at bit `to`.
u32 bits(u32 value, u32 high, u32 low, u32 to) { return (value << (31 - high) >> (31 - high + low)) << to; }

u32 place_immediate(const Instruction& instruction, u32 imm) {
    if (instruction.name == "jal") {
        return bits(imm, 20, 20, 31) | bits(imm, 10, 1, 21) | bits(imm, 11, 11, 20) | bits(imm, 19, 12, 12);
    }
    switch (instruction.format) {
        case Format::Upper: return imm;
        case Format::Store: return bits(imm, 11, 5, 25) | bits(imm, 4, 0, 7);
        case Format::Branch:
            return bits(imm, 12, 12, 31) | bits(imm, 10, 5, 25) | bits(imm, 4, 1, 8) | bits(imm, 11, 11, 7);
        default: return bits(imm, 11, 0, 20);
    }
}

}  // namespace

u32 Instruction::fixed_bits() const {
    switch (format) {
        case Format::Register:
        case Format::Shift: return 0xfe00707f;
        case Format::Unary: return 0xfff0707f;
        default: return format == Format::Upper || name == "jal" ? 0x7f : 0x707f;
    }
}

bool Instruction::manipulates_bits() const {
    const u32 funct7 = encoding >> 25U;
    return funct7 > 1 && name != "sub" && name != "sra" && name != "srai" && name != "fence";
}

std::span<const Instruction> instructions() {
    static const std::vector<Instruction> all = [] {
        const MicrocodeImage assembled = MicrocodeImage::from_elf(encodings_file(), "encodings");
        std::vector<Instruction> list(std::begin(kInstructions), std::end(kInstructions));
        if (assembled.words.size() != list.size()) {
            throw std::logic_error("a line of storm_instructions.inc is not one instruction");
        }
        for (size_t index = 0; index < list.size(); ++index) {
            list[index].encoding = assembled.words[index];
        }
        return list;
    }();
    return all;
}

Program::Program() {
    add("lui", {.rd = kMessageRegister, .imm = storm_abi::kMessageBase});
    add("lui", {.rd = kOutboxRegister, .imm = storm_abi::kOutboxBase});
    add("lui", {.rd = kSectionRegister, .imm = storm_abi::kSectionBase});
    add("lui", {.rd = kControlRegister, .imm = storm_abi::kStartRegister});
    add("lw", {.rd = kStormRegister, .rs1 = kControlRegister});
}

Program& Program::add(std::string_view name, Operands operands) {
    static const auto by_name = [] {
        std::unordered_map<std::string_view, const Instruction*> all;
        for (const Instruction& each : instructions()) {
            all[each.name] = &each;
        }
        return all;
    }();
    const Instruction* const instruction = by_name.at(name);
    return add_word(instruction->encoding | operands.rd << 7U | operands.rs1 << 15U | operands.rs2 << 20U |
                    place_immediate(*instruction, operands.imm));
}

Program& Program::add_word(u32 word) {
    image_.words.push_back(word);
    return *this;
}

Program& Program::set(u32 rd, u32 value) {
    const u32 upper = (value + 0x800) & ~0xfffU;
    return add("lui", {.rd = rd, .imm = upper}).add("addi", {.rd = rd, .rs1 = rd, .imm = value - upper});
}

Program& Program::finish(u32 used) {
    add("sw", {.rs1 = kControlRegister,
               .rs2 = used,
               .imm = storm_abi::kFinishRegister - storm_abi::kStartRegister});
    return add("jal", {.imm = storm_abi::kImageBase - pc()});
}

u32 Program::pc() const {
    return storm_abi::kImageBase + static_cast<u32>(image_.words.size() * sizeof(u32));
}

}  // namespace assembler
}  // namespace stormsim
