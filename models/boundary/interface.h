#pragma once

// What a block looks like to RTL: valid/ready channels, and the settings that shape it. The SystemVerilog
// package, the default port names, the checks of a manifest and the names in mismatch reports all derive
// from this.

#include <string>
#include <utility>
#include <vector>

#include "models/context/catalogue.h"

namespace stormsim {

/// As the RTL sees it.
enum class Flow : u8 {
    In,
    Out,
    /// An output whose ready stays low until the chip grants a transfer, as at the head of a FIFO.
    OutOnGrant,
};

/// How a transaction's bytes go over a data port, which may be any whole number of bytes wide. Byte 0 is
/// bits 7:0 of the first beat.
enum class Framing : u8 {
    None,   ///< No data port: a transaction is one beat of fields
    Fixed,  ///< Always `data_bytes`
    Last,   ///< Up to `data_bytes`. `last` marks the final beat, which is padded; an input may lack that port
    Keep,   ///< As Last, and `keep` has a bit for each byte that counts. Only the final beat is partial
};

struct ChannelSpec {
    std::string name;
    Flow flow = Flow::In;
    /// From `describe<Record>()`. They stand during all beats of an input, and are read at an output's first.
    /// Fields named `reserved...` need no port.
    LayoutInfo fields{};
    Framing framing = Framing::None;
    u32 data_bytes = 0;
    /// The scenario key, if any, that must equal the width of the data port in bytes.
    std::string width_setting{};
};

struct Interface {
    /// As in a manifest's `block`. The package is NAME_layout_pkg.
    std::string name;
    /// A block's channel enum numbers these.
    std::vector<ChannelSpec> channels;
    /// The scenario keys that shape the block. RTL must take each of them, or agree with it.
    std::vector<std::string> settings{};
    /// For the package, beside a struct for each channel's fields.
    std::vector<std::pair<std::string, u64>> constants{};
    std::vector<LayoutInfo> other_layouts{};
};

}  // namespace stormsim
