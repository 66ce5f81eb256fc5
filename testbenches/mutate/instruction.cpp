#include "testbenches/mutate/instruction.h"

#include <fmt/core.h>

#include <algorithm>

namespace stormsim {
namespace {

enum class Operands : u8 { Registers, Immediate, Shift, OneRegister, Load, Store, Branch, Upper, Jump };

struct Encoding {
    std::string_view name;
    Operands operands;
    u32 bits;
    std::string_view opposite{};  ///< What an operator or condition mutation makes of it

    [[nodiscard]] u32 mask() const {
        using enum Operands;
        return operands == Upper || operands == Jump        ? 0x0000007f
               : operands == OneRegister                    ? 0xfff0707f
               : operands == Registers || operands == Shift ? 0xfe00707f
                                                            : 0x0000707f;
    }
};

using enum Operands;

// clang-format off
constexpr Encoding kEncodings[] = {
    {"lui", Upper, 0x37, "auipc"},            {"auipc", Upper, 0x17, "lui"},
    {"jal", Jump, 0x6f},                      {"jalr", Load, 0x67},
    {"beq", Branch, 0x0063, "bne"},           {"bne", Branch, 0x1063, "beq"},
    {"blt", Branch, 0x4063, "bge"},           {"bge", Branch, 0x5063, "blt"},
    {"bltu", Branch, 0x6063, "bgeu"},         {"bgeu", Branch, 0x7063, "bltu"},
    {"lb", Load, 0x0003},                     {"lh", Load, 0x1003},
    {"lw", Load, 0x2003},                     {"lbu", Load, 0x4003},
    {"lhu", Load, 0x5003},                    {"sb", Store, 0x0023},
    {"sh", Store, 0x1023},                    {"sw", Store, 0x2023},
    {"addi", Immediate, 0x0013, "andi"},      {"xori", Immediate, 0x4013, "ori"},
    {"slti", Immediate, 0x2013, "addi"},      {"sltiu", Immediate, 0x3013, "addi"},
    {"ori", Immediate, 0x6013, "andi"},       {"andi", Immediate, 0x7013, "ori"},
    {"slli", Shift, 0x00001013, "srli"},      {"srli", Shift, 0x00005013, "slli"},
    {"srai", Shift, 0x40005013, "srli"},      {"rori", Shift, 0x60005013, "srli"},
    {"add", Registers, 0x00000033, "sub"},    {"sub", Registers, 0x40000033, "add"},
    {"sll", Registers, 0x00001033, "srl"},    {"srl", Registers, 0x00005033, "sll"},
    {"sra", Registers, 0x40005033, "srl"},    {"xor", Registers, 0x00004033, "or"},
    {"slt", Registers, 0x00002033, "sub"},    {"sltu", Registers, 0x00003033, "sub"},
    {"or", Registers, 0x00006033, "and"},     {"and", Registers, 0x00007033, "or"},
    {"mul", Registers, 0x02000033, "add"},    {"mulh", Registers, 0x02001033, "mulhu"},
    {"mulhsu", Registers, 0x02002033, "mulh"}, {"mulhu", Registers, 0x02003033, "mulh"},
    {"div", Registers, 0x02004033, "rem"},    {"divu", Registers, 0x02005033, "remu"},
    {"rem", Registers, 0x02006033, "div"},    {"remu", Registers, 0x02007033, "divu"},
    {"sh1add", Registers, 0x20002033, "add"}, {"sh2add", Registers, 0x20004033, "add"},
    {"sh3add", Registers, 0x20006033, "add"}, {"andn", Registers, 0x40007033, "and"},
    {"orn", Registers, 0x40006033, "or"},     {"xnor", Registers, 0x40004033, "xor"},
    {"min", Registers, 0x0a004033, "max"},    {"minu", Registers, 0x0a005033, "maxu"},
    {"max", Registers, 0x0a006033, "min"},    {"maxu", Registers, 0x0a007033, "minu"},
    {"rol", Registers, 0x60001033, "ror"},    {"ror", Registers, 0x60005033, "rol"},
    {"clz", OneRegister, 0x60001013, "ctz"},  {"ctz", OneRegister, 0x60101013, "clz"},
    {"cpop", OneRegister, 0x60201013, "clz"}, {"sext.b", OneRegister, 0x60401013, "sext.h"},
    {"sext.h", OneRegister, 0x60501013, "zext.h"}, {"zext.h", OneRegister, 0x08004033, "sext.h"},
    {"orc.b", OneRegister, 0x28705013, "rev8"},    {"rev8", OneRegister, 0x69805013, "orc.b"},
};
// clang-format on

constexpr const char* kRegisterNames[] = {
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0",  "a1",  "a2", "a3", "a4", "a5",
    "a6",   "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6"};
constexpr u32 kNop = 0x13;
constexpr u32 kRdBits = 0xf80;

const Encoding* opcode_of(u32 word) {
    const auto* found = std::ranges::find_if(
        kEncodings, [&](const Encoding& opcode) { return (word & opcode.mask()) == opcode.bits; });
    return found != std::end(kEncodings) ? found : nullptr;
}

i32 bits_of(u32 word, u32 high, u32 low) {
    return static_cast<i32>(word >> low & ((2U << (high - low)) - 1));
}

std::string operand_text(Operands operands, u32 word) {
    const char* rd = kRegisterNames[bits_of(word, 11, 7)];
    const char* rs1 = kRegisterNames[bits_of(word, 19, 15)];
    const char* rs2 = kRegisterNames[bits_of(word, 24, 20)];
    const i32 sign = -bits_of(word, 31, 31);
    const i32 immediate = static_cast<i32>(word) >> 20;
    switch (operands) {
        case Registers: return fmt::format("{},{},{}", rd, rs1, rs2);
        case Immediate: return fmt::format("{},{},{}", rd, rs1, immediate);
        case Shift: return fmt::format("{},{},{:#x}", rd, rs1, bits_of(word, 24, 20));
        case OneRegister: return fmt::format("{},{}", rd, rs1);
        case Load: return fmt::format("{},{}({})", rd, immediate, rs1);
        case Store: return fmt::format("{},{}({})", rs2, (immediate & ~31) | bits_of(word, 11, 7), rs1);
        case Upper: return fmt::format("{},{:#x}", rd, bits_of(word, 31, 12));
        case Branch:
            return fmt::format("{},{},.{:+}", rs1, rs2,
                               sign << 12 | bits_of(word, 7, 7) << 11 | bits_of(word, 30, 25) << 5 |
                                   bits_of(word, 11, 8) << 1);
        case Jump: break;
    }
    return fmt::format(
        "{},.{:+}", rd,
        sign << 20 | bits_of(word, 19, 12) << 12 | bits_of(word, 20, 20) << 11 | bits_of(word, 30, 21) << 1);
}

/// The lowest bit of the constant. An access moves to the neighbour of its size, since a trap for
/// misalignment would be too easy to catch.
std::optional<u32> constant_bit(const Encoding& opcode, u32 word) {
    const u32 log_size = bits_of(word, 13, 12);
    switch (opcode.operands) {
        case Immediate:
        case Shift: return 20;
        case Upper: return 12;
        case Load: return opcode.name == "jalr" ? 22 : 20 + log_size;
        case Store: return 7 + log_size;
        default: return std::nullopt;
    }
}

}  // namespace

std::optional<std::string> disassembled(u32 word) {
    const Encoding* opcode = opcode_of(word);
    if (opcode == nullptr) {
        return std::nullopt;
    }
    return word == kNop ? "nop" : fmt::format("{} {}", opcode->name, operand_text(opcode->operands, word));
}

std::vector<std::pair<MutationKind, u32>> instruction_changes(u32 word) {
    const Encoding* opcode = opcode_of(word);
    if (opcode == nullptr || word == kNop) {
        return {};
    }
    std::vector<std::pair<MutationKind, u32>> changes = {{MutationKind::Statement, kNop}};
    const bool loads_zero = (word & ~kRdBits) == kNop;  // No operator makes another value of two zeros
    if (!opcode->opposite.empty() && !loads_zero) {
        changes.emplace_back(opcode->operands == Branch ? MutationKind::Condition : MutationKind::Operator,
                             (word & ~opcode->mask()) |
                                 std::ranges::find(kEncodings, opcode->opposite, &Encoding::name)->bits);
    }
    if (const auto bit = constant_bit(*opcode, word)) {
        changes.emplace_back(MutationKind::Constant, word ^ 1U << *bit);
    }
    return changes;
}

}  // namespace stormsim
