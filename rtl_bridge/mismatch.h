#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/base/units.h"
#include "models/context/catalogue.h"

namespace stormsim {

struct Difference {
    /// `context.next_psn`, `out[0].SendTurn.packets`, `grant.entry`, or `outcome` when the RTL failed.
    std::string field;
    std::string model;  ///< The value as text, such as `0x5`
    std::string rtl;
    bool is_hang = false;
};

/// The first of `bytes` bytes that differs, as a field of `layout`, which may be null.
std::optional<Difference> first_difference(const void* model, const void* rtl, std::size_t bytes,
                                           const LayoutInfo* layout);

/// The activation at which a storm or a handler went wrong.
struct FailedActivation {
    StormId storm{};
    std::string handler;
    Message message{};
    std::vector<u8> section;  ///< As it was before
};

/// A place in the clock cycles of one instance of RTL.
struct RtlPlace {
    std::string instance;  ///< `storms`, `hmc.1` or `crc.0.transmit`
    Cycles cycle;
};

/// RTL that differed from the model, or that failed in any mode.
struct Mismatch {
    Duration time{};
    NodeId node{};
    std::string block;
    Difference difference;
    std::optional<FailedActivation> activation;
    /// The last transactions of that block on that node, oldest first.
    std::vector<std::string> history;
    RtlPlace found;
    u64 wave_cycle = 0;     ///< At which the last input began
    std::string wave_file;  ///< Empty unless the waves hold that cycle
};

/// A report of several lines, each ending in a newline.
std::string to_string(const Mismatch& mismatch);

}  // namespace stormsim
