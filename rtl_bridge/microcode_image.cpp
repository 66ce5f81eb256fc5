#include "rtl_bridge/microcode_image.h"

#include <elf.h>
#include <fmt/core.h>
#include <isa-l/crc64.h>

#include <bit>
#include <cstring>

#include "models/base/input_error.h"
#include "models/base/whole_file.h"
#include "rtl_bridge/storm_abi.h"

namespace stormsim {
namespace {

using storm_abi::kImageBase;
using storm_abi::kImageBytes;

static_assert(std::endian::native == std::endian::little, "the storm's bytes are used as they are");

std::span<const u8> part_of(std::span<const u8> file, u64 offset, u64 bytes) {
    if (offset + bytes > file.size()) {
        throw InputError(fmt::format("the file is cut short: it has {} bytes and needs at least {}",
                                     file.size(), offset + bytes));
    }
    return file.subspan(offset, bytes);
}

template <class Header>
Header read_header(std::span<const u8> file, u64 offset) {
    Header header;
    std::memcpy(&header, part_of(file, offset, sizeof header).data(), sizeof header);
    return header;
}

Elf32_Ehdr read_file_header(std::span<const u8> file) {
    if (file.size() < SELFMAG || std::memcmp(file.data(), ELFMAG, SELFMAG) != 0) {
        throw InputError("not an ELF file");
    }
    const auto header = read_header<Elf32_Ehdr>(file, 0);
    if (header.e_ident[EI_DATA] != ELFDATA2LSB || header.e_machine != EM_RISCV) {
        throw InputError("not built for little-endian RISC-V");
    }
    if (header.e_ident[EI_CLASS] != ELFCLASS32) {
        throw InputError("not a 32-bit file; build it with -march=rv32im_zba_zbb -mabi=ilp32");
    }
    if (header.e_type != ET_EXEC || header.e_phentsize != sizeof(Elf32_Phdr)) {
        throw InputError("not a linked executable");
    }
    if ((header.e_flags & (EF_RISCV_RVC | EF_RISCV_FLOAT_ABI)) != 0) {
        throw InputError(
            "built for compressed or floating-point instructions, which the storm lacks; build it with "
            "-march=rv32im_zba_zbb -mabi=ilp32");
    }
    if (header.e_entry != kImageBase) {
        throw InputError(
            fmt::format("its entry point is {:#x}, and the storm starts at {:#x}; link it with "
                        "storm.ld",
                        header.e_entry, kImageBase));
    }
    return header;
}

void append_segment(std::vector<u8>& bytes, std::span<const u8> file, const Elf32_Phdr& segment) {
    const u64 start = segment.p_vaddr;
    const u64 end = start + segment.p_memsz;
    if ((segment.p_flags & (PF_W | PF_X)) == PF_W || segment.p_filesz != segment.p_memsz) {
        throw InputError(
            fmt::format("the segment at {:#x} holds mutable globals, and the image is read-only", start));
    }
    if (start < kImageBase || end > kImageBase + kImageBytes) {
        throw InputError(
            fmt::format("the segment from {:#x} to {:#x} lies outside the image memory, {:#x} to "
                        "{:#x}; link it with storm.ld",
                        start, end, kImageBase, kImageBase + kImageBytes));
    }
    if (start - kImageBase < bytes.size()) {
        throw InputError(fmt::format("the segment at {:#x} starts before the end of an earlier one", start));
    }
    const std::span<const u8> contents = part_of(file, segment.p_offset, segment.p_filesz);
    bytes.resize(start - kImageBase);
    bytes.insert(bytes.end(), contents.begin(), contents.end());
}

std::vector<u8> loaded_bytes(std::span<const u8> file) {
    const Elf32_Ehdr header = read_file_header(file);
    std::vector<u8> bytes;
    for (u64 index = 0; index < header.e_phnum; ++index) {
        const auto segment = read_header<Elf32_Phdr>(file, header.e_phoff + index * sizeof(Elf32_Phdr));
        if (segment.p_type == PT_LOAD && segment.p_memsz != 0) {
            append_segment(bytes, file, segment);
        }
    }
    if (bytes.empty()) {
        throw InputError("it has nothing to load");
    }
    return bytes;
}

}  // namespace

MicrocodeImage MicrocodeImage::from_elf(std::span<const u8> file, const std::string& source) {
    try {
        const std::vector<u8> bytes = loaded_bytes(file);
        MicrocodeImage image{std::vector<u32>(divide_up(bytes.size(), sizeof(u32)))};
        std::memcpy(image.words.data(), bytes.data(), bytes.size());
        return image;
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", source, error.what()));
    }
}

MicrocodeImage MicrocodeImage::built_in() {
    return from_elf(built_in_microcode_file(), "built-in microcode");
}

MicrocodeImage MicrocodeImage::load(const std::filesystem::path& path) {
    const std::string file = read_whole_file(path, kMostFileSize);
    return from_elf({reinterpret_cast<const u8*>(file.data()), file.size()}, path.string());
}

ImageHash MicrocodeImage::hash() const {
    return ImageHash{
        crc64_ecma_refl(0, reinterpret_cast<const u8*>(words.data()), words.size() * sizeof(u32))};
}

}  // namespace stormsim
