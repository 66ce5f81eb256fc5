#include "rtl_bridge/testing/planted_bugs.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <fstream>
#include <stdexcept>

#include "models/context/contexts.h"
#include "models/context/messages.h"
#include "rtl_bridge/testing/program.h"

namespace stormsim::testing {
namespace {

void write_patched(const std::filesystem::path& path, size_t index, u32 word) {
    const std::vector<u32> words = MicrocodeImage::built_in().words;
    const std::span<const u8> elf = built_in_microcode_file();
    std::string file(elf.begin(), elf.end());
    const size_t start =
        file.find(reinterpret_cast<const char*>(words.data()), 0, words.size() * sizeof word);
    std::memcpy(&file.at(start + index * sizeof word), &word, sizeof word);
    std::ofstream(path, std::ios::binary) << file;
}

bool loses_producer(const MicrocodeImage& image) {
    const CstormCq before{.entries = 4, .valid = true};
    const Message completion{.header = {.object = {.type = ObjectType::Cq},
                                        .kind = kKindOf<Completion>,
                                        .bytes = sizeof(MessageHeader) + sizeof(Completion)}};
    const RtlOutput output =
        activate(*make_bundled_storm({.image = image}), {reinterpret_cast<const u8*>(&before), sizeof before},
                 completion, StormId::C);
    CstormCq after{};
    std::memcpy(&after, output.section, sizeof after);
    return output.failure.empty() && after.slot == 1 && after.producer == 0;
}

}  // namespace

const Manifest& storm_with_bug() {
    static const Manifest patched = [] {
        Manifest manifest = bundled_manifest("storms");
        std::string& text = std::ranges::find(manifest.sources, "storm_section.sv", &RtlSource::name)->text;
        const std::string store = "RowBits]] <= 1'b1";
        text.replace(text.find(store), store.size(), "RowBits]] <= index_i[IndexBits-1-:RowBits] != '0");
        manifest.compiler_flags = {"-O0"};
        return manifest;
    }();
    return patched;
}

void write_microcode_with_bug(const std::filesystem::path& path) {
    constexpr u32 kSourceRegisters = 0x3ffU << 15U;
    const u32 store = Program().add("sw", {.imm = offsetof(CstormCq, producer)}).image().words.back();
    const u32 nothing = Program().add("addi", {}).image().words.back();
    MicrocodeImage image = MicrocodeImage::built_in();
    for (size_t index = 0; index < image.words.size(); ++index) {
        if (const u32 word = image.words[index]; (word & ~kSourceRegisters) == store) {
            image.words[index] = nothing;
            if (loses_producer(image)) {
                return write_patched(path, index, nothing);
            }
            image.words[index] = word;
        }
    }
    throw std::logic_error("found no instruction that stores a CQ's producer");
}

void write_microcode_that_traps(const std::filesystem::path& path) { write_patched(path, 0, 0); }

}  // namespace stormsim::testing
