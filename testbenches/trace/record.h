#pragma once

// What a trace holds. docs/traces.md and schemas/trace.schema.json describe how it is written.

#include <bitset>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "models/base/units.h"
#include "models/context/message.h"
#include "models/hsi/verbs.h"

namespace stormsim {

inline constexpr u64 kTraceVersion = 1;
inline constexpr const char* kTraceFormat = "stormsim-trace";
inline constexpr const char* kTraceFileName = "trace.jsonl.zst";
inline constexpr Bytes kLongestTraceLine = 1_MiB;
inline constexpr Bytes kMostRecordData = 64_KiB;

/// The chip's edge, and then the storms in the order of StormId.
enum class Channel : u8 {
    Mmio,
    HostWrite,
    DmaRead,
    DmaWrite,
    FrameIn,
    FrameOut,
    Interrupt,
    Register,
    FirstStorm
};
inline constexpr u32 kChannelCount = raw(Channel::FirstStorm) + kStormCount;
inline constexpr const char* kChannelNames[kChannelCount] = {
    "mmio",      "host_write", "dma_read", "dma_write", "frame_in", "frame_out",
    "interrupt", "register",   "tstorm",   "ustorm",    "xstorm",   "cstorm"};

constexpr const char* name_of(Channel channel) { return kChannelNames[raw(channel)]; }
constexpr bool is_storm(Channel channel) { return channel >= Channel::FirstStorm; }
constexpr bool is_frame(Channel channel) {
    return channel == Channel::FrameIn || channel == Channel::FrameOut;
}
constexpr StormId storm_of(Channel channel) { return StormId(raw(channel) - raw(Channel::FirstStorm)); }
constexpr Channel channel_of(StormId storm) { return Channel(raw(Channel::FirstStorm) + raw(storm)); }

/// Indexed by Channel.
using Channels = std::bitset<kChannelCount>;
inline constexpr Channels kEdgeChannels{(1U << raw(Channel::FirstStorm)) - 1};
inline constexpr Channels kAllChannels{(1U << kChannelCount) - 1};
inline constexpr Channels kStormChannels{(1U << kChannelCount) - (1U << raw(Channel::FirstStorm))};

/// What a DMA transfer moves. Private is contexts, all else behind the HMC, and reassembly rings. Raw is
/// frames, Terminates and results of commands that are written for the driver. Only i40iw has the last two: a
/// send queue's tail, and the sequence number from which the host is to repair FPDUs.
enum class Purpose : u8 {
    Payload,
    Ring,
    Completion,
    Event,
    Notification,
    Status,
    Private,
    Raw,
    Shadow,
    Repair
};
inline constexpr const char* kPurposeNames[] = {"payload", "ring",    "completion", "event",  "notification",
                                                "status",  "private", "raw",        "shadow", "repair"};
constexpr const char* name_of(Purpose purpose) { return kPurposeNames[raw(purpose)]; }

/// Whether the host opens its connections.
constexpr bool is_hosted(Personality personality) {
    return personality == Personality::I40iw || personality == Personality::Nes;
}

/// A field with one value in a trace and another in what the trace is compared with.
struct FieldDifference {
    std::string field;
    std::string expected;
    std::string actual;
};

struct Record {
    u64 line = 0;  ///< In the file, from 1
    Duration time{};
    NodeId node{};
    Channel channel{};
    Personality personality{};   ///< Of the node, which gives its rings their formats
    std::optional<QpNumber> qp;  ///< This node's QP
    std::optional<CqNumber> cq;

    // At the edge.
    Purpose purpose{};
    u64 address = 0;  ///< On the bus, or in the BAR
    std::vector<u8> data;
    bool is_read = false;     ///< Of the BAR. Its data is zeros, for the answer comes later
    bool refused = false;     ///< The host answered a read with an error
    Duration latency{};       ///< How long the host had taken over a DMA by then
    bool overflowed = false;  ///< The RX buffer has dropped a frame since the last record that said so

    // Of a storm. Under another layout these stay empty, and `foreign` has the line.
    std::vector<u8> input;
    std::vector<u8> context_before;
    std::vector<u8> context_after;
    std::vector<u8> outputs;  ///< Laid out as Outbox::bytes
    std::optional<Cycles> cycles;
    std::string foreign;

    /// A named field of the line that disagrees with the line's own bytes.
    std::optional<FieldDifference> contradiction;

    /// Of a storm's record.
    [[nodiscard]] Message message() const;
    [[nodiscard]] Outbox outbox() const;
};

struct TraceHeader {
    std::vector<NodeId> nodes;
    Channels channels;
    std::string layout;     ///< What the storms' records are tied to
    std::string microcode;  ///< The hash of the image that ran; may be empty
    std::string source;     ///< Who wrote it; may be empty
    /// Scenario keys and their values as text.
    std::vector<std::pair<std::string, std::string>> parameters;

    [[nodiscard]] bool has(Channel channel) const { return channels[raw(channel)]; }
    [[nodiscard]] bool has(NodeId node) const;
    /// What `parameters` give a node for a key, in lower case; empty if they leave it at its default.
    [[nodiscard]] std::string choice(NodeId node, const std::string& key) const;
    [[nodiscard]] Personality personality(NodeId node) const;
};

/// A trace's last line.
struct TraceEnd {
    Duration time{};
    /// The software ran to its end, so the trace holds every effect of its inputs that the software could
    /// see.
    bool finished = false;
};

/// A hash of the names and places of all fields of messages and contexts.
const std::string& layout_hash();

/// A comma list of channels, `edge`, `storms` and `all`. Throws InputError that starts with `option`.
Channels parse_channels(std::string_view list, std::string_view option);
std::string to_string(Channels channels);

}  // namespace stormsim
