#pragma once

// The HMC's tables and caches, without time: where an object lies, and what is known of it on chip.

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "models/base/units.h"
#include "models/cache/set_associative.h"
#include "models/context/block_messages.h"

namespace stormsim {

/// An address in a function's private memory, with the function's number above it.
enum class PrivateAddress : u64 {};
constexpr PrivateAddress operator+(PrivateAddress base, u64 offset) {
    return PrivateAddress{raw(base) + offset};
}

class PrivateMemory {
  public:
    static constexpr u32 kLineBytes = 64;
    static constexpr u32 kFunctions = 16;
    static constexpr u64 kFunctionBytes = hmc::kSegmentBytes * hmc::kMostSegments;

    /// The first step from a private address to the host's.
    struct Walk {
        enum class Kind : u8 { Direct, CachedDescriptor, MissingDescriptor, Fault };
        Kind kind;
        HostAddress address;  ///< Of the object, or of the missing page descriptor
    };

    PrivateMemory(Bytes cache_size, u32 descriptor_entries, u32 ways, Replacement policy = Replacement::Lru);

    /// A setting for a function, segment or type that does not exist does nothing.
    void set(FunctionId function, const SetSegment& setting);
    void set(FunctionId function, const SetObjectRange& setting);
    void forget(FunctionId function, const ForgetPageList& range,
                hmc::Object type = hmc::Object::PageAddress);
    /// Drops a page's descriptor and its lines.
    void forget_page(FunctionId function, u32 segment, u32 page);

    /// Nothing unless `bytes` from that object on are in range and within one page.
    [[nodiscard]] std::optional<PrivateAddress> locate(FunctionId function, hmc::Object type, u32 index,
                                                       u32 bytes) const;

    Walk walk(PrivateAddress address);
    /// Finishes a walk with the descriptor that was missing. Only valid ones are kept.
    std::optional<HostAddress> accept_descriptor(PrivateAddress address, u64 descriptor);

    /// False unless every byte is cached.
    bool read_cached(PrivateAddress address, std::span<u8> data);
    void write_cached(PrivateAddress address, std::span<const u8> data);

  private:
    struct Function {
        std::array<SetObjectRange, hmc::kObjectTypes> ranges{};
        std::vector<SetSegment> segments;
    };

    struct Line {
        std::array<u8, kLineBytes> bytes;
        u64 valid;  ///< A bit for each byte, since a write does not fetch the rest of its line
    };

    std::array<Function, kFunctions> functions_;
    SetAssociative<Line> lines_;
    SetAssociative<HostAddress> pages_;
};

}  // namespace stormsim
