#pragma once

// Every error that the chip tells apart. The list is as fine as the finest vendor's, and a personality maps
// it to its own codes.

#include "models/hsi/verbs.h"
#include "models/wire/iwarp.h"

namespace stormsim {

// Name, name in reports, the status of a request that it fails, and the code of its Terminate (RFC 5040
// section 4.8, RFC 5041 section 7.2, RFC 5044 section 8). Where the RFCs have no exact code it has the
// nearest.
#define STORMSIM_CAUSES(X)                                                          \
    X(None, "none", Success, 0x0000)                                                \
    /* The connection */                                                            \
    X(ConnectionReset, "connection_reset", Flushed, 0x2001)                         \
    X(ConnectionLost, "connection_lost", RetryExceeded, 0x2001)                     \
    X(BadClose, "bad_close", Flushed, 0x0000)                                       \
    X(BadLlpClose, "bad_llp_close", Flushed, 0x0207)                                \
    X(RemoteTermination, "remote_termination", RemoteTermination, 0x0000)           \
    /* The form of the peer's FPDU */                                               \
    X(BadCrc, "bad_crc", Flushed, 0x2002)                                           \
    X(BadMarker, "bad_marker", Flushed, 0x2003)                                     \
    X(BadSegmentSize, "bad_segment_size", Flushed, 0x1000)                          \
    X(TaggedDdpVersion, "tagged_ddp_version", Flushed, 0x1104)                      \
    X(UntaggedDdpVersion, "untagged_ddp_version", Flushed, 0x1206)                  \
    X(RdmapVersion, "rdmap_version", Flushed, 0x0205)                               \
    X(UnexpectedOpcode, "unexpected_opcode", Flushed, 0x0206)                       \
    X(BadQueueNumber, "bad_queue_number", Flushed, 0x1201)                          \
    X(NoLastBit, "no_last_bit", Flushed, 0x0207)                                    \
    /* The peer's Write or Read Response */                                         \
    X(WritesDisabled, "writes_disabled", LocalAccess, 0x0102)                       \
    X(TaggedKey, "tagged_key", LocalProtection, 0x1100)                             \
    X(TaggedBounds, "tagged_bounds", LocalProtection, 0x1101)                       \
    X(TaggedAccess, "tagged_access", LocalProtection, 0x0102)                       \
    X(TaggedPd, "tagged_pd", LocalProtection, 0x1102)                               \
    X(TaggedWrap, "tagged_wrap", LocalProtection, 0x1103)                           \
    /* The peer's Send */                                                           \
    X(SendMsnRange, "send_msn_range", Flushed, 0x1203)                              \
    X(SendMsnGap, "send_msn_gap", Flushed, 0x1203)                                  \
    X(NoReceive, "no_receive", Flushed, 0x1202)                                     \
    X(BadMessageOffset, "bad_message_offset", Flushed, 0x1204)                      \
    X(SendTooLong, "send_too_long", LocalLength, 0x1205)                            \
    X(RemoteInvalidateKey, "remote_invalidate_key", MemoryManagement, 0x0100)       \
    X(RemoteInvalidateAccess, "remote_invalidate_access", MemoryManagement, 0x0102) \
    X(RemoteInvalidatePd, "remote_invalidate_pd", MemoryManagement, 0x0109)         \
    X(RemoteInvalidateQp, "remote_invalidate_qp", MemoryManagement, 0x0109)         \
    X(RemoteInvalidateBound, "remote_invalidate_bound", MemoryManagement, 0x0109)   \
    /* The peer's Read Request */                                                   \
    X(ReadsDisabled, "reads_disabled", Flushed, 0x0102)                             \
    X(BadReadRequest, "bad_read_request", Flushed, 0x02ff)                          \
    X(TooManyReads, "too_many_reads", Flushed, 0x1202)                              \
    X(ReadMsnRange, "read_msn_range", Flushed, 0x1203)                              \
    X(ReadMsnGap, "read_msn_gap", Flushed, 0x1203)                                  \
    X(ReadKey, "read_key", Flushed, 0x0100)                                         \
    X(ReadBounds, "read_bounds", Flushed, 0x0101)                                   \
    X(ReadAccess, "read_access", Flushed, 0x0102)                                   \
    X(ReadPd, "read_pd", Flushed, 0x0103)                                           \
    X(ReadWrap, "read_wrap", Flushed, 0x0104)                                       \
    /* Our own queues */                                                            \
    X(SendCqFailed, "send_cq_failed", Flushed, 0x0207)                              \
    X(ReceiveCqFailed, "receive_cq_failed", Flushed, 0x0207)                        \
    X(SrqFailed, "srq_failed", Flushed, 0x0207)                                     \
    X(QpCatastrophic, "qp_catastrophic", LocalQpOperation, 0x0207)                  \
    X(DeviceCatastrophic, "device_catastrophic", Flushed, 0x0208)                   \
    X(Requested, "requested", Flushed, 0x0000) /* The host asked for the end */     \
    /* A work request */                                                            \
    X(BadWqe, "bad_wqe", LocalQpOperation, 0x0000)                                  \
    X(BadLength, "bad_length", LocalLength, 0x0000)                                 \
    X(ZeroOrd, "zero_ord", LocalQpOperation, 0x0000)                                \
    X(LocalKey, "local_key", LocalProtection, 0x0000)                               \
    X(LocalBounds, "local_bounds", LocalProtection, 0x0000)                         \
    X(LocalAccess, "local_access", LocalProtection, 0x0000)                         \
    X(LocalPd, "local_pd", LocalProtection, 0x0000)                                 \
    X(LocalWrap, "local_wrap", LocalProtection, 0x0000)                             \
    /* A bind, fast registration or local invalidation */                           \
    X(BadRegionKey, "bad_region_key", MemoryManagement, 0x0000)                     \
    X(BadWindowKey, "bad_window_key", MemoryManagement, 0x0000)                     \
    X(KeyNotInvalid, "key_not_invalid", MemoryManagement, 0x0000)                   \
    X(KeyPd, "key_pd", MemoryManagement, 0x0000)                                    \
    X(InvalidateKey, "invalidate_key", MemoryManagement, 0x0000)                    \
    X(InvalidateDenied, "invalidate_denied", MemoryManagement, 0x0000)              \
    X(NotPrivileged, "not_privileged", MemoryManagement, 0x0000)                    \
    X(BadPageSize, "bad_page_size", MemoryManagement, 0x0000)                       \
    X(BadBufferSize, "bad_buffer_size", MemoryManagement, 0x0000)                   \
    X(BadPageAddress, "bad_page_address", MemoryManagement, 0x0000)                 \
    X(BadFirstOffset, "bad_first_offset", MemoryManagement, 0x0000)                 \
    X(BadRegionLength, "bad_region_length", MemoryManagement, 0x0000)               \
    X(BadRights, "bad_rights", MemoryManagement, 0x0000)                            \
    X(PageListTooLong, "page_list_too_long", MemoryManagement, 0x0000)              \
    X(BadRegionAddress, "bad_region_address", MemoryManagement, 0x0000)             \
    X(QpCannotBind, "qp_cannot_bind", MemoryManagement, 0x0000)                     \
    X(RegionCannotBind, "region_cannot_bind", MemoryManagement, 0x0000)             \
    X(RegionNotValid, "region_not_valid", MemoryManagement, 0x0000)                 \
    X(RegionTagMismatch, "region_tag_mismatch", MemoryManagement, 0x0000)           \
    X(RegionZeroBased, "region_zero_based", MemoryManagement, 0x0000)               \
    X(WindowBounds, "window_bounds", MemoryManagement, 0x0000)                      \
    X(WindowRights, "window_rights", MemoryManagement, 0x0000)

#define STORMSIM_CAUSE_NAME(name, text, status, code) name,
enum class Cause : u8 { STORMSIM_CAUSES(STORMSIM_CAUSE_NAME) };
#undef STORMSIM_CAUSE_NAME

struct CauseFacts {
    const char* name;
    Status status;
    TerminateCode terminate_code;
};

#define STORMSIM_CAUSE_FACTS(name, text, status, code) {text, Status::status, TerminateCode{code}},
inline constexpr CauseFacts kCauses[] = {STORMSIM_CAUSES(STORMSIM_CAUSE_FACTS)};
#undef STORMSIM_CAUSE_FACTS
#undef STORMSIM_CAUSES

inline constexpr u32 kCauseCount = sizeof kCauses / sizeof kCauses[0];

/// A value that is no cause counts as QpCatastrophic.
constexpr const CauseFacts& facts_of(Cause cause) {
    return kCauses[raw(cause) < kCauseCount ? raw(cause) : raw(Cause::QpCatastrophic)];
}
constexpr const char* name_of(Cause cause) { return facts_of(cause).name; }
constexpr Status status_of(Cause cause) { return facts_of(cause).status; }

/// Tells apart the ways to one cause, for the personalities that do.
enum class Nuance : u8 {
    None,
    // Of a cause that blames the key
    KeyZero,
    KeyIndex,  ///< No key can have it
    KeyFree,
    KeyInvalid,
    KeyTag,
    KeyOfOtherQp,
    KeyShared,
    KeyIsWindow,     ///< Also of KeyNotInvalid, in a bind
    KeyIsRegion,     ///< Also of KeyNotInvalid, in a fast registration
    KeyHasWindows,   ///< Of InvalidateDenied
    ParentIsWindow,  ///< Of BadRegionKey, in a bind
    KeepAlive,       ///< Of ConnectionLost
    Streaming,       ///< Of BadLength: a message in streaming mode
    TooLong,         ///< Of BadSegmentSize, and of a datagram's BadLength
    Opcode,          ///< Of BadWqe
};

/// What a check of an SGE against its key found. TaggedKey, ReadKey and LocalKey each start a run of causes
/// in this order.
enum class Violation : u8 { Key, Bounds, Access, Pd, Wrap };
constexpr Cause operator+(Cause key_cause, Violation violation) {
    return static_cast<Cause>(raw(key_cause) + raw(violation));
}

}  // namespace stormsim
