// The RTL core, against arithmetic.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "models/base/random.h"
#include "rtl_bridge/testing/program.h"

namespace stormsim::testing {
namespace {

using ::testing::HasSubstr;

constexpr u32 kEdges[] = {0,          1,          2,          31,         32,         0x7f,
                          0x80,       0x7fff,     0x8000,     0x00ff0100, 0x7fffffff, 0x80000000,
                          0x80000001, 0xaaaaaaaa, 0xfffffffe, 0xffffffff};

u32 word_at(const u8* bytes, u32 offset) {
    u32 word = 0;
    std::memcpy(&word, bytes + offset, sizeof word);
    return word;
}

/// Writes a random program, and works out what it must leave in the section. It uses so few registers that
/// most instructions depend on one just before.
class RandomProgram {
  public:
    explicit RandomProgram(u64 seed) : random_(seed, Random::Stream::Test) {
        for (u8& byte : initial) {
            byte = static_cast<u8>(random_.next());
        }
        expected = initial;
        for (u32 step = 0; step < kSteps; ++step) {
            if (step % 8 == 0) {
                refill_registers();
            }
            const u32 rd = add_step();
            if (below(2) == 0) {
                observe(rd);
            }
        }
        for (u32 rd = 0; rd < kRegisters; ++rd) {
            observe(rd);
        }
        program.finish();
    }

    Program program;
    std::array<u8, kMostSectionBytes> initial{};
    std::array<u8, kMostSectionBytes> expected{};

  private:
    static constexpr u32 kSteps = 200;
    static constexpr u32 kRegisters = 5;
    static constexpr u32 kScratchBytes = 16;

    u32 below(u64 bound) { return static_cast<u32>(random_.below(bound)); }
    u32 value() { return below(2) == 0 ? kEdges[below(std::size(kEdges))] : below(u64{1} << 32U); }

    void refill_registers() {
        for (u32 rd = 1; rd < kRegisters; ++rd) {
            program.set(rd, write(rd, value()));
        }
    }

    u32 write(u32 rd, u32 result) { return registers_[rd] = rd == 0 ? 0 : result; }

    void store(std::string_view name, u32 bytes, u32 rs2, u32 offset) {
        program.add(name, {.rs1 = kSectionRegister, .rs2 = rs2, .imm = offset});
        std::memcpy(expected.data() + offset, &registers_[rs2], bytes);
    }

    void observe(u32 rd) { store("sw", 4, rd, kScratchBytes + 4 * observed_++); }

    u32 add_step() {
        const Instruction& instruction = instructions()[below(instructions().size())];
        const u32 rd = below(kRegisters);
        const u32 rs1 = below(kRegisters);
        const u32 rs2 = below(kRegisters);
        const auto compute = [&](Operands operands, u32 a, u32 b) {
            program.add(instruction.name, operands);
            write(rd, instruction.compute(a, b));
        };
        const auto with_immediate = [&](u32 imm) { compute({rd, rs1, 0, imm}, registers_[rs1], imm); };
        const auto address = [&] { return below(kScratchBytes / instruction.bytes) * instruction.bytes; };
        switch (instruction.format) {
            case Format::Register: compute({rd, rs1, rs2}, registers_[rs1], registers_[rs2]); break;
            case Format::Immediate: with_immediate(static_cast<i32>(value()) << 20 >> 20); break;
            case Format::Shift: with_immediate(below(32)); break;
            case Format::Unary: with_immediate(0); break;
            case Format::Upper: {
                const u32 imm = value() & ~0xfffU;
                compute({.rd = rd, .imm = imm}, program.pc(), imm);
                break;
            }
            case Format::Load: {
                // The address is computed just before, and the offset is negative.
                const u32 offset = address();
                const u32 base = 1 + below(kRegisters - 1);
                program.add("addi", {base, kSectionRegister, 0, offset + 100});
                write(base, storm_abi::kSectionBase + offset + 100);
                compute({rd, base, 0, -100U}, word_at(expected.data(), offset), 0);
                break;
            }
            case Format::Store: store(instruction.name, instruction.bytes, rs2, address()); break;
            case Format::Branch: add_branch(instruction, rd, rs1, rs2); break;
            case Format::Other: add_other(instruction, rd); break;
        }
        return rd;
    }

    void add_branch(const Instruction& branch, u32 rd, u32 rs1, u32 rs2) {
        const bool taken = branch.compute(registers_[rs1], registers_[rs2]) != 0;
        const bool backward = below(2) == 0;
        if (backward) {
            program.add("jal", {.imm = 12}).add("addi", {rd, rd, 0, 1}).add("jal", {.imm = 8});
            program.add(branch.name, {0, rs1, rs2, -8U});
        } else {
            program.add(branch.name, {0, rs1, rs2, 8}).add("addi", {rd, rd, 0, 1});
        }
        write(rd, registers_[rd] + (taken == backward ? 1 : 0));
    }

    void add_other(const Instruction& instruction, u32 rd) {
        if (instruction.name == "fence") {
            program.add("fence", {});
            return;
        }
        if (instruction.name == "jal") {
            program.add("jal", {.rd = rd, .imm = 12});
        } else {
            // JALR ignores bit 0 of its target.
            program.add("auipc", {.rd = 1}).add("jalr", {.rd = rd, .rs1 = 1, .imm = 16 + below(2)});
            write(1, program.pc() - 8);
        }
        write(rd, program.pc());
        // These are fetched, and must have no effect.
        program.add("sw", {}).add_word(0);
    }

    Random random_;
    std::array<u32, kRegisters> registers_{};
    u32 observed_ = 0;
};

TEST(Core, RunsRandomProgramsOfEveryInstruction) {
    for (u64 seed = 1; seed <= 300; ++seed) {
        const RandomProgram test(seed);
        const RtlOutput output = activate(test.program, test.initial);
        ASSERT_EQ(output.failure, "") << "seed " << seed;
        for (u32 offset = 0; offset < kMostSectionBytes; offset += 4) {
            ASSERT_EQ(word_at(output.section, offset), word_at(test.expected.data(), offset))
                << "seed " << seed << ", offset " << offset;
        }
    }
}

TEST(Core, ComputesEveryPairOfEdgeValuesInTheSameTime) {
    for (const Instruction& instruction : instructions()) {
        if (instruction.format != Format::Register && instruction.format != Format::Unary) {
            continue;
        }
        Program program;
        program.add("lw", {1, kSectionRegister, 0, 0}).add("lw", {26, kSectionRegister, 0, 4});
        program.add(instruction.name, {17, 1, instruction.format == Format::Register ? 26U : 0U});
        program.add("sw", {0, kSectionRegister, 17}).finish();
        const auto storm = make_bundled_storm({.image = program.image()});
        const Cycles cycles = activate(*storm, std::array<u8, 8>{}).cycles;
        for (const u32 a : kEdges) {
            for (const u32 b : kEdges) {
                const RtlOutput output = activate(*storm, std::bit_cast<std::array<u8, 8>>(std::array{a, b}));
                ASSERT_EQ(word_at(output.section, 0), instruction.compute(a, b))
                    << instruction.name << std::hex << ' ' << a << ", " << b;
                ASSERT_EQ(output.cycles, cycles);
            }
        }
    }
}

TEST(Core, TakesTheDocumentedCycles) {
    const auto cycles = [](Program program) {
        const auto run = [](Program& whole) { return activate(whole.finish(), std::array<u8, 8>{}).cycles; };
        Program empty;
        return (run(program) - run(empty)).count();
    };
    const Operands load{1, kSectionRegister};
    EXPECT_EQ(cycles(Program().add("addi", {1}).add("add", {2, 1, 1})), 2);
    EXPECT_EQ(cycles(Program().add("lw", load).add("add", {2})), 2);
    EXPECT_EQ(cycles(Program().add("lw", load).add("add", {2, 1})), 3);
    EXPECT_EQ(cycles(Program().add("mul", {1}).add("add", {2})), 2);
    EXPECT_EQ(cycles(Program().add("mul", {1}).add("add", {2, 0, 1})), 3);
    EXPECT_EQ(cycles(Program().add("div", {1})), 34);
    EXPECT_EQ(cycles(Program().add("jal", {.imm = 4})), 2);
    EXPECT_EQ(cycles(Program().add("auipc", {1}).add("jalr", {0, 1, 0, 8})), 1 + 3);
    EXPECT_EQ(cycles(Program().add("bne", {.imm = 4})), 1);
    EXPECT_EQ(cycles(Program().add("beq", {.imm = 4})), 3);
    // A loop of ten passes: its branch takes two cycles nine times, and three on the way out.
    EXPECT_EQ(
        cycles(Program().add("addi", {1, 0, 0, 10}).add("addi", {1, 1, 0, -1U}).add("bne", {0, 1, 0, -4U})),
        1 + 10 + 9 * 2 + 3);
}

TEST(Core, TrapsOnIllegalInstructions) {
    // Zero, all ones, ECALL, EBREAK, RDCYCLE, LD, SD, SLLI by 32, AMOADD.W, CLMUL, BSET, PACK, FENCE.I, C.NOP
    for (const u32 word : {0x0U, 0xffffffffU, 0x73U, 0x100073U, 0xc0002073U, 0x3003U, 0x3023U, 0x2001013U,
                           0x202fU, 0xa001033U, 0x28001033U, 0x8104033U, 0x100fU, 0x10001U}) {
        Program program;
        const u32 pc = program.pc();
        EXPECT_EQ(activate(program.add_word(word).finish()).failure,
                  fmt::format("trap: illegal instruction at pc {:#x}", pc))
            << std::hex << word;
    }
}

TEST(Core, TrapsOnJumpsOutOfTheImage) {
    for (const u32 target :
         {0U, storm_abi::kImageBase + 2, storm_abi::kImageBase + 0x100, storm_abi::kSectionBase}) {
        EXPECT_EQ(activate(Program().set(1, target).add("jalr", {0, 1}).finish()).failure,
                  fmt::format("trap: no instruction at pc {:#x}", target));
    }
}

TEST(Core, TrapsOnBadAccesses) {
    using namespace storm_abi;  // NOLINT(google-build-using-namespace)
    const auto access = [](std::string_view name, u32 address) {
        return activate(Program().set(1, address).add(name, {.rs1 = 1}).finish(), std::array<u8, 40>{})
            .failure;
    };
    EXPECT_THAT(access("lw", kSectionBase + 2), HasSubstr("misaligned access to 0x30000002"));
    EXPECT_THAT(access("sh", kSectionBase + 1), HasSubstr("misaligned access to 0x30000001"));
    for (const u32 end : {kMessageBase + kMostMessageSize, kSectionBase + 40, kOutboxBase + kOutboxBytes,
                          kStackBase + kStackBytes}) {
        EXPECT_EQ(access("lb", end - 1), "");
        EXPECT_THAT(access("lb", end), HasSubstr(fmt::format("forbidden access to {:#x}", end)));
    }
    for (const u32 address : {0U, kImageBase, kMessageBase, kStackBase - 4, kStartRegister}) {
        EXPECT_THAT(access("sw", address), HasSubstr("forbidden access")) << std::hex << address;
    }
    for (const u32 address : {0U, kImageBase + 0x100, kStartRegister, kFinishRegister}) {
        EXPECT_THAT(access("lw", address), HasSubstr("forbidden access")) << std::hex << address;
    }
}

TEST(Core, ReadsConstantsAndKeepsBytesOnItsStack) {
    Program program;
    program.set(1, storm_abi::kImageBase).set(2, storm_abi::kStackBase);
    program.add("lw", {3, 1, 0, 4}).add("sw", {0, 2, 3}).add("sb", {0, 2, 0, 3}).add("lw", {4, 2});
    program.add("sw", {0, kSectionRegister, 4}).finish();
    EXPECT_EQ(word_at(activate(program, std::array<u8, 8>{}).section, 0),
              program.image().words[1] & 0xffffffU);
}

TEST(ImageLibrary, CopiesAndFillsAtEveryAlignment) {
    const auto storm = make_bundled_storm({.image = memory_microcode()});
    std::array<u8, 128> section{};
    std::iota(section.begin(), section.end(), u8{1});
    Message message{.header = {.bytes = sizeof(MessageHeader) + 12}};
    for (u32 alignments = 0; alignments < 16; ++alignments) {
        for (u32 bytes = 0; bytes < 54; ++bytes) {
            const std::array<u32, 3> arguments{4 + alignments % 4, 64 + alignments / 4, bytes};
            std::memcpy(message.body_bytes, arguments.data(), sizeof arguments);
            auto expected = section;
            std::memcpy(&expected[arguments[0]], &section[arguments[1]], bytes);
            ASSERT_EQ(std::memcmp(activate(*storm, section, message, StormId::T).section, &expected, 128), 0);
            std::memset(&expected[arguments[0]], static_cast<int>(arguments[1]), bytes);
            ASSERT_EQ(std::memcmp(activate(*storm, section, message, StormId::C).section, &expected, 128), 0);
        }
    }
}

}  // namespace
}  // namespace stormsim::testing
