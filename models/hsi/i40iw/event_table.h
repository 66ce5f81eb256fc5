#pragma once

// The one table between the chip's events and the codes of an AEQE. The chip reads it one way, and the driver
// the other.

#include "models/hsi/i40iw/events.h"

namespace stormsim::i40iw {

struct EventRow {
    EventCode code = EventCode::None;
    Cause cause = Cause::None;
    EventSource source = EventSource::None;  ///< None if it is wherever the error lay
    Nuance nuance = Nuance::None;
    AsyncEvent event = AsyncEvent::QpError;
};

/// Of rows with one code and source, the driver believes the first.
inline constexpr EventRow kEventRows[] = {
    // What is no error of a QP
    {.code = EventCode::LlpCloseComplete, .event = AsyncEvent::Closed},
    {.code = EventCode::LlpFinReceived, .event = AsyncEvent::PeerClosed},
    {.code = EventCode::TerminateSent, .event = AsyncEvent::TerminateSent},
    {.code = EventCode::ResetSent, .event = AsyncEvent::ResetSent},
    {.code = EventCode::ResetNotSent, .event = AsyncEvent::ResetSent},
    {.code = EventCode::QpSuspendComplete, .event = AsyncEvent::Suspended},
    {.code = EventCode::LlpTerminateReceived,
     .cause = Cause::RemoteTermination,
     .event = AsyncEvent::TerminateReceived},
    {.code = EventCode::SrqLimit, .event = AsyncEvent::SrqLimit},
    {.code = EventCode::LceQpCatastrophic,
     .cause = Cause::SrqFailed,
     .source = EventSource::SharedQueue,
     .event = AsyncEvent::SrqError},
    {.code = EventCode::LceCqCatastrophic, .source = EventSource::Cq, .event = AsyncEvent::CqOverflow},
    {.code = EventCode::CqOperationError, .source = EventSource::Cq, .event = AsyncEvent::CqError},
    {.code = EventCode::LceFunctionCatastrophic,
     .cause = Cause::DeviceCatastrophic,
     .event = AsyncEvent::DeviceError},
    // The connection
    {EventCode::LlpConnectionReset, Cause::ConnectionReset},
    {EventCode::LlpTooManyRetries, Cause::ConnectionLost},
    {EventCode::LlpTooManyKeepaliveRetries, Cause::ConnectionLost, {}, Nuance::KeepAlive},
    {EventCode::BadClose, Cause::BadClose},
    {EventCode::RdmapRoeBadLlpClose, Cause::BadLlpClose},
    // The form of the peer's FPDU
    {EventCode::LlpReceivedMpaCrcError, Cause::BadCrc},
    {EventCode::LlpReceivedMpaCrcError, Cause::BadMarker},
    {EventCode::LlpSegmentTooSmall, Cause::BadSegmentSize},
    {EventCode::LlpSegmentTooLarge, Cause::BadSegmentSize, {}, Nuance::TooLong},
    {EventCode::DdpUbeInvalidDdpVersion, Cause::TaggedDdpVersion, EventSource::PeerWrite},
    {EventCode::DdpUbeInvalidDdpVersion, Cause::UntaggedDdpVersion, EventSource::Receive},
    {EventCode::RdmapRoeInvalidRdmapVersion, Cause::RdmapVersion},
    {EventCode::RdmapRoeUnexpectedOpcode, Cause::UnexpectedOpcode},
    {EventCode::DdpUbeInvalidQn, Cause::BadQueueNumber},
    {EventCode::DdpNoLBit, Cause::NoLastBit},
    {EventCode::RoeInvalidRdmaWriteOrReadResp, Cause::WritesDisabled},
    {EventCode::DdpInvalidMsnGapInMsn, Cause::SendMsnGap},
    {EventCode::DdpInvalidMsnGapInMsn, Cause::SendMsnRange},
    {EventCode::DdpUbeInvalidMsnNoBufferAvailable, Cause::NoReceive},
    {EventCode::DdpUbeInvalidMo, Cause::BadMessageOffset},
    {EventCode::DdpUbeDdpMessageTooLongForAvailableBuffer, Cause::SendTooLong},
    {EventCode::RoeInvalidRdmaReadRequest, Cause::BadReadRequest},
    {EventCode::RoeInvalidRdmaReadRequest, Cause::ReadsDisabled},
    {EventCode::IbRreqAndQ1Full, Cause::TooManyReads},
    {EventCode::DdpInvalidMsnGapInMsn, Cause::ReadMsnGap, EventSource::PeerRead},
    {EventCode::DdpInvalidMsnGapInMsn, Cause::ReadMsnRange, EventSource::PeerRead},
    // Our own queues
    {EventCode::LceQpCatastrophic, Cause::QpCatastrophic},
    {EventCode::LceFunctionCatastrophic, Cause::DeviceCatastrophic},
    {EventCode::CqOperationError, Cause::SendCqFailed, EventSource::Send},
    {EventCode::CqOperationError, Cause::ReceiveCqFailed, EventSource::Receive},
    {EventCode::LceQpCatastrophic, Cause::SrqFailed, EventSource::Invalidation},
    {EventCode::WqeInvalidParameter, Cause::BadWqe},
    {EventCode::WqeUnexpectedOpcode, Cause::BadWqe, {}, Nuance::Opcode},
    {EventCode::WqeLsmmTooLong, Cause::BadLength, {}, Nuance::Streaming},
    {EventCode::UdaXmitDgramTooShort, Cause::BadLength},
    {EventCode::UdaXmitDgramTooLong, Cause::BadLength, {}, Nuance::TooLong},
    {EventCode::RdmaReadWhileOrdZero, Cause::ZeroOrd},
    // An access through a key
    {EventCode::AmpInvalidStag, Cause::LocalKey},
    {EventCode::AmpBoundsViolation, Cause::LocalBounds},
    {EventCode::AmpRightsViolation, Cause::LocalAccess},
    {EventCode::AmpBadPd, Cause::LocalPd},
    {EventCode::AmpBadQp, Cause::LocalPd, {}, Nuance::KeyOfOtherQp},
    {EventCode::AmpToWrap, Cause::LocalWrap},
    {EventCode::AmpInvalidStag, Cause::TaggedKey, EventSource::PeerWrite},
    {EventCode::AmpBoundsViolation, Cause::TaggedBounds, EventSource::PeerWrite},
    {EventCode::AmpRightsViolation, Cause::TaggedAccess, EventSource::PeerWrite},
    {EventCode::AmpBadPd, Cause::TaggedPd, EventSource::PeerWrite},
    {EventCode::AmpBadQp, Cause::TaggedPd, EventSource::PeerWrite, Nuance::KeyOfOtherQp},
    {EventCode::AmpToWrap, Cause::TaggedWrap, EventSource::PeerWrite},
    {EventCode::AmpInvalidStag, Cause::ReadKey, EventSource::PeerRead},
    {EventCode::AmpBoundsViolation, Cause::ReadBounds, EventSource::PeerRead},
    {EventCode::AmpRightsViolation, Cause::ReadAccess, EventSource::PeerRead},
    {EventCode::AmpBadPd, Cause::ReadPd, EventSource::PeerRead},
    {EventCode::AmpBadQp, Cause::ReadPd, EventSource::PeerRead, Nuance::KeyOfOtherQp},
    {EventCode::AmpToWrap, Cause::ReadWrap, EventSource::PeerRead},
    // An invalidation
    {EventCode::AmpInvalidStag, Cause::RemoteInvalidateKey, EventSource::Invalidation},
    {EventCode::AmpInvalidateNoRemoteAccessRights, Cause::RemoteInvalidateAccess, EventSource::Invalidation},
    {EventCode::AmpBadPd, Cause::RemoteInvalidatePd, EventSource::Invalidation},
    {EventCode::AmpBadQp, Cause::RemoteInvalidateQp, EventSource::Invalidation},
    {EventCode::AmpInvalidateMrWithBoundWindows, Cause::RemoteInvalidateBound, EventSource::Invalidation},
    {EventCode::AmpInvalidateShared, Cause::RemoteInvalidateKey, EventSource::Invalidation,
     Nuance::KeyShared},
    {EventCode::AmpInvalidateShared, Cause::RemoteInvalidateAccess, EventSource::Invalidation,
     Nuance::KeyShared},
    {EventCode::AmpInvalidStag, Cause::InvalidateKey, EventSource::KeyChange},
    {EventCode::AmpRightsViolation, Cause::InvalidateDenied, EventSource::KeyChange},
    {EventCode::AmpBadQp, Cause::InvalidateDenied, EventSource::KeyChange, Nuance::KeyOfOtherQp},
    {EventCode::AmpInvalidateMrWithBoundWindows, Cause::InvalidateDenied, EventSource::KeyChange,
     Nuance::KeyHasWindows},
    {EventCode::AmpInvalidateShared, Cause::InvalidateDenied, EventSource::KeyChange, Nuance::KeyShared},
    {EventCode::AmpInvalidateShared, Cause::InvalidateKey, EventSource::KeyChange, Nuance::KeyShared},
    // A fast registration
    {EventCode::AmpInvalidStag, Cause::BadRegionKey, EventSource::KeyChange},
    {EventCode::AmpBadPd, Cause::KeyPd, EventSource::KeyChange},
    {EventCode::PrivOperationDenied, Cause::NotPrivileged, EventSource::KeyChange},
    {EventCode::AmpFastregShared, Cause::BadRegionKey, EventSource::KeyChange, Nuance::KeyShared},
    {EventCode::AmpFastregMwStag, Cause::BadRegionKey, EventSource::KeyChange, Nuance::KeyIsWindow},
    {EventCode::AmpFastregValidStag, Cause::KeyNotInvalid, EventSource::KeyChange},
    {EventCode::AmpFastregInvalidRights, Cause::BadRights, EventSource::KeyChange},
    {EventCode::AmpFastregPblTableOverflow, Cause::PageListTooLong, EventSource::KeyChange},
    {EventCode::AmpFastregInvalidLength, Cause::BadRegionLength, EventSource::KeyChange},
    {EventCode::WqeInvalidParameter, Cause::BadPageAddress, EventSource::KeyChange},
    {EventCode::WqeInvalidParameter, Cause::BadPageSize, EventSource::KeyChange},
    {EventCode::WqeInvalidParameter, Cause::BadBufferSize, EventSource::KeyChange},
    {EventCode::WqeInvalidParameter, Cause::BadFirstOffset, EventSource::KeyChange},
    {EventCode::WqeInvalidParameter, Cause::BadRegionAddress, EventSource::KeyChange},
    // A bind
    {EventCode::AmpInvalidStag, Cause::BadWindowKey, EventSource::KeyChange},
    {EventCode::AmpMwbindOfMrStag, Cause::BadWindowKey, EventSource::KeyChange, Nuance::KeyIsRegion},
    {EventCode::AmpMwbindValidStag, Cause::KeyNotInvalid, EventSource::KeyChange, Nuance::KeyIsWindow},
    {EventCode::AmpMwbindToMwStag, Cause::BadRegionKey, EventSource::KeyChange, Nuance::ParentIsWindow},
    {EventCode::AmpMwbindBindDisabled, Cause::QpCannotBind, EventSource::KeyChange},
    {EventCode::AmpMwbindToInvalidParent, Cause::RegionNotValid, EventSource::KeyChange},
    {EventCode::AmpBadStagKey, Cause::RegionTagMismatch, EventSource::KeyChange},
    {EventCode::AmpMwbindToZeroBasedStag, Cause::RegionZeroBased, EventSource::KeyChange},
    {EventCode::AmpMwbindInvalidBounds, Cause::WindowBounds, EventSource::KeyChange},
    {EventCode::AmpMwbindInvalidRights, Cause::WindowRights, EventSource::KeyChange},
    {EventCode::AmpMwbindInvalidRights, Cause::RegionCannotBind, EventSource::KeyChange},
};

struct KeyNuanceCode {
    Nuance nuance;
    EventCode code;
};

/// These take the place of AmpInvalidStag, whatever the key was for.
inline constexpr KeyNuanceCode kKeyNuanceCodes[] = {{Nuance::KeyZero, EventCode::StagZeroInvalid},
                                                    {Nuance::KeyIndex, EventCode::AmpBadStagIndex},
                                                    {Nuance::KeyFree, EventCode::AmpUnallocatedStag},
                                                    {Nuance::KeyTag, EventCode::AmpBadStagKey}};

/// Whether a row is for errors that lie at `source`.
constexpr bool covers(const EventRow& row, EventSource source) {
    return row.source == source || (row.source == EventSource::PeerWrite && source == EventSource::OwnRead) ||
           (row.source == EventSource::PeerRead && source == EventSource::Response);
}

/// The code and source for an event whose error lay at `origin`. The code is None if there is none, which is
/// never so for QpError. `detail` matters to ResetSent and HostEvent. `rows_read` counts the work.
constexpr EventRow encode_event(AsyncEvent event, Cause cause, Nuance nuance, EventSource origin, u32 detail,
                                u32* rows_read = nullptr) {
    if (event == AsyncEvent::HostEvent) {
        return {.code = EventCode{static_cast<u16>(detail)},
                .source = EventSource{static_cast<u8>((detail >> 16U) & 0xfU)},
                .event = event};
    }
    if (event == AsyncEvent::ResetSent && detail == 0) {
        return {.code = EventCode::ResetNotSent, .event = event};
    }
    const bool is_error = event == AsyncEvent::QpError;
    EventRow found{.code = is_error ? EventCode::LceQpCatastrophic : EventCode::None, .event = event};
    for (const EventRow& row : kEventRows) {
        if (rows_read != nullptr) {
            ++*rows_read;
        }
        if (row.event == event && (!is_error || row.cause == cause)) {
            found = row.nuance == nuance || row.nuance == Nuance::None ? row : found;
            if (row.nuance == nuance || !is_error) {
                break;
            }
        }
    }
    for (const KeyNuanceCode& each : kKeyNuanceCodes) {
        found.code =
            found.code == EventCode::AmpInvalidStag && each.nuance == nuance ? each.code : found.code;
    }
    if (is_error && (found.source == EventSource::None || covers(found, origin))) {
        found.source = origin;
    }
    return found;
}

/// What an AEQE says. A code that the chip raises only on request gives HostEvent.
constexpr EventRow decode_event(EventCode code, EventSource source) {
    EventRow found{.event = AsyncEvent::HostEvent};
    EventCode plain = code;
    for (const KeyNuanceCode& each : kKeyNuanceCodes) {
        if (each.code == code) {
            plain = EventCode::AmpInvalidStag;
            found.nuance = each.nuance;
        }
    }
    const Nuance key_nuance = found.nuance;
    int best = 0;
    for (const EventRow& row : kEventRows) {
        const int source_fit = covers(row, source) ? 4 : (row.source == EventSource::None ? 2 : 0);
        const int fit = row.code == code ? source_fit + 2 : (row.code == plain ? source_fit + 1 : 0);
        if (fit > best && (row.event != AsyncEvent::SrqError || row.source == source)) {
            found = row;
            best = fit;
        }
    }
    found.nuance = found.code == code ? found.nuance : key_nuance;
    found.code = code;
    found.source = source;
    return found;
}

}  // namespace stormsim::i40iw
