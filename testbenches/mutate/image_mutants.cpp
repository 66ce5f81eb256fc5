#include "testbenches/mutate/image_mutants.h"

#include <cxxabi.h>
#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>

#include "models/base/input_error.h"
#include "rtl_bridge/microcode_image.h"
#include "testbenches/mutate/instruction.h"

namespace stormsim {
namespace {

/// Short and readable, as in `xstorm::rewind_send`.
std::string function_name(const std::string& symbol) {
    const std::unique_ptr<char, void (*)(void*)> demangled(
        symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr,
        std::free);
    std::string name = demangled ? demangled.get() : symbol;
    for (const std::string_view noise :
         {"stormsim::", "microcode::", "(anonymous namespace)::", "Binding<&", ">::run"}) {
        for (std::size_t at = 0; (at = name.find(noise, at)) != std::string::npos;) {
            name.erase(at, noise.size());
        }
    }
    return name.substr(0, name.find('('));
}

class ElfCode {
  public:
    ElfCode(std::string_view file, std::string source) : file_(file), source_(std::move(source)) {
        const auto header = read<Elf32_Ehdr>(0);
        for (u64 index = 0; index < header.e_shnum; ++index) {
            sections_.push_back(read<Elf32_Shdr>(header.e_shoff + index * sizeof(Elf32_Shdr)));
        }
        const auto symbols = std::ranges::find(sections_, SHT_SYMTAB, &Elf32_Shdr::sh_type);
        if (symbols != sections_.end() && symbols->sh_link < sections_.size()) {
            read_symbols(*symbols, sections_[symbols->sh_link]);
        }
    }

    [[nodiscard]] std::vector<Mutant> mutants() const {
        std::vector<Mutant> mutants;
        u64 done = 0;  // The address up to which earlier sections reach
        for (const Elf32_Shdr& section : sections_) {
            if (section.sh_type == SHT_PROGBITS && (section.sh_flags & SHF_EXECINSTR) != 0 &&
                section.sh_addr >= done) {
                for (u32 at = 0; at + sizeof(u32) <= section.sh_size; at += sizeof(u32)) {
                    add_changes(mutants, section.sh_addr + at, u64{section.sh_offset} + at);
                }
                done = u64{section.sh_addr} + section.sh_size;
            }
        }
        return mutants;
    }

  private:
    struct Label {
        std::string name;
        u64 code_end = UINT64_MAX;
    };

    template <class Record>
    [[nodiscard]] Record read(u64 offset) const {
        if (offset + sizeof(Record) > file_.size()) {
            throw InputError(source_ + ": the file is cut short, or its table of sections is damaged");
        }
        Record record;
        std::memcpy(&record, file_.data() + offset, sizeof record);
        return record;
    }

    void read_symbols(const Elf32_Shdr& table, const Elf32_Shdr& names) {
        constexpr std::size_t kLongestSymbol = 1000;
        for (u64 at = 0; at < table.sh_size; at += sizeof(Elf32_Sym)) {
            const auto symbol = read<Elf32_Sym>(table.sh_offset + at);
            const std::string_view text = file_.substr(
                lesser<u64>(u64{names.sh_offset} + symbol.st_name, file_.size()), kLongestSymbol);
            const std::string name(text.substr(0, text.find('\0')));
            // The assembler's own marks start with a dollar sign.
            if (symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < SHN_LORESERVE && !name.empty() &&
                name[0] != '$') {
                Label& label = labels_[symbol.st_value] = {function_name(name)};
                if (ELF32_ST_TYPE(symbol.st_info) == STT_OBJECT) {
                    label.code_end = 0;
                } else if (symbol.st_size != 0) {
                    label.code_end = u64{symbol.st_value} + symbol.st_size;
                }
            }
        }
    }

    void add_changes(std::vector<Mutant>& mutants, u32 address, u64 offset) const {
        const Label& label = std::prev(labels_.upper_bound(address))->second;
        if (address >= label.code_end) {
            return;
        }
        const auto word = read<u32>(offset);
        for (const auto& [kind, changed] : instruction_changes(word)) {
            mutants.push_back(
                {.name = {.file = label.name, .from = *disassembled(word), .to = *disassembled(changed)},
                 .kind = kind,
                 .address = address,
                 .offset = offset,
                 .length = sizeof changed,
                 .replacement = {reinterpret_cast<const char*>(&changed), sizeof changed}});
        }
    }

    std::string_view file_;
    std::string source_;
    std::vector<Elf32_Shdr> sections_;
    std::map<u32, Label> labels_ = {{0, {"image"}}};
};

}  // namespace

std::vector<Mutant> image_mutants(std::string_view elf, const std::string& source) {
    // Refuses what is no image for a storm.
    MicrocodeImage::from_elf({reinterpret_cast<const u8*>(elf.data()), elf.size()}, source);
    return ElfCode(elf, source).mutants();
}

}  // namespace stormsim
