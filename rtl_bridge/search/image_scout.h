#pragma once

// Interprets the microcode image, to see which way an input takes through it. It judges nothing.

#include <span>

#include "rtl_bridge/search/handler_shape.h"
#include "rtl_bridge/storm_abi.h"

namespace stormsim {

struct ScoutReport {
    struct Read {
        u16 offset;
        u16 bytes;
    };
    struct Comparison {
        u32 left;
        u32 right;
    };

    std::vector<Read> reads;  ///< Of the input
    std::vector<Comparison> comparisons;
    /// Each is an instruction that compares, and how its operands lay: far apart, adjacent or equal.
    std::vector<u32> features;
    u64 path = 0;  ///< A hash of the comparisons' results
};

class ImageScout {
  public:
    static constexpr u32 kFeatures = storm_abi::kImageBytes / 4 * 8;

    explicit ImageScout(std::span<const u32> image);

    /// False if the input is none that the handler is defined for: it runs off an array or a memory, stores
    /// beyond a field's limit, sends bytes that it never wrote, divides by zero, or does not end.
    bool run(const HandlerShape& shape, const HandlerInput& input, ScoutReport& report);

  private:
    /// Where an instruction touched the input last.
    struct Walk {
        u64 run = 0;
        u32 offset = 0;
        u8 array = 0;  ///< In which it began
    };

    bool compare(u32 pc, u32 left, u32 right, bool result);
    u32 compute(u32 pc, u32 word, u32 left, u32 right);
    /// Null if the access is not allowed.
    u8* locate(u32 pc, u32 address, u32 bytes, bool stores);
    bool load(u32 pc, u32 word, u32 address, u32& value);
    bool store(u32 pc, u32 word, u32 address, u32 value);
    [[nodiscard]] bool outbox_is_sound(u32 used) const;

    std::vector<u32> image_;
    std::vector<Walk> walks_;
    u64 runs_ = 0;
    const HandlerShape* shape_ = nullptr;
    ScoutReport* report_ = nullptr;
    HandlerInput memory_;
    alignas(8) std::array<u8, kOutboxBytes> outbox_{};
    std::array<bool, kOutboxBytes> written_{};
    std::array<u8, storm_abi::kStackBytes> stack_{};
};

}  // namespace stormsim
