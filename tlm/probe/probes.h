#pragma once

// How a tool watches a chip from within. A probe only looks: it changes no time, message or result.

#include <span>

#include "models/base/units.h"
#include "models/context/message.h"
#include "models/hsi/hmc.h"
#include "models/wire/frame.h"
#include "models/wire/tcp.h"
#include "tlm/pcie/dma_request.h"

namespace stormsim {

/// Why a storm's thread keeps its object without running.
enum class Wait : u8 {
    Context,
    Ring,
    Lookup,  ///< A key, or objects behind the HMC
    None,
};

/// A PathProbe's own note on a message or frame, which the blocks carry along and never read.
struct PathTag {};

/// Follows chosen messages and frames from block to block. Each call comes at the time that it tells of.
class PathProbe {
  public:
    virtual ~PathProbe() = default;

    /// Returns the message's tag. `cause` is the tag of the message that the sending thread began with, or
    /// what `frame_parsed` returned.
    virtual PathTag* message_sent(const Message& message, PathTag* cause) = 0;
    /// A thread of Xstorm has taken up a turn or a signal.
    virtual void turn_began(const Message& message) = 0;
    virtual void object_waits(StormId storm, const ObjectId& object, Wait wait) = 0;
    /// `arrived` is when the frame's last bit reached the port.
    virtual PathTag* frame_parsed(const TransportHeaders& headers, Duration arrived) = 0;

    /// A TCP segment of `qp` has its payload, and so have all before it. Returns the tag for its frame.
    virtual PathTag* segment_built(const ObjectId& /*qp*/, const TcpHeaders& /*tcp*/, u32 /*payload_bytes*/) {
        return nullptr;
    }
    /// Comes just before the message that tells Tstorm of it.
    virtual void segment_parsed(Bytes /*frame*/, Duration /*arrived*/) {}

    // These come only for what has a tag.

    /// `section` is the storm's part of the context, as the thread left it.
    virtual void thread_ended(StormId storm, const u8* section, PathTag& tag) = 0;
    /// The packet has its payload, and so have all before it.
    virtual void packet_built(PathTag& tag) = 0;
    virtual void frame_started(PathTag& tag) = 0;
    virtual void host_written(PathTag& tag) = 0;
};

struct TimeSpan {
    Duration start{};
    Duration end{};
};

enum class Direction : u8 { Outbound, Inbound };

/// Hears of all that the blocks do. A span may lie in the past or the future, and no call comes later than
/// its end.
class ActivityProbe {
  public:
    virtual ~ActivityProbe() = default;

    /// `request` is null for the host's accesses to the BAR, and for the completions of its reads.
    virtual void pcie_carried(TimeSpan span, Direction direction, const DmaRequest* request, u32 bytes) = 0;
    virtual void doorbell_passed(TimeSpan span, const MessageHeader& doorbell) = 0;
    virtual void turn_ended(TimeSpan span, const ObjectId& qp, u32 packets) = 0;
    virtual void handler_ran(TimeSpan span, StormId storm, const MessageHeader& input, Cycles cycles) = 0;
    virtual void thread_waited(TimeSpan span, StormId storm, const ObjectId& object, Wait wait) = 0;
    virtual void timer_expired(TimeSpan span, const ObjectId& qp) = 0;
    virtual void context_moved(TimeSpan span, const ObjectId& object, bool write_back) = 0;
    virtual void hmc_served(TimeSpan span, hmc::Object type, u32 index, bool is_write) = 0;
    virtual void dma_finished(TimeSpan span, const MessageHeader& command, u32 bytes) = 0;
    virtual void packet_built(TimeSpan span, const ObjectId& qp, const TransportHeaders& headers) = 0;
    virtual void crc_computed(TimeSpan span, Direction direction, Bytes bytes) = 0;
    virtual void frame_sent(TimeSpan span, std::span<const u8> frame) = 0;
    virtual void rx_buffer_filled(Duration time, Bytes fill) = 0;
    virtual void frame_parsed(TimeSpan span, const ParsedFrame& frame) = 0;

    // These are for frames other than RoCE's.
    virtual void segment_built(TimeSpan span, std::span<const u8> frame) = 0;
    virtual void segment_parsed(TimeSpan span, std::span<const u8> frame) = 0;
    /// The stream engine has spilled so many bytes, or found the FPDUs in them.
    virtual void stream_served(TimeSpan span, const MessageHeader& command, u32 bytes) = 0;
};

/// Either may be null. Both must outlive the simulation.
struct Probes {
    PathProbe* path = nullptr;
    ActivityProbe* activity = nullptr;
};

inline constexpr Probes kNoProbes;

}  // namespace stormsim
