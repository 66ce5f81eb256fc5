#pragma once

// The event queues of i40iw. event_table.h says what their codes mean to the chip.

#include "models/base/bit_field.h"
#include "models/hsi/offload.h"

namespace stormsim::i40iw {

inline constexpr u32 kMostCeqs = 16;  ///< Of a function; assumed
inline constexpr u32 kMostCeqEntries = 0x1ffff;
inline constexpr u32 kMostAeqEntries = 0x7ffff;

struct Ceqe {
    STORMSIM_RECORD(Ceqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 8;
    STORMSIM_BITS(cq_handle, u64, 0, 0, 63);
    STORMSIM_BITS(valid, u32, 4, 31, 1);  ///< 1 on the first pass over the ring, 0 on the second
};

struct Aeqe {
    STORMSIM_RECORD(Aeqe);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 16;
    STORMSIM_BITS(handle, u64, 0);
    STORMSIM_BITS(number, u32, 8, 0, 18);  ///< Of the QP, CQ or SRQ
    STORMSIM_BITS(wqe_index, u32, 8, 18, 14);
    STORMSIM_BITS(overflow, u32, 12, 1, 1);  ///< Events that followed this one were lost
    STORMSIM_BITS(code, u32, 12, 2, 16);
    STORMSIM_BITS(source, u32, 12, 18, 4);
    STORMSIM_BITS(iwarp_state, u32, 12, 22, 3);
    STORMSIM_BITS(tcp_state, u32, 12, 25, 4);
    STORMSIM_BITS(q2_data, u32, 12, 29, 2);  ///< Not zero if the Q2 buffer holds the offending frame
    STORMSIM_BITS(valid, u32, 12, 31, 1);
};

/// The header has two codes for most sources, and drivers treat them alike. What tells them apart is assumed.
enum class EventSource : u8 {
    None = 0x0,
    Receive = 0x1,
    Cq = 0x2,
    Invalidation = 0x3,  ///< The receive queue, for what a Send does beyond it
    SharedQueue = 0x4,   ///< Not in the header
    Send = 0x5,
    KeyChange = 0x7,  ///< The send queue, for a request that changes a key
    PeerWrite = 0x9,
    OwnRead = 0xb,
    PeerRead = 0xd,
    Response = 0xf,
};

constexpr bool is_cq_source(EventSource source) { return (raw(source) & 3U) == raw(EventSource::Cq); }
constexpr bool is_receive_source(EventSource source) { return (raw(source) | 2U) == 0x3; }
constexpr bool is_send_source(EventSource source) { return (raw(source) | 2U) == 0x7; }
constexpr bool is_tagged_source(EventSource source) { return (raw(source) | 2U) == 0xb; }
constexpr bool is_response_source(EventSource source) { return (raw(source) | 2U) == 0xf; }

/// The names are the header's.
enum class EventCode : u16 {
    None = 0,
    AmpUnallocatedStag = 0x0102,
    AmpInvalidStag = 0x0103,
    AmpBadQp = 0x0104,
    AmpBadPd = 0x0105,
    AmpBadStagKey = 0x0106,
    AmpBadStagIndex = 0x0107,
    AmpBoundsViolation = 0x0108,
    AmpRightsViolation = 0x0109,
    AmpToWrap = 0x010a,
    AmpFastregShared = 0x010b,
    AmpFastregValidStag = 0x010c,
    AmpFastregMwStag = 0x010d,
    AmpFastregInvalidRights = 0x010e,
    AmpFastregPblTableOverflow = 0x010f,
    AmpFastregInvalidLength = 0x0110,
    AmpInvalidateShared = 0x0111,
    AmpInvalidateNoRemoteAccessRights = 0x0112,
    AmpInvalidateMrWithBoundWindows = 0x0113,
    AmpMwbindValidStag = 0x0114,
    AmpMwbindOfMrStag = 0x0115,
    AmpMwbindToZeroBasedStag = 0x0116,
    AmpMwbindToMwStag = 0x0117,
    AmpMwbindInvalidRights = 0x0118,
    AmpMwbindInvalidBounds = 0x0119,
    AmpMwbindToInvalidParent = 0x011a,
    AmpMwbindBindDisabled = 0x011b,
    PrivOperationDenied = 0x011c,
    UdaXmitDgramTooLong = 0x0132,
    UdaXmitDgramTooShort = 0x0134,
    BadClose = 0x0201,
    RdmapRoeBadLlpClose = 0x0202,
    CqOperationError = 0x0203,
    RdmaReadWhileOrdZero = 0x0205,
    StagZeroInvalid = 0x0206,
    IbRreqAndQ1Full = 0x0207,
    SrqLimit = 0x0209,  ///< Only in the header of the v26 library
    WqeUnexpectedOpcode = 0x020a,
    WqeInvalidParameter = 0x020b,
    WqeLsmmTooLong = 0x0220,
    DdpInvalidMsnGapInMsn = 0x0301,
    DdpUbeDdpMessageTooLongForAvailableBuffer = 0x0303,
    DdpUbeInvalidDdpVersion = 0x0304,
    DdpUbeInvalidMo = 0x0305,
    DdpUbeInvalidMsnNoBufferAvailable = 0x0306,
    DdpUbeInvalidQn = 0x0307,
    DdpNoLBit = 0x0308,
    RdmapRoeInvalidRdmapVersion = 0x0311,
    RdmapRoeUnexpectedOpcode = 0x0312,
    RoeInvalidRdmaReadRequest = 0x0313,
    RoeInvalidRdmaWriteOrReadResp = 0x0314,
    InvalidArpEntry = 0x0401,
    InvalidTcpOptionRcvd = 0x0402,
    StaleArpEntry = 0x0403,
    InvalidMacEntry = 0x0405,
    LlpCloseComplete = 0x0501,
    LlpConnectionReset = 0x0502,
    LlpFinReceived = 0x0503,
    LlpReceivedMpaCrcError = 0x0505,
    LlpSegmentTooLarge = 0x0506,
    LlpSegmentTooSmall = 0x0507,
    LlpSynReceived = 0x0508,
    LlpTerminateReceived = 0x0509,
    LlpTooManyRetries = 0x050a,
    LlpTooManyKeepaliveRetries = 0x050b,
    LlpDoubtReachability = 0x050c,
    LlpRxVlanMismatch = 0x050d,
    ResourceExhaustion = 0x0520,
    ResetSent = 0x0601,
    TerminateSent = 0x0602,
    ResetNotSent = 0x0603,
    LceQpCatastrophic = 0x0700,
    LceFunctionCatastrophic = 0x0701,
    LceCqCatastrophic = 0x0702,
    QpSuspendComplete = 0x0900,
};

}  // namespace stormsim::i40iw
