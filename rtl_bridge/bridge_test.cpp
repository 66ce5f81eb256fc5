// The bridge's modes and reports, on Cstorm's real handlers, and the loading of images.

#include "rtl_bridge/bridge.h"

#include <elf.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "models/base/input_error.h"
#include "models/context/contexts.h"
#include "models/context/messages.h"
#include "rtl_bridge/scoreboard.h"
#include "rtl_bridge/storm_abi.h"
#include "rtl_bridge/testing/planted_bugs.h"
#include "rtl_bridge/testing/program.h"
#include "rtl_bridge/testing/wave_span.h"
#include "tlm/storm/model_core.h"

namespace stormsim::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

/// CQ 7 of node 1, on the core that a factory makes for it.
struct Cq {
    explicit Cq(const StormCoreFactory& make_core) : core(make_core(NodeId{1}, StormId::C)) {}

    template <class Body>
    ActivationCost run(const Body& body) {
        Message input{.header = {.object = {.index = 7, .type = ObjectType::Cq},
                                 .kind = kKindOf<Body>,
                                 .bytes = sizeof(MessageHeader) + sizeof body}};
        std::memcpy(input.body_bytes, &body, sizeof body);
        return core->run({time += 1us, input, section(), outbox});
    }
    std::span<u8> section() { return {reinterpret_cast<u8*>(&context), sizeof context}; }

    Outbox outbox{};
    std::unique_ptr<StormCore> core;
    CstormCq context{.ring = HostAddress{0x1'0000'0000}, .entries = 1U << 20U, .valid = true};
    Duration time{};
};

class BridgeTest : public ::testing::Test {
  protected:
    void TearDown() override { std::filesystem::remove(file); }

    const std::filesystem::path file = ::testing::TempDir() + "stormsim_bridge_" + std::to_string(getpid());
    int stops = 0;
    const std::function<void()> stop = [this] { ++stops; };
};

TEST_F(BridgeTest, LockStepAgreesAndChargesTheModelsCycles) {
    Bridge bridge({.costs = std::make_shared<CostTable>(), .stop = stop});
    Cq cq(bridge.factory());
    EXPECT_FALSE(bridge.passed()) << "nothing has been compared yet";
    for (int count = 0; count < 3; ++count) {
        EXPECT_EQ(cq.run(Completion{}).cycles, CostTable::kFlatEstimate);
    }
    EXPECT_TRUE(bridge.passed());
    EXPECT_EQ(cq.context.producer, 3);
    EXPECT_EQ(bridge.tally("cstorm").counts.compared, 3);
    EXPECT_GT(bridge.tally("cstorm").counts.rtl_cycles, 30_cycles);
    EXPECT_EQ(bridge.tally("xstorm").counts.compared, 0);
    EXPECT_EQ(stops, 0);
}

TEST_F(BridgeTest, AStormThatWasNotChosenRunsOnTheModel) {
    Bridge bridge({.blocks = choose_rtl("tstorm")});
    Cq cq(bridge.factory());
    cq.run(Completion{});
    EXPECT_EQ(cq.context.producer, 1);
    EXPECT_FALSE(bridge.passed());
}

TEST_F(BridgeTest, ACalibratedModelMatchesTheRtlInTheLoop) {
    Bridge calibration({.mode = BridgeMode::Calibrate});
    Cq(calibration.factory()).run(Completion{});
    const auto costs = std::make_shared<CostTable>(calibration.measured_costs());
    EXPECT_EQ(costs->image(), built_in_image_hash());

    Bridge loop({.mode = BridgeMode::InTheLoop, .costs = costs});
    Cq rtl(loop.factory());
    Cq model(model_cores(costs));
    const ActivationCost charged = model.run(Completion{});
    EXPECT_TRUE(charged.calibrated);
    EXPECT_EQ(rtl.run(Completion{}).cycles, charged.cycles);
    EXPECT_GT(rtl.outbox.used, 0);
    EXPECT_FALSE(first_difference(StormId::C, ObjectType::Cq, {model.section(), model.outbox},
                                  {rtl.section(), rtl.outbox}));
    EXPECT_EQ(loop.tally("cstorm").counts.compared, 0);
    EXPECT_TRUE(loop.passed());
}

TEST_F(BridgeTest, CatchesABugPlantedInTheRtl) {
    Bridge bridge({.blocks = {{"cstorm", &storm_with_bug()}}, .stop = stop});
    Cq cq(bridge.factory());
    for (int count = 0; count < 10; ++count) {
        cq.run(CompletionDoorbell{.consumer = 0xfffffff0});  // Old, so nothing is stored
    }
    cq.run(Completion{});
    cq.run(Completion{});

    const Mismatch mismatch = bridge.first_mismatch().value_or(Mismatch{});
    EXPECT_THAT(to_string(mismatch), StartsWith("Mismatch at 11000.000 ns in cstorm of node 1\n"
                                                "  handler  complete\n"
                                                "  object   cq 7\n"
                                                "  field    context.slot\n"
                                                "  model    0x1\n"
                                                "  rtl      0x0\n"));
    ASSERT_EQ(mismatch.history.size(), 8);
    EXPECT_EQ(mismatch.history.front(), "4000.000 ns  CompletionDoorbell cq 7 consumer=0xfffffff0");
    EXPECT_EQ(mismatch.history.back(), "11000.000 ns  Completion cq 7");
    EXPECT_EQ(bridge.tally("cstorm").counts.mismatches, 2);
    EXPECT_EQ(stops, 1);
    EXPECT_EQ(cq.context.slot, 2) << "the model leads";
    EXPECT_FALSE(bridge.passed());
}

TEST_F(BridgeTest, CatchesABugPlantedInTheMicrocode) {
    write_microcode_with_bug(file);
    Bridge bridge({.mode = BridgeMode::Calibrate, .microcode = MicrocodeImage::load(file)});
    Cq(bridge.factory()).run(Completion{});
    const Mismatch mismatch = bridge.first_mismatch().value_or(Mismatch{});
    EXPECT_EQ(mismatch.block, "cstorm");
    EXPECT_EQ(mismatch.difference.field, "context.producer");
    EXPECT_EQ(mismatch.difference.model, "0x1");
    EXPECT_EQ(mismatch.difference.rtl, "0x0");
    EXPECT_NE(bridge.image_hash(), built_in_image_hash());
    EXPECT_TRUE(bridge.measured_costs().rows().empty());
}

TEST_F(BridgeTest, ATrapIsReportedAndInTheLoopHasNoEffect) {
    write_microcode_that_traps(file);
    for (const BridgeMode mode : {BridgeMode::InTheLoop, BridgeMode::LockStep}) {
        stops = 0;
        Bridge bridge({.mode = mode, .microcode = MicrocodeImage::load(file), .stop = stop});
        Cq cq(bridge.factory());
        cq.outbox.used = kBeatBytes;
        cq.run(Completion{});
        const Mismatch mismatch = bridge.first_mismatch().value_or(Mismatch{});
        EXPECT_EQ(mismatch.difference.field, "outcome");
        EXPECT_EQ(mismatch.difference.rtl, "trap: illegal instruction at pc 0x10000000");
        EXPECT_EQ(stops, 1);
        EXPECT_EQ(cq.outbox.used == 0, mode == BridgeMode::InTheLoop);
        EXPECT_EQ(cq.context.producer == 0, mode == BridgeMode::InTheLoop);
    }
}

TEST_F(BridgeTest, InTheLoopAnUnknownMessageNeverReachesTheChip) {
    Program program;
    program.set(1, sizeof(MessageHeader)).add("sh", {0, kOutboxRegister, 1, offsetof(MessageHeader, bytes)});
    program.set(1, 255).add("sb", {0, kOutboxRegister, 1, offsetof(MessageHeader, kind)});
    program.set(1, kBeatBytes).finish(1);
    Bridge bridge({.mode = BridgeMode::InTheLoop, .microcode = program.image()});
    Cq cq(bridge.factory());
    cq.run(Completion{});
    EXPECT_THAT(bridge.first_mismatch().value_or(Mismatch{}).difference.rtl,
                HasSubstr("unknown message 255"));
    EXPECT_EQ(cq.outbox.used, 0);
}

TEST_F(BridgeTest, WavesStopAtTheirLimitButHoldTheFailure) {
    write_microcode_with_bug(file);
    Mismatch mismatch;
    {
        Bridge bridge({.designs = {.variant = {.waves = true}},
                       .microcode = MicrocodeImage::load(file),
                       .waves = [&](const std::string&) {
                           return WaveFile{file, {}, 1000_cycles};
                       }});
        Cq cq(bridge.factory());
        while (bridge.tally("cstorm").counts.rtl_cycles < 5000_cycles) {
            cq.run(CompletionDoorbell{});
        }
        cq.run(Completion{});
        EXPECT_TRUE(bridge.waves_cut_short());
        mismatch = bridge.first_mismatch().value_or(Mismatch{});
    }
    const WaveSpan waves = read_wave_span(file);
    EXPECT_EQ(waves.first_cycle, 0);
    EXPECT_GT(mismatch.wave_cycle, 5000);
    EXPECT_THAT(waves.last_cycle - mismatch.wave_cycle, AllOf(::testing::Gt(30), ::testing::Lt(1000)));
}

TEST_F(BridgeTest, RefusesFilesThatItCannotUse) {
    Bridge bridge({.waves = [&](const std::string&) { return WaveFile{file / "waves.fst"}; }});
    EXPECT_THAT([&] { return bridge.factory(); },
                ThrowsMessage<InputError>(HasSubstr("waves.fst: cannot write it: No such file")));
    EXPECT_THAT([&] { MicrocodeImage::load(file); },
                ThrowsMessage<InputError>(HasSubstr("cannot read the file: No such file")));
    EXPECT_THAT([&] { MicrocodeImage::load(file.parent_path()); },
                ThrowsMessage<InputError>(HasSubstr("Is a directory")));
    std::ofstream(file) << "text";
    std::filesystem::resize_file(file, MicrocodeImage::kMostFileSize.count() + 1);
    EXPECT_THAT([&] { MicrocodeImage::load(file); }, ThrowsMessage<InputError>(HasSubstr("larger than")));
}

TEST_F(BridgeTest, AStormComesBackFromResetsInMidActivation) {
    Bridge bridge({.pressure = {.stall = 0.3, .resets = 4}});
    Cq cq(bridge.factory());
    for (int count = 0; count < 256; ++count) {
        cq.run(Completion{});
    }
    EXPECT_TRUE(bridge.passed()) << to_string(bridge.first_mismatch().value_or(Mismatch{}));
    EXPECT_EQ(bridge.tally("cstorm").counts.resets, 4);
}

TEST(Scoreboard, NamesTheFieldOfAMessageAndIgnoresPadding) {
    constexpr u32 kBytes = sizeof(MessageHeader) + sizeof(CompletionDoorbell);
    static_assert(kBytes < kBeatBytes);
    const auto message = [](Outbox& outbox, u32 index) {
        return reinterpret_cast<Message*>(outbox.bytes + index * kBeatBytes);
    };
    Outbox model{.used = 2 * kBeatBytes};
    message(model, 0)->header =
        message(model, 1)->header = {.kind = kKindOf<CompletionDoorbell>, .bytes = kBytes};
    const auto after = [&](auto change) {
        Outbox rtl = model;
        change(rtl);
        const auto found = first_difference(StormId::C, ObjectType::Cq, {{}, model}, {{}, rtl});
        return found ? found->field + " " + found->model + " " + found->rtl : "same";
    };
    EXPECT_EQ(after([&](Outbox& rtl) { rtl.bytes[kBytes] = 1; }), "same");
    EXPECT_EQ(after([&](Outbox& rtl) { message(rtl, 1)->body<CompletionDoorbell>().consumer = 0x1200; }),
              "out[1].CompletionDoorbell.consumer 0x0 0x1200");
    EXPECT_EQ(after([&](Outbox& rtl) { message(rtl, 0)->header.object.epoch = 3; }),
              "out[0].CompletionDoorbell.header.object.epoch 0x0 0x3");
    EXPECT_EQ(after([&](Outbox& rtl) { rtl.used = kBeatBytes; }), "out.count 2 1");
}

struct Elf {
    Elf32_Ehdr header{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
                      .e_type = ET_EXEC,
                      .e_machine = EM_RISCV,
                      .e_entry = storm_abi::kImageBase,
                      .e_phoff = sizeof(Elf32_Ehdr),
                      .e_phentsize = sizeof(Elf32_Phdr),
                      .e_phnum = 2};
    Elf32_Phdr code{PT_LOAD, offsetof(Elf, words), storm_abi::kImageBase, 0, 4, 4, PF_R | PF_X};
    Elf32_Phdr constants{PT_LOAD, offsetof(Elf, words) + 4, storm_abi::kImageBase + 8, 0, 3, 3, PF_R};
    u32 words[2] = {0x11223344, 0x55667788};

    [[nodiscard]] MicrocodeImage load(size_t bytes = sizeof(Elf)) const {
        return MicrocodeImage::from_elf({reinterpret_cast<const u8*>(this), bytes}, "my.elf");
    }
};

TEST(Image, LoadsSegmentsAndHashesOnlyThem) {
    Elf elf;
    EXPECT_THAT(elf.load().words, ::testing::ElementsAre(0x11223344, 0, 0x667788));
    elf.words[1] ^= 0xff000000;
    EXPECT_EQ(elf.load().hash(), Elf{}.load().hash());
    elf.words[1] ^= 1;
    EXPECT_NE(elf.load().hash(), Elf{}.load().hash());
}

TEST(Image, SaysWhatIsWrongWithAFile) {
    const std::pair<void (*)(Elf&), const char*> cases[] = {
        {[](Elf& elf) { elf.header.e_ident[0] = '#'; }, "not an ELF file"},
        {[](Elf& elf) { elf.header.e_machine = EM_X86_64; }, "RISC-V"},
        {[](Elf& elf) { elf.header.e_ident[EI_CLASS] = ELFCLASS64; }, "not a 32-bit file"},
        {[](Elf& elf) { elf.header.e_type = ET_REL; }, "not a linked executable"},
        {[](Elf& elf) { elf.header.e_flags = EF_RISCV_RVC; }, "compressed"},
        {[](Elf& elf) { elf.header.e_entry = 0x10074; }, "entry point is 0x10074"},
        {[](Elf& elf) { elf.header.e_phnum = 0; }, "nothing to load"},
        {[](Elf& elf) { elf.header.e_phoff = ~0U; }, "cut short"},
        {[](Elf& elf) { elf.code.p_offset = ~0U; }, "cut short"},
        {[](Elf& elf) { elf.code.p_vaddr -= 4; }, "outside the image memory"},
        {[](Elf& elf) { elf.constants.p_vaddr += storm_abi::kImageBytes - 10; }, "outside the image memory"},
        {[](Elf& elf) { elf.constants.p_vaddr -= 6; }, "before the end of an earlier one"},
        {[](Elf& elf) { elf.constants.p_flags |= PF_W; }, "mutable globals"},
        {[](Elf& elf) { elf.constants.p_memsz += 4; }, "mutable globals"},
    };
    for (const auto& [spoil, cause] : cases) {
        Elf elf;
        spoil(elf);
        EXPECT_THAT([&] { return elf.load(); },
                    ThrowsMessage<InputError>(AllOf(StartsWith("my.elf: "), HasSubstr(cause))));
    }
    for (size_t bytes = 0; bytes < sizeof(Elf) - 1; ++bytes) {
        EXPECT_THROW(static_cast<void>(Elf{}.load(bytes)), InputError) << bytes;
    }
}

}  // namespace
}  // namespace stormsim::testing
