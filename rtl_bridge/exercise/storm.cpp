// A storm under programs of our own, which reach what the microcode never does.

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "rtl_bridge/bridge.h"
#include "rtl_bridge/exercise/exercise.h"
#include "rtl_bridge/exercise/storm_program.h"
#include "rtl_bridge/storm_rtl.h"

namespace stormsim {
namespace {

class StormExercise {
  public:
    StormExercise(Bridge& bridge, const std::string& block, Random random)
        : bridge_(bridge),
          rtl_(bridge.storm(block)),
          tally_(bridge.tally(block)),
          manifest_(*bridge.design(block).manifest),
          random_(random) {}

    void run_programs(u32 count) {
        for (u32 number = 0; number < count && !bridge_.first_mismatch(); ++number) {
            const assembler::RandomProgram test(random_.next(), manifest_.has_bit_manipulation);
            load(fmt::format("random program {}", number), test.program);
            if (!run(test.initial, "")) {
                return;
            }
            const u8* const wrong =
                std::mismatch(test.expected.begin(), test.expected.end(), output_.section).second;
            if (const std::size_t word = (wrong - output_.section) / 4; word < test.origins.size()) {
                title_ += fmt::format(", at or before the {} that starts at pc {:#x}",
                                      test.origins[word].first, test.origins[word].second);
            }
            compare("section", test.expected, output_.section);
        }
    }

    void run_corner_cases() {
        move_every_size();
        drain_everything();
        refuse_outboxes();
        trap_on_instructions();
        trap_on_jumps();
        trap_on_accesses();
    }

  private:
    using Program = assembler::Program;
    static constexpr u32 kSizeOffset = offsetof(MessageHeader, bytes);

    void load(std::string title, const Program& program) {
        title_ = std::move(title);
        rtl_.load(program.image());
    }

    void report(Difference difference) {
        tally_.report({.difference = std::move(difference),
                       .history = {title_},
                       .found = {rtl_.instance().options().name, output_.end},
                       .wave_cycle = output_.start.count()});
    }

    /// Whether it ended with that failure, or without one if that is empty.
    bool run(std::span<const u8> section, const std::string& failure) {
        if (bridge_.first_mismatch()) {
            return false;
        }
        rtl_.run({.storm = storm_, .message = message_, .section = section}, output_);
        ++tally_.counts.activations;
        ++tally_.counts.compared;
        tally_.counts.rtl_cycles += output_.cycles;
        tally_.counts.resets += output_.was_reset ? 1 : 0;
        const bool as_expected =
            output_.failure == failure || (!manifest_.has_exact_traps && failure.starts_with("trap") &&
                                           output_.failure.starts_with("trap"));
        if (!as_expected) {
            report({"outcome", failure.empty() ? "done" : failure,
                    output_.failure.empty() ? "done" : output_.failure, output_.hung});
        }
        return as_expected;
    }

    void compare(const char* name, std::span<const u8> expected, const void* actual) {
        if (auto found = first_difference(expected.data(), actual, expected.size(), nullptr);
            found && !bridge_.first_mismatch()) {
            found->field = fmt::format("{}.{}", name, found->field);
            report(*found);
        }
    }

    void compare(const char* name, u32 expected, u32 actual) {
        if (expected != actual && !bridge_.first_mismatch()) {
            report({name, std::to_string(expected), std::to_string(actual)});
        }
    }

    void move_every_size() {
        const auto any_byte = [&] { return static_cast<u8>(random_.next()); };
        for (const u32 section_bytes : {0U, 8U, 32U, 40U, 1096U, kMostSectionBytes}) {
            load(fmt::format("an echo with a section of {} bytes", section_bytes),
                 assembler::echo(section_bytes));
            std::vector<u8> section(section_bytes);
            for (u32 bytes = sizeof(MessageHeader); bytes <= kMostMessageSize;
                 bytes += section_bytes == 40 ? 4 : 48) {
                std::generate_n(reinterpret_cast<u8*>(&message_), sizeof message_, any_byte);
                std::ranges::generate(section, any_byte);
                message_.header.bytes = static_cast<u16>(bytes);
                storm_ = kStorms[random_.below(kStormCount)];
                if (!run(section, "")) {
                    return;
                }
                const std::span sent(reinterpret_cast<const u8*>(&message_), bytes);
                compare("out.bytes", 2 * round_up(bytes, kBeatBytes), output_.outbox.used);
                compare("out[0]", sent, output_.outbox.bytes);
                compare("out[1]", sent, output_.outbox.bytes + round_up(bytes, kBeatBytes));
                if (!section.empty()) {
                    section.front() = section.back() = raw(storm_);
                }
                compare("section", section, output_.section);
            }
        }
    }

    void drain_everything() {
        Program program;
        std::array<u8, kMostSectionBytes> section{};
        program.set(1, sizeof(MessageHeader)).set(2, kOutboxBytes);
        for (u32 offset = 0; offset < kOutboxBytes; offset += kBeatBytes) {
            program.add("sh", {0, assembler::kOutboxRegister, 1, offset + kSizeOffset});
            program.add("sb", {0, assembler::kSectionRegister, 1, offset % kMostSectionBytes});
        }
        load("a full outbox and a store to every row", program.finish(2));
        if (run(section, "")) {
            for (u32 offset = 0; offset < kMostSectionBytes; offset += kBeatBytes) {
                section[offset] = sizeof(MessageHeader);
            }
            compare("out.bytes", kOutboxBytes, output_.outbox.used);
            compare("section", section, output_.section);
        }
    }

    void refuse_outboxes() {
        // The first message's length, and the bytes used. The second row has a length of zero.
        const std::pair<u32, u32> cases[] = {{0, 32},
                                             {12, 32},
                                             {17, 32},
                                             {18, 32},
                                             {36, 32},
                                             {32, 64},
                                             {16, 16},
                                             {kMostMessageSize + 4, 384},
                                             {16, 33},
                                             {32, -32U},
                                             {32, kOutboxBytes + kBeatBytes}};
        for (const auto& [bytes, used] : cases) {
            Program program;
            program.set(1, bytes).set(2, used).add("sh", {0, assembler::kOutboxRegister, 1, kSizeOffset});
            program.add("sh", {0, assembler::kOutboxRegister, 0, kBeatBytes + kSizeOffset});
            load(fmt::format("a message of {} bytes in an outbox of {}", bytes, used), program.finish(2));
            run({}, "malformed outbox");
        }
    }

    void trap_on_instructions() {
        // Zero, all ones, ECALL, EBREAK, RDCYCLE, and every word that is one bit away from an instruction.
        std::vector<u32> words = {0, ~0U, 0x73, 0x100073, 0xc0002073};
        const auto all = assembler::instructions();
        for (const assembler::Instruction& instruction : all) {
            for (u32 bit = 1; bit != 0; bit <<= 1U) {
                if ((instruction.fixed_bits() & bit) != 0) {
                    words.push_back(instruction.encoding ^ bit);
                }
            }
        }
        for (const assembler::Instruction& instruction : all) {
            const u32 fixed = instruction.fixed_bits();
            std::erase_if(words, [&](u32 word) { return ((word ^ instruction.encoding) & fixed) == 0; });
        }
        if (!manifest_.has_exact_traps) {
            words.resize(
                2);  // RISC-V reserves only these for ever, and such a core may have other extensions
        }
        for (const u32 word : words) {
            Program program;
            const u32 pc = program.pc();
            load(fmt::format("the illegal instruction {:#010x}", word), program.add_word(word).finish());
            run({}, fmt::format("trap: illegal instruction at pc {:#x}", pc));
        }
    }

    void trap_on_jumps() {
        using storm_abi::kImageBase;
        const auto jump_to = [](u32 target) { return Program().set(1, target).add("jalr", {0, 1}).finish(); };
        for (const u32 target : {0U, kImageBase - 4, kImageBase + 2, jump_to(0).pc(),
                                 kImageBase + storm_abi::kImageBytes, storm_abi::kSectionBase}) {
            load(fmt::format("a jump to {:#x}", target), jump_to(target));
            run({}, fmt::format("trap: no instruction at pc {:#x}", target));
        }
    }

    void trap_on_accesses() {
        using namespace storm_abi;  // NOLINT(google-build-using-namespace)
        constexpr u32 kSectionBytes = 40;
        const auto program_for = [](const char* name, u32 address) {
            return Program().set(1, address).add(name, {.rs1 = 1});
        };
        const auto access = [&](const char* name, u32 address, const std::string& trap) {
            Program program = program_for(name, address);
            const u32 pc = program.pc() - 4;
            load(fmt::format("{} at {:#x}", name, address), program.finish());
            run(std::array<u8, kSectionBytes>{},
                trap.empty() ? "" : fmt::format("trap: {} access to {:#x} at pc {:#x}", trap, address, pc));
        };
        for (const char* name : {"lw", "sw"}) {
            for (const u32 byte : {1U, 2U, 3U}) {
                access(name, kSectionBase + byte, "misaligned");
            }
        }
        for (const char* name : {"lh", "lhu", "sh"}) {
            access(name, kStackBase + 1, "misaligned");
        }
        for (const u32 end :
             {program_for("lb", 0).finish().pc(), kMessageBase + kMostMessageSize,
              kSectionBase + kSectionBytes, kOutboxBase + kOutboxBytes, kStackBase + kStackBytes}) {
            access("lb", end - 1, "");
            access("lb", end, "forbidden");
        }
        for (const u32 address :
             {0U, kImageBase, kMessageBase, kStackBase - 4, kStartRegister, kFinishRegister + 4}) {
            access("sw", address, "forbidden");
        }
        for (const u32 address : {0U, kStartRegister, kFinishRegister}) {
            access("lw", address, "forbidden");
        }
        access("sb", kFinishRegister, "forbidden");

        // Until Start has been read, the channels own the buffers.
        for (const auto& [name, address] : {std::pair{"lw", kMessageBase},
                                            {"lw", kSectionBase},
                                            {"sw", kOutboxBase},
                                            {"sw", kFinishRegister},
                                            {"sw", kStartRegister},
                                            {"lb", kStartRegister}}) {
            const std::vector<u32> words = program_for(name, address).image().words;
            title_ = fmt::format("{} at {:#x} before Start", name, address);
            rtl_.load({{words.end() - 3, words.end()}});
            run({}, fmt::format("trap: forbidden access to {:#x} at pc {:#x}", address, kImageBase + 8));
        }
    }

    Bridge& bridge_;
    StormRtl& rtl_;
    RtlTally& tally_;
    const Manifest& manifest_;
    Random random_;
    std::string title_;  ///< Of the program that is loaded
    StormId storm_{};
    Message message_{.header = {.bytes = sizeof(MessageHeader)}};
    RtlOutput output_{};
};

}  // namespace

void exercise_storm(Bridge& bridge, const std::string& block, u32 steps) {
    constexpr u32 kStepsPerProgram = 50;
    StormRtl& rtl = bridge.storm(block);
    const MicrocodeImage own = rtl.image();
    const std::vector<RtlChoice>& blocks = bridge.options().blocks;
    const auto self = std::ranges::find(blocks, block, &RtlChoice::name);
    StormExercise exercise(bridge, block,
                           Random(bridge.options().seed, Random::Stream::Stimulus, self - blocks.begin()));
    exercise.run_programs(divide_up(steps, kStepsPerProgram));
    if (std::ranges::find(blocks, self->manifest, &RtlChoice::manifest) == self) {
        exercise.run_corner_cases();  // Once for all the storms of one design
    }
    rtl.load(own);
}

}  // namespace stormsim
