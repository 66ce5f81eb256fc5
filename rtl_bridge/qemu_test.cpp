// Random programs on qemu-riscv32, on the RTL core, and in the reference that `exercise` checks cores with.

#include <elf.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <iostream>
#include <set>

#include "models/io/process.h"
#include "models/io/scratch_folder.h"
#include "rtl_bridge/exercise/storm_program.h"
#include "rtl_bridge/testing/program.h"

namespace stormsim::testing {
namespace {

/// Random programs never read their message, so the loader can live there.
constexpr u32 kLoaderBase = storm_abi::kMessageBase;

/// Takes a length, an image and a section from standard input, and jumps to the image. That comes back to
/// the loader's second word, which writes the section out.
std::vector<u32> loader() {
    constexpr u32 kEcall = 0x73;
    constexpr u32 kFenceI = 0x100f;
    constexpr u32 kRead = 63;
    constexpr u32 kWrite = 64;
    constexpr u32 kExit = 93;
    Program code;
    const auto prologue = static_cast<std::ptrdiff_t>(code.image().words.size());
    const auto call = [&](u32 number, u32 buffer) {
        code.set(10, number == kWrite ? 1 : 0).set(11, buffer).set(17, number).add_word(kEcall);
    };
    code.add("jal", {.imm = 40}).set(12, kMostSectionBytes);
    call(kWrite, storm_abi::kSectionBase);
    code.set(12, 4);
    call(kRead, storm_abi::kStackBase);
    code.add("bne", {0, 10, 0, 16}).set(17, kExit).add_word(kEcall).add("lw", {12, 11});
    call(kRead, storm_abi::kImageBase);
    code.set(12, kMostSectionBytes);
    call(kRead, storm_abi::kSectionBase);
    code.add_word(kFenceI).set(1, storm_abi::kImageBase).add("jalr", {0, 1});
    return {code.image().words.begin() + prologue, code.image().words.end()};
}

template <class Value>
void append_bytes(std::string& text, const Value* values, std::size_t count = 1) {
    text.append(reinterpret_cast<const char*>(values), count * sizeof(Value));
}

/// A Linux program with memory wherever the storm has some.
std::string loader_file() {
    constexpr u32 kPage = 4096;
    constexpr u16 kRegions = storm_abi::kStartRegister / storm_abi::kRegionBytes;
    const std::vector<u32> code = loader();
    const Elf32_Ehdr header{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_RISCV,
        .e_version = EV_CURRENT,
        .e_entry = kLoaderBase,
        .e_phoff = sizeof header,
        .e_ehsize = sizeof header,
        .e_phentsize = sizeof(Elf32_Phdr),
        .e_phnum = kRegions};
    std::string file;
    append_bytes(file, &header);
    for (u32 region = 1; region <= kRegions; ++region) {
        const Elf32_Phdr segment{.p_type = PT_LOAD,
                                 .p_offset = kPage,
                                 .p_vaddr = region * storm_abi::kRegionBytes,
                                 .p_filesz = storm_abi::kImageBytes,
                                 .p_memsz = storm_abi::kImageBytes,
                                 .p_flags = PF_R | PF_W | PF_X,
                                 .p_align = kPage};
        append_bytes(file, &segment);
    }
    file.resize(kPage);
    append_bytes(file, code.data(), code.size());
    file.resize(kPage + storm_abi::kImageBytes);
    return file;
}

/// Their sections afterwards, one after another.
std::string run_on_qemu(const std::vector<RandomProgram>& tests) {
    const u32 back_to_loader = Program().add("jalr", {0, kMessageRegister, 0, 4}).image().words.back();
    std::string input;
    for (const RandomProgram& test : tests) {
        std::vector<u32> words = test.program.image().words;
        words.back() = back_to_loader;
        const auto bytes = static_cast<u32>(4 * words.size());
        append_bytes(input, &bytes);
        append_bytes(input, words.data(), words.size());
        append_bytes(input, &test.initial);
    }
    const ScratchFolder folder;
    folder.write("input", input);
    std::filesystem::permissions(folder.write("loader", loader_file()), std::filesystem::perms::owner_all);
    const JobResult result =
        run_to_end({.program = "sh",
                    .arguments = {"-c", "qemu-riscv32 -cpu rv32,zba=true,zbb=true loader <input >output"},
                    .directory = folder / "."});
    EXPECT_EQ(result.code, 0) << result.err;
    return folder.read("output");
}

/// STORMSIM_QEMU_PROGRAMS asks for a longer campaign.
TEST(Core, AgreesWithQemuAndTheReferenceOnRandomPrograms) {
    constexpr u64 kBatch = 300;
    const char* const asked = std::getenv("STORMSIM_QEMU_PROGRAMS");  // NOLINT(concurrency-mt-unsafe)
    const u64 programs = asked != nullptr ? std::stoull(asked) : kBatch;
    const auto storm = make_bundled_storm({.image = Program().image()});
    std::set<std::string_view> observed;
    Cycles cycles;
    for (u64 first = 0; first < programs; first += kBatch) {
        std::vector<RandomProgram> tests;
        for (u64 seed = first; seed < lesser(first + kBatch, programs); ++seed) {
            tests.emplace_back(seed, true);
        }
        const std::string sections = run_on_qemu(tests);
        ASSERT_EQ(sections.size(), tests.size() * kMostSectionBytes);
        for (u64 index = 0; const RandomProgram& test : tests) {
            SCOPED_TRACE(::testing::Message() << "seed " << first + index);
            const char* const oracle = &sections[index++ * kMostSectionBytes];
            storm->load(test.program.image());
            const RtlOutput output = activate(*storm, test.initial);
            ASSERT_EQ(output.failure, "");
            for (const u8* section : {&output.section[0], test.expected.data()}) {
                const auto wrong = first_difference(oracle, section, kMostSectionBytes, nullptr);
                ASSERT_FALSE(wrong) << (section == output.section ? "the RTL" : "the reference") << " at "
                                    << wrong->field;
            }
            cycles += output.cycles;
            for (const auto& [name, pc] : test.origins) {
                observed.insert(name);
            }
        }
    }
    EXPECT_EQ(observed.size(), instructions().size());
    std::cout << programs << " programs, " << programs * RandomProgram::kSteps << " drawn instructions of "
              << observed.size() << " kinds, " << cycles.count() << " cycles\n";
}

}  // namespace
}  // namespace stormsim::testing
