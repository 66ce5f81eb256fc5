#include "rtl_bridge/exercise/storm_program.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>

namespace stormsim::assembler {

Program echo(u32 section_bytes) {
    Program program;
    program.add("lhu", {1, kMessageRegister, 0, offsetof(MessageHeader, bytes)});
    program.add("addi", {2, 1, 0, kBeatBytes - 1}).add("andi", {2, 2, 0, -kBeatBytes});
    const u32 loop = program.pc();
    program.add("addi", {1, 1, 0, -4U}).add("add", {3, 1, kMessageRegister}).add("lw", {4, 3});
    program.add("add", {3, 1, kOutboxRegister}).add("sw", {0, 3, 4});
    program.add("add", {3, 3, 2}).add("sw", {0, 3, 4});
    program.add("bne", {0, 1, 0, loop - program.pc()});
    if (section_bytes != 0) {
        program.add("sb", {0, kSectionRegister, kStormRegister, 0});
        program.add("sb", {0, kSectionRegister, kStormRegister, section_bytes - 1});
    }
    return program.add("add", {2, 2, 2}).finish(2);
}

RandomProgram::RandomProgram(u64 seed, bool with_bit_manipulation) : random_(seed, Random::Stream::Stimulus) {
    std::ranges::generate(initial, [&] { return static_cast<u8>(random_.next()); });
    expected = initial;
    std::generate(in_use_.begin() + 1, in_use_.end(), [&] { return 1 + below(kStormRegister); });
    choose_cells();
    for (u32 step = 0; step < kSteps; ++step) {
        if (step % 8 == 0) {
            std::for_each(in_use_.begin() + 1, in_use_.end(), [&](u32 rd) { set(rd, value()); });
        }
        const Instruction* instruction = nullptr;
        do {
            instruction = &instructions()[below(instructions().size())];
        } while (instruction->manipulates_bits() && !with_bit_manipulation);
        drawn_ = {instruction->name, program.pc()};
        const u32 rd = any_register();
        add_step(*instruction, rd);
        if (below(2) == 0 || instruction->name == "fence") {
            observe(rd);
        }
    }
    std::ranges::for_each(in_use_, [&](u32 rd) { observe(rd); });
    for (const Cell& cell : cells_) {
        drawn_ = {"lw", program.pc()};
        program.set(1, cell.address).add("lw", {1, 1});
        write(1, cell.value);
        observe(1);
        if (const u32 offset = cell.address - storm_abi::kSectionBase; offset < kMostSectionBytes) {
            std::memcpy(&expected[offset], &cell.value, sizeof cell.value);
        }
    }
    program.finish();
}

u32 RandomProgram::value() {
    switch (below(4)) {
        case 0: return below(u64{1} << 32U);
        case 1: {
            const u32 bits = below(u64{1} << 32U);
            return below(2) == 0 ? bits >> below(32) : bits << below(32);
        }
        default: return kEdgeValues[below(std::size(kEdgeValues))];
    }
}

u32 RandomProgram::gap(u32 most_bits) {
    const bool has_room = program.pc() < storm_abi::kImageBase + storm_abi::kImageBytes / 4;
    return has_room && below(16) == 0 ? below((1U << (1 + below(most_bits))) - 1) * 63 / 64 : below(3);
}

void RandomProgram::fill(u32 words) {
    // These may be fetched, and must have no effect: a store that is forbidden, and an illegal instruction.
    const u32 store = Program().add("sw", {}).image().words.back();
    for (u32 word = 0; word < words; ++word) {
        program.add_word(word % 2 == 0 ? store : 0);
    }
}

/// Pairs of words whose addresses differ in one bit, to show a memory that confuses them.
void RandomProgram::choose_cells() {
    constexpr u32 kSpareBytes = 256;  // Of the section, after the results
    static_assert(4 * (kSteps + 16) <= kMostSectionBytes - kSpareBytes);
    const Cell memories[] = {{storm_abi::kSectionBase + kMostSectionBytes - kSpareBytes, kSpareBytes},
                             {storm_abi::kOutboxBase, kOutboxBytes},
                             {storm_abi::kStackBase, storm_abi::kStackBytes}};
    for (const auto [base, bytes] : memories) {
        const u32 offset = 4 * below(bytes / 4);
        for (const u32 each : {offset, offset ^ (4U << below(std::countr_zero(bytes / 4)))}) {
            const Cell& cell = cells_.emplace_back(Cell{base + each, value()});
            program.set(1, cell.address).set(2, cell.value).add("sw", {0, 1, 2});
        }
    }
}

void RandomProgram::observe(u32 rd) {
    const auto offset = static_cast<u32>(4 * origins.size());
    program.add("sw", {.rs1 = kSectionRegister, .rs2 = rd, .imm = offset});
    std::memcpy(&expected[offset], &registers_[rd], sizeof(u32));
    origins.push_back(drawn_);
}

void RandomProgram::add_step(const Instruction& instruction, u32 rd) {
    const u32 rs1 = any_register();
    const u32 rs2 = any_register();
    const auto compute = [&](Operands operands, u32 a, u32 b) {
        program.add(instruction.name, operands);
        write(rd, instruction.compute(a, b));
    };
    const auto with_immediate = [&](u32 imm) { compute({rd, rs1, 0, imm}, registers_[rs1], imm); };
    switch (instruction.format) {
        case Format::Register: return compute({rd, rs1, rs2}, registers_[rs1], registers_[rs2]);
        case Format::Immediate: return with_immediate(immediate());
        case Format::Shift: return with_immediate(below(32));
        case Format::Unary: return with_immediate(0);
        case Format::Upper: {
            const u32 imm = value() & ~0xfffU;
            return compute({.rd = rd, .imm = imm}, program.pc(), imm);
        }
        case Format::Load:
        case Format::Store: return add_access(instruction, rd);
        case Format::Branch: return add_branch(instruction, rd);
        case Format::Other: break;
    }
    if (instruction.name == "fence") {
        program.add("fence", {rd, rs1});  // Its register fields are reserved, and must be ignored
    } else {
        add_jump(instruction, rd);
    }
}

void RandomProgram::add_access(const Instruction& instruction, u32 rd) {
    const bool loads = instruction.format == Format::Load;
    const u32 word = below(program.image().words.size());
    Cell constant{storm_abi::kImageBase + 4 * word, program.image().words[word]};
    Cell& cell = loads && below(6) == 0 ? constant : cells_[below(cells_.size())];
    const u32 byte = below(4 / instruction.bytes) * instruction.bytes;
    u32 base = kSectionRegister;
    u32 imm = cell.address + byte - storm_abi::kSectionBase;
    if (imm >= kMostSectionBytes || below(4) == 0) {
        base = writable_register();
        imm = immediate();
        set(base, cell.address + byte - imm);
    }
    if (loads) {
        program.add(instruction.name, {rd, base, 0, imm});
        write(rd, instruction.compute(cell.value >> 8 * byte, 0));
    } else {
        program.add(instruction.name, {0, base, rd, imm});
        std::memcpy(reinterpret_cast<u8*>(&cell.value) + byte, &registers_[rd], instruction.bytes);
    }
}

void RandomProgram::add_branch(const Instruction& branch, u32 rd) {
    const u32 rs1 = any_register();
    const u32 rs2 = any_register();
    const bool taken = branch.compute(registers_[rs1], registers_[rs2]) != 0;
    const bool backward = below(2) == 0;
    const u32 words = gap(10);
    if (backward) {
        program.add("jal", {.imm = 12 + 4 * words}).add("addi", {rd, rd, 0, 1});
        program.add("jal", {.imm = 8 + 4 * words});
        fill(words);
        program.add(branch.name, {0, rs1, rs2, -(8 + 4 * words)});
    } else {
        program.add(branch.name, {0, rs1, rs2, words == 0 ? 8 : 12 + 4 * words}).add("addi", {rd, rd, 0, 1});
        if (words != 0) {
            program.add("jal", {.imm = 4 + 4 * words});
            fill(words);
        }
    }
    write(rd, registers_[rd] + (taken == backward ? 1 : 0));
}

void RandomProgram::add_jump(const Instruction& jump, u32 rd) {
    const u32 words = gap(14);
    const bool backward = below(2) == 0;
    const u32 landing = program.pc() + 4;
    const u32 jump_bytes = jump.name == "jal" ? 4 : 12;
    if (backward) {
        program.add("jal", {.imm = 8 + 4 * words}).add("jal", {.imm = 4 + 4 * words + jump_bytes});
        fill(words);
    }
    const u32 target = backward ? landing : program.pc() + jump_bytes + 4 * words;
    if (jump.name == "jal") {
        program.add("jal", {.rd = rd, .imm = target - program.pc()});
    } else {
        const u32 base = writable_register();
        const u32 imm = immediate();
        set(base, target + below(2) - imm);  // JALR ignores bit 0 of its target
        program.add("jalr", {rd, base, 0, imm});
    }
    write(rd, program.pc());
    fill(backward ? 0 : words);
}

}  // namespace stormsim::assembler
