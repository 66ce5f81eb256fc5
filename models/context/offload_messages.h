#pragma once

// Messages about an iWARP QP whose host opens its connection, and may do more for it.

#include "models/context/datagram_messages.h"
#include "models/context/message_list.h"
#include "models/context/stream_messages.h"

namespace stormsim {

struct HostedQpSettings {
    STORMSIM_RECORD(HostedQpSettings);
    STORMSIM_FIELD(QpSettings, qp);
    STORMSIM_FIELD(QpExtras, extras);
};

STORMSIM_RELAY(TstormCreateHostedQp, CommandWith<HostedQpSettings>, TstormControl);
STORMSIM_RELAY(UstormCreateHostedQp, CommandWith<HostedQpSettings>, UstormInput);
STORMSIM_RELAY(XstormCreateHostedQp, CommandWith<HostedQpSettings>, XstormNotes);

STORMSIM_RELAY(TstormOffload, CommandWith<OffloadSettings>, TstormControl);
STORMSIM_RELAY(UstormOffload, CommandWith<OffloadSettings>, UstormInput);
STORMSIM_RELAY(XstormOffload, CommandWith<OffloadSettings>, XstormNotes);

/// A suspended QP starts no segment with payload. It goes on receiving and acknowledging.
STORMSIM_RELAY(SuspendStream, PlainCommand, TstormControl);
/// Also thaws a frozen connection.
STORMSIM_RELAY(ResumeStream, PlainCommand, TstormControl);

/// The answer is StreamUploaded, and not CommandDone. Only a suspended QP can be frozen; it then drops what
/// arrives and runs no timer.
struct UploadStream {
    STORMSIM_MESSAGE(UploadStream, TstormControl);
    STORMSIM_FIELD(Echo, echo);
    STORMSIM_FIELD(bool, freezes);
    STORMSIM_ARRAY(u8, reserved, 3);
};

/// To the function. Commands that are outstanding bound these.
struct StreamUploaded {
    STORMSIM_MESSAGE(StreamUploaded, XstormSignals);
    STORMSIM_FIELD(TcpVariables, variables);
    STORMSIM_FIELD(u32, qp);
    STORMSIM_FIELD(Echo, echo);
    STORMSIM_FIELD(RdmaState, state);
    STORMSIM_FIELD(CommandResult, result);
    STORMSIM_ARRAY(u8, reserved, 6);
};

STORMSIM_RELAY(TstormTerminate, CommandWith<TerminateSettings>, TstormControl);
STORMSIM_RELAY(UstormTerminate, CommandWith<TerminateSettings>, UstormInput);
STORMSIM_RELAY(XstormTerminate, CommandWith<TerminateSettings>, XstormNotes);

/// It is refused while the QP has a live connection.
STORMSIM_RELAY(TstormFlush, CommandWith<FlushSettings>, TstormControl);
STORMSIM_RELAY(UstormFlush, CommandWith<FlushSettings>, UstormInput);
STORMSIM_RELAY(XstormFlush, CommandWith<FlushSettings>, XstormNotes);

/// Has the QP raise HostEvent, with this detail.
struct EchoEvent {
    STORMSIM_MESSAGE(EchoEvent, TstormControl);
    STORMSIM_FIELD(Echo, echo);
    STORMSIM_FIELD(u32, detail);
};

/// More of a QP's messages may be ready to retire.
struct RetireMore {
    STORMSIM_MESSAGE(RetireMore, XstormSignals);
    STORMSIM_FIELD(u32, reserved);
};

/// A marker that Xstorm sends itself.
STORMSIM_RELAY(OwnMarker, StreamMarker, XstormSignals);

/// Gives a connection's segment to a datagram QP, for the host to repair. Frames bound these, and their
/// answers.
struct ExceptionFrame {
    STORMSIM_MESSAGE(ExceptionFrame, UstormSignals);
    STORMSIM_FIELD(ObjectId, connection);
    /// Unless it is null, `first` is written there before the frame's CQE, kept or not. The host's next FPDU
    /// starts at that number, and it must forget what it holds of the connection.
    STORMSIM_FIELD(HostAddress, partial_buffer);
    STORMSIM_FIELD(TcpSequence, first);
    STORMSIM_FIELD(FrameHandle, frame);
    STORMSIM_FIELD(SequenceRange, range);  ///< This and the next go back in the answer
    STORMSIM_FIELD(bool, is_one_fpdu);
    STORMSIM_FIELD(FrameForm, form);
    STORMSIM_FIELD(u16, reserved);
    STORMSIM_FIELD(u32, frame_bytes);
};

/// Answers every ExceptionFrame, to its connection.
struct ExceptionTaken {
    STORMSIM_MESSAGE(ExceptionTaken, TstormSignals);
    STORMSIM_FIELD(SequenceRange, range);
    STORMSIM_FIELD(bool, is_one_fpdu);
    STORMSIM_FIELD(bool, kept);  ///< False if it was dropped, as for want of a receive
    STORMSIM_FIELD(u16, reserved);
};

/// Has a frame written to the host that holds this FPDU's header, and these bytes of its payload.
struct ReportFpdu {
    STORMSIM_MESSAGE(ReportFpdu, StreamEngine);
    STORMSIM_FIELD(HostAddress, address);
    STORMSIM_FIELD(TcpPath, path);
    STORMSIM_FIELD(FpduView, fpdu);
    STORMSIM_FIELD(u32, payload_bytes);
    STORMSIM_FIELD(u32, reserved);
};

/// Holds from now on, until the QP's next. RemoveConnection leaves it, for the reset that may follow.
struct SetWireTraits {
    STORMSIM_MESSAGE(SetWireTraits, Traits);
    STORMSIM_FIELD(WireTraits, traits);
    STORMSIM_FIELD(u32, exception_qp);  ///< What that QP loops back is repaired FPDUs, if `host_repairs`
    STORMSIM_FIELD(bool, host_repairs);
    STORMSIM_ARRAY(u8, reserved, 3);
};

inline constexpr u32 kMostBlockBytes = 256;

/// A longer WriteHost. It may end after the words that it uses.
struct WriteHostBlock {
    STORMSIM_MESSAGE(WriteHostBlock, HostWrites);
    STORMSIM_FIELD(HostAddress, address);
    STORMSIM_FIELD(u32, bytes);
    STORMSIM_FIELD(u32, reserved);
    STORMSIM_ARRAY(u64, words, kMostBlockBytes / 8);
};

/// Writes eight bytes, and then reads as ReadHost does.
struct WriteThenRead {
    STORMSIM_MESSAGE(WriteThenRead, HostReads);
    STORMSIM_FIELD(HostAddress, target);
    STORMSIM_FIELD(u64, value);
    STORMSIM_FIELD(HostAddress, address);
    STORMSIM_FIELD(HostAddress, wrapped_address);
    STORMSIM_FIELD(u32, bytes);
    STORMSIM_FIELD(u32, wrapped_bytes);
};

/// A WriteHmc that needs no room, and whose reply, PagesStored, says whether it worked.
struct StoreHmc {
    STORMSIM_MESSAGE(StoreHmc, HmcReads);
    STORMSIM_FIELD(u32, index);
    STORMSIM_FIELD(hmc::Object, type);
    STORMSIM_FIELD(u8, count);
    STORMSIM_FIELD(u16, reserved);
    STORMSIM_ARRAY(u64, words, 16);
};

using OffloadMessages =
    MessageList<TstormCreateHostedQp, UstormCreateHostedQp, XstormCreateHostedQp, TstormOffload,
                UstormOffload, XstormOffload, SuspendStream, ResumeStream, UploadStream, StreamUploaded,
                TstormTerminate, UstormTerminate, XstormTerminate, TstormFlush, UstormFlush, XstormFlush,
                EchoEvent, RetireMore, OwnMarker, ExceptionFrame, ExceptionTaken, ReportFpdu, SetWireTraits,
                WriteHostBlock, WriteThenRead, StoreHmc>;

}  // namespace stormsim
