#pragma once

// What Everest calls each of the chip's errors.

#include "models/hsi/everest/codes.h"

namespace stormsim::everest {

struct Verdict {
    Cause cause;
    Code code;
    QueueType queue;
    /// For `iwarp.terminate_codes = vendor`. It is the RFCs' where the vendor has none.
    TerminateCode terminate_code;
};

constexpr Verdict verdict(Cause cause, Code code, QueueType queue, u16 terminate_code) {
    return {cause, code, queue, TerminateCode{terminate_code}};
}

constexpr Verdict verdict(Cause cause, Code code, QueueType queue = QueueType::Send) {
    return {cause, code, queue, facts_of(cause).terminate_code};
}

/// In the order of Cause.
inline constexpr Verdict kVerdicts[kCauseCount] = {
    verdict(Cause::None, Code::NoEvent, QueueType::None),
    verdict(Cause::ConnectionReset, Code::ConnectionReset, QueueType::None, 0),
    verdict(Cause::ConnectionLost, Code::ConnectionLost, QueueType::None, 0),
    verdict(Cause::BadClose, Code::BadClose, QueueType::None, 0),
    verdict(Cause::BadLlpClose, Code::BadLlpClose, QueueType::None, 0x0207),
    verdict(Cause::RemoteTermination, Code::RemoteTermination, QueueType::Send, 0),

    verdict(Cause::BadCrc, Code::BadCrc, QueueType::None, 0x0202),
    verdict(Cause::BadMarker, Code::BadFpdu, QueueType::None, 0x0203),
    verdict(Cause::BadSegmentSize, Code::BadSegmentSize, QueueType::None, 0x1000),
    verdict(Cause::TaggedDdpVersion, Code::DdpVersion, QueueType::None, 0x1206),
    verdict(Cause::UntaggedDdpVersion, Code::DdpVersion, QueueType::None, 0x1206),
    verdict(Cause::RdmapVersion, Code::RdmapVersion, QueueType::None, 0x0205),
    verdict(Cause::UnexpectedOpcode, Code::UnexpectedOpcode, QueueType::None, 0x0206),
    verdict(Cause::BadQueueNumber, Code::BadQueueNumber, QueueType::None, 0x1201),
    verdict(Cause::NoLastBit, Code::NoLastBit, QueueType::None, 0x0207),

    verdict(Cause::WritesDisabled, Code::WritesDisabled, QueueType::None, 0),
    verdict(Cause::TaggedKey, Code::TaggedKey, QueueType::None, 0x1100),
    verdict(Cause::TaggedBounds, Code::TaggedBounds, QueueType::None, 0x1101),
    verdict(Cause::TaggedAccess, Code::TaggedAccess, QueueType::None, 0x1102),
    verdict(Cause::TaggedPd, Code::TaggedPd, QueueType::None, 0x1102),
    verdict(Cause::TaggedWrap, Code::TaggedWrap, QueueType::None, 0x1103),

    verdict(Cause::SendMsnRange, Code::SendMsnRange, QueueType::Receive, 0x1202),
    verdict(Cause::SendMsnGap, Code::SendMsnGap, QueueType::Receive, 0x1202),
    verdict(Cause::NoReceive, Code::NoReceive, QueueType::Receive),
    verdict(Cause::BadMessageOffset, Code::LocalCatastrophic, QueueType::Receive),
    verdict(Cause::SendTooLong, Code::BadLength, QueueType::Receive),
    verdict(Cause::RemoteInvalidateKey, Code::RemoteInvalidation, QueueType::Receive, 0x0100),
    verdict(Cause::RemoteInvalidateAccess, Code::RemoteInvalidation, QueueType::Receive, 0x0102),
    verdict(Cause::RemoteInvalidatePd, Code::RemoteInvalidation, QueueType::Receive, 0x0103),
    verdict(Cause::RemoteInvalidateQp, Code::RemoteInvalidation, QueueType::Receive, 0x0103),
    verdict(Cause::RemoteInvalidateBound, Code::RemoteInvalidation, QueueType::Receive, 0x0103),

    verdict(Cause::ReadsDisabled, Code::ReadsDisabled, QueueType::InboundReads, 0x1201),
    verdict(Cause::BadReadRequest, Code::BadReadRequest, QueueType::InboundReads, 0),
    verdict(Cause::TooManyReads, Code::TooManyReads, QueueType::InboundReads, 0x1203),
    verdict(Cause::ReadMsnRange, Code::ReadMsnRange, QueueType::InboundReads, 0x1203),
    verdict(Cause::ReadMsnGap, Code::ReadMsnGap, QueueType::InboundReads, 0x1203),
    verdict(Cause::ReadKey, Code::ReadKey, QueueType::InboundReads, 0x0100),
    verdict(Cause::ReadBounds, Code::ReadBounds, QueueType::InboundReads, 0x0101),
    verdict(Cause::ReadAccess, Code::ReadAccess, QueueType::InboundReads, 0x0102),
    verdict(Cause::ReadPd, Code::ReadPd, QueueType::InboundReads, 0x0103),
    verdict(Cause::ReadWrap, Code::ReadWrap, QueueType::InboundReads, 0x0104),

    verdict(Cause::SendCqFailed, Code::SendCqOverflow, QueueType::Send, 0x0207),
    verdict(Cause::ReceiveCqFailed, Code::ReceiveCqError, QueueType::Receive, 0x0207),
    verdict(Cause::SrqFailed, Code::SrqErrorOnQp, QueueType::Shared, 0x0207),
    verdict(Cause::QpCatastrophic, Code::QpCatastrophic, QueueType::None, 0x0207),
    verdict(Cause::DeviceCatastrophic, Code::DeviceCatastrophic, QueueType::None, 0x0208),
    verdict(Cause::Requested, Code::LocalCatastrophic, QueueType::None, 0),

    verdict(Cause::BadWqe, Code::BadWqe),
    verdict(Cause::BadLength, Code::BadLength),
    verdict(Cause::ZeroOrd, Code::ZeroOrd),
    verdict(Cause::LocalKey, Code::LocalKey),
    verdict(Cause::LocalBounds, Code::Bounds),
    verdict(Cause::LocalAccess, Code::LocalAccess),
    verdict(Cause::LocalPd, Code::LocalPd),
    verdict(Cause::LocalWrap, Code::LocalWrap),

    verdict(Cause::BadRegionKey, Code::BadRegionKey),
    verdict(Cause::BadWindowKey, Code::BadWindowKey),
    verdict(Cause::KeyNotInvalid, Code::KeyNotInvalid),
    verdict(Cause::KeyPd, Code::KeyPd),
    verdict(Cause::InvalidateKey, Code::LocalKey),
    verdict(Cause::InvalidateDenied, Code::LocalAccess),
    verdict(Cause::NotPrivileged, Code::NotPrivileged),
    verdict(Cause::BadPageSize, Code::BadPageSize),
    verdict(Cause::BadBufferSize, Code::BadBufferSize),
    verdict(Cause::BadPageAddress, Code::BadPageAddress),
    verdict(Cause::BadFirstOffset, Code::BadFirstOffset),
    verdict(Cause::BadRegionLength, Code::BadRegionLength),
    verdict(Cause::BadRights, Code::BadRights),
    verdict(Cause::PageListTooLong, Code::PageListTooLong),
    verdict(Cause::BadRegionAddress, Code::BadRegionAddress),
    verdict(Cause::QpCannotBind, Code::QpCannotBind),
    verdict(Cause::RegionCannotBind, Code::RegionCannotBind),
    verdict(Cause::RegionNotValid, Code::RegionNotValid),
    verdict(Cause::RegionTagMismatch, Code::RegionTagMismatch),
    verdict(Cause::RegionZeroBased, Code::RegionZeroBased),
    verdict(Cause::WindowBounds, Code::Bounds),
    verdict(Cause::WindowRights, Code::WindowRights),
};

constexpr bool has_every_cause_in_order() {
    for (u32 index = 0; index < kCauseCount; ++index) {
        if (raw(kVerdicts[index].cause) != index) {
            return false;
        }
    }
    return true;
}
static_assert(has_every_cause_in_order());

/// A value that is no cause counts as QpCatastrophic.
constexpr const Verdict& verdict_on(Cause cause) {
    return kVerdicts[raw(cause) < kCauseCount ? raw(cause) : raw(Cause::QpCatastrophic)];
}

}  // namespace stormsim::everest
