#pragma once

// Programs whose results are known without running them.

#include <array>
#include <string>
#include <vector>

#include "models/base/random.h"
#include "rtl_bridge/exercise/storm_assembler.h"

namespace stormsim::assembler {

inline constexpr u32 kEdgeValues[] = {0,          1,          2,          31,         32,         0x7f,
                                      0x80,       0x7fff,     0x8000,     0x00ff0100, 0x7fffffff, 0x80000000,
                                      0x80000001, 0xaaaaaaaa, 0xfffffffe, 0xffffffff};

/// Emits its input twice, and stores the storm's number in the first and the last byte of the section.
Program echo(u32 section_bytes);

/// Writes a random program, and works out what it must leave in the section. It uses so few registers and
/// words of memory that most instructions depend on one just before.
class RandomProgram {
  public:
    static constexpr u32 kSteps = 200;

    RandomProgram(u64 seed, bool with_bit_manipulation);

    Program program;
    std::array<u8, kMostSectionBytes> initial{};
    std::array<u8, kMostSectionBytes> expected{};
    /// By word of the section: the instruction drawn last before that word was stored, and its address.
    std::vector<std::pair<std::string_view, u32>> origins;

  private:
    struct Cell {
        u32 address;
        u32 value;
    };

    u32 below(u64 bound) { return static_cast<u32>(random_.below(bound)); }
    u32 value();
    u32 immediate() { return static_cast<i32>(value()) << 20 >> 20; }
    u32 any_register() { return in_use_[below(in_use_.size())]; }
    u32 writable_register() { return in_use_[1 + below(in_use_.size() - 1)]; }
    u32 write(u32 rd, u32 result) { return registers_[rd] = rd == 0 ? 0 : result; }
    void set(u32 rd, u32 result) { program.set(rd, write(rd, result)); }
    /// A number of words to jump over.
    u32 gap(u32 most_bits);
    void fill(u32 words);

    void choose_cells();
    void observe(u32 rd);
    void add_step(const Instruction& instruction, u32 rd);
    void add_access(const Instruction& instruction, u32 rd);
    void add_branch(const Instruction& branch, u32 rd);
    void add_jump(const Instruction& jump, u32 rd);

    Random random_;
    std::array<u32, 5> in_use_{};  ///< The first is x0
    std::array<u32, 32> registers_{};
    std::vector<Cell> cells_;
    std::pair<std::string_view, u32> drawn_;
};

}  // namespace stormsim::assembler
