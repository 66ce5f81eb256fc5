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

/// Nothing if the storm fails.
std::optional<CstormCq> after_a_completion(const MicrocodeImage& image) {
    const CstormCq before{.entries = 4, .valid = true};
    const Message completion{.header = {.object = {.type = ObjectType::Cq},
                                        .kind = kKindOf<Completion>,
                                        .bytes = sizeof(MessageHeader) + sizeof(Completion)}};
    const RtlOutput output =
        activate(*make_bundled_storm({.image = image}), {reinterpret_cast<const u8*>(&before), sizeof before},
                 completion, StormId::C);
    CstormCq after{};
    std::memcpy(&after, output.section, sizeof after);
    return output.failure.empty() ? std::optional(after) : std::nullopt;
}

/// Which of these words, once it is `nothing`, loses the producer and no more. Most do not even run, so they
/// are tried many at a time.
std::optional<size_t> find_store(std::span<const size_t> candidates, u32 nothing) {
    MicrocodeImage image = MicrocodeImage::built_in();
    for (const size_t index : candidates) {
        image.words[index] = nothing;
    }
    const std::optional<CstormCq> after = after_a_completion(image);
    if (after && after->producer == 1) {
        return std::nullopt;
    }
    if (candidates.size() == 1) {
        return after && after->slot == 1 ? std::optional(candidates[0]) : std::nullopt;
    }
    const size_t half = candidates.size() / 2;
    const std::optional<size_t> found = find_store(candidates.first(half), nothing);
    return found ? found : find_store(candidates.subspan(half), nothing);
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
    const std::vector<u32> words = MicrocodeImage::built_in().words;
    std::vector<size_t> candidates;
    for (size_t index = 0; index < words.size(); ++index) {
        if ((words[index] & ~kSourceRegisters) == store) {
            candidates.push_back(index);
        }
    }
    const std::optional<size_t> found = find_store(candidates, nothing);
    if (!found) {
        throw std::logic_error("found no instruction that stores a CQ's producer");
    }
    write_patched(path, *found, nothing);
}

void write_microcode_that_traps(const std::filesystem::path& path) { write_patched(path, 0, 0); }

}  // namespace stormsim::testing
