#pragma once

// The numbers by which the Everest personality reports what happened. They are those of Broadcom's
// rdma_constants.h; docs/conformance.md gives each its name there.

#include "models/hsi/cause.h"

namespace stormsim::everest {

/// Events and the statuses of CQEs share one space, so either place can hold any of these.
enum class Code : u8 {
    // The connection
    CloseComplete = 0,
    TerminateReceived = 1,
    ConnectionReset = 2,
    ConnectionLost = 3,
    // What the peer sent
    BadSegmentSize = 4,
    BadCrc = 5,
    BadFpdu = 6,
    DdpVersion = 7,
    RdmapVersion = 8,
    UnexpectedOpcode = 9,
    BadQueueNumber = 10,
    ReadsDisabled = 11,
    WritesDisabled = 12,
    BadReadRequest = 13,
    NoLastBit = 14,
    TaggedKey = 15,
    TaggedBounds = 16,
    TaggedAccess = 17,
    TaggedPd = 18,
    TaggedWrap = 19,
    BadClose = 20,
    BadLlpClose = 21,
    SendMsnRange = 22,
    SendMsnGap = 23,
    TooManyReads = 24,
    ReadMsnGap = 25,
    ReadMsnRange = 26,
    ReadKey = 27,
    ReadBounds = 28,
    ReadAccess = 29,
    ReadPd = 30,
    ReadWrap = 31,
    // Our own queues
    SendCqOverflow = 32,
    ReceiveCqError = 33,
    SrqErrorOnQp = 34,
    QpCatastrophic = 35,
    CqOverflow = 36,
    CqError = 37,
    SrqLimit = 38,
    RqLimit = 39,
    SrqCatastrophic = 40,
    DeviceCatastrophic = 41,
    CqNotification = 42,
    // The slow path
    RamrodDone = 43,
    RamrodFailed = 44,
    ConnectionLimit = 45,
    ConnectionAdded = 46,
    ConnectStarted = 47,
    MpaSent = 48,
    Connected = 49,
    ConnectFailed = 50,
    MpaReceived = 51,
    UlpUpdated = 52,
    SynReceived = 53,
    AckWithMpa = 54,
    AckWithDdp = 55,
    FrameForwarded = 56,
    SynAnswered = 57,
    OpenedForMpa = 58,
    OpenedForDdp = 59,
    FrameSent = 60,
    ResponseFailed = 61,
    SeedSet = 62,
    SeedUpdated = 63,
    PortClosed = 64,
    LocalCatastrophic = 65,
    // A bind or a fast registration
    BadRegionKey = 66,
    BadWindowKey = 67,
    Bounds = 68,
    WindowRights = 69,
    KeyNotInvalid = 70,
    RegionNotValid = 71,
    KeyPd = 72,

    NoReceive = 85,

    // Any work request
    BadWqe = 232,
    RegionZeroBased = 233,
    RegionTagMismatch = 234,
    RegionCannotBind = 235,
    QpCannotBind = 236,
    BadLength = 237,
    BadRegionAddress = 238,
    PageListTooLong = 239,
    BadRights = 240,
    BadRegionLength = 241,
    BadFirstOffset = 242,
    BadPageAddress = 243,
    BadBufferSize = 244,
    BadPageSize = 245,
    NotPrivileged = 246,
    ZeroOrd = 247,
    RemoteInvalidation = 248,
    LocalWrap = 249,
    LocalPd = 250,
    LocalAccess = 251,
    LocalKey = 252,
    RemoteTermination = 253,
    RequestCatastrophic = 254,

    NoEvent = 255,  ///< The status of a flushed request, for which the vendor has no code of its own
};

inline constexpr Code kStatusOk{0};

enum class EventType : u8 { Asynchronous, Error, TerminateMessage, SlowPathCompletion };
enum class SourceType : u8 { Device, Qp, Cq, Srq };
/// InboundReads is the vendor's IRQ.
enum class QueueType : u8 { None, Send, Receive, InboundReads, Shared };

}  // namespace stormsim::everest
