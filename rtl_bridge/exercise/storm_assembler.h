#pragma once

// Assembles small programs for the storm.

#include <span>
#include <string_view>

#include "rtl_bridge/microcode_image.h"
#include "rtl_bridge/storm_abi.h"

namespace stormsim::assembler {

enum class Format : u8 { Register, Immediate, Shift, Unary, Upper, Load, Store, Branch, Other };

/// A line of storm_instructions.inc.
struct Instruction {
    std::string_view name;
    Format format{};
    u32 bytes = 0;  ///< That it loads or stores
    u32 (*compute)(u32, u32) = nullptr;
    u32 encoding = 0;

    /// The bits of a word that make it this instruction.
    [[nodiscard]] u32 fixed_bits() const;
    /// Of Zba or Zbb.
    [[nodiscard]] bool manipulates_bits() const;
};

std::span<const Instruction> instructions();

struct Operands {
    u32 rd = 0;
    u32 rs1 = 0;
    u32 rs2 = 0;
    u32 imm = 0;  ///< The value that the instruction uses, such as a distance in bytes
};

/// A program starts by waiting for an activation. These registers then hold the addresses of the buffers.
inline constexpr u32 kStormRegister = 27;
inline constexpr u32 kMessageRegister = 28;
inline constexpr u32 kOutboxRegister = 29;
inline constexpr u32 kSectionRegister = 30;
inline constexpr u32 kControlRegister = 31;

class Program {
  public:
    Program();

    Program& add(std::string_view name, Operands operands);
    Program& add_word(u32 word);
    Program& set(u32 rd, u32 value);
    /// Ends the activation with the outbox's size in register `used`, and goes back for the next.
    Program& finish(u32 used = 0);

    [[nodiscard]] u32 pc() const;
    [[nodiscard]] const MicrocodeImage& image() const { return image_; }

  private:
    MicrocodeImage image_;
};

}  // namespace stormsim::assembler
