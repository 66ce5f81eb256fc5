// The RTL core, against arithmetic.

#include <gmock/gmock.h>

#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "rtl_bridge/exercise/storm_program.h"
#include "rtl_bridge/testing/program.h"

namespace stormsim::testing {
namespace {

u32 word_at(const u8* bytes, u32 offset) {
    u32 word = 0;
    std::memcpy(&word, bytes + offset, sizeof word);
    return word;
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
        for (const u32 a : kEdgeValues) {
            for (const u32 b : kEdgeValues) {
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
