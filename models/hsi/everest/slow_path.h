#pragma once

// Ramrods and the event queue of the Everest personality. Commands 14 to 16, the forwarding modes and the
// queue's reserve are the vendor's; the other commands and all layouts are ours.

#include "models/base/bit_field.h"
#include "models/hsi/everest/codes.h"
#include "models/hsi/host_command.h"
#include "models/hsi/stream_control.h"

namespace stormsim::everest {

inline constexpr u32 kSlowPathEntries = 256;
/// The driver keeps no more outstanding, so that their completions always fit the event queue.
inline constexpr u32 kMostRamrods = 8;

/// Those that name no data here carry that of the host command which they stand for.
enum class Command : u8 {
    InitFunction = 1,  ///< FunctionSetup. Comes first
    SetRawQueue = 2,
    RegisterRegion = 3,
    CreateKey = 4,
    FreeKey = 5,
    CreateCq = 6,
    DestroyCq = 7,
    CreateSrq = 8,
    ModifySrq = 9,
    DestroySrq = 10,
    AddConnection = 11,  ///< Creates a QP
    Connect = 12,        ///< Opens its connection
    Close = 13,
    SendMpa = 14,
    UpdateUlp = 15,  ///< Starts RDMA
    ClosePort = 16,  ///< No data
    Abort = 17,      ///< Moves a QP to the error state
    RemoveConnection = 18,
    InitSeed = 19,    ///< A seed of eight bytes
    UpdateSeed = 20,  ///< The same. Cookies of the seed before it stay good
    // The responses to the four passive-connection requests
    AnswerSyn = 21,  ///< SynAnswer
    OpenForMpa = 22,
    OpenForDdp = 23,
    SendFrame = 24,
};

/// What a ramrod stands for, and how its completion reads.
struct CommandFacts {
    HostCommand meaning;
    SourceType source;
    Code success = Code::RamrodDone;
    Code failure = Code::RamrodFailed;
};

/// Indexed by Command.
inline constexpr CommandFacts kCommands[raw(Command::SendFrame) + 1] = {
    {HostCommand::Unknown, SourceType::Device},
    {HostCommand::InitFunction, SourceType::Device},
    {HostCommand::OpenRawQueue, SourceType::Device},
    {HostCommand::RegisterRegion, SourceType::Device},
    {HostCommand::CreateKey, SourceType::Device},
    {HostCommand::DeregisterRegion, SourceType::Device},
    {HostCommand::CreateCq, SourceType::Cq},
    {HostCommand::DestroyCq, SourceType::Cq},
    {HostCommand::CreateSrq, SourceType::Srq},
    {HostCommand::ModifySrq, SourceType::Srq},
    {HostCommand::DestroySrq, SourceType::Srq},
    {HostCommand::CreateIwarpQp, SourceType::Qp, Code::ConnectionAdded},
    {HostCommand::OpenStream, SourceType::Qp, Code::ConnectStarted},
    {HostCommand::CloseStream, SourceType::Qp},
    {HostCommand::SendStartup, SourceType::Qp, Code::MpaSent},
    {HostCommand::StartRdma, SourceType::Qp, Code::UlpUpdated},
    {HostCommand::ClosePort, SourceType::Device, Code::PortClosed},
    {HostCommand::ResetStream, SourceType::Qp},
    {HostCommand::DestroyIwarpQp, SourceType::Qp},
    {HostCommand::InitSeed, SourceType::Device, Code::SeedSet},
    {HostCommand::UpdateSeed, SourceType::Device, Code::SeedUpdated},
    {HostCommand::AnswerSyn, SourceType::Device, Code::SynAnswered, Code::ResponseFailed},
    {HostCommand::OpenStream, SourceType::Qp, Code::OpenedForMpa, Code::ResponseFailed},
    {HostCommand::OpenStream, SourceType::Qp, Code::OpenedForDdp, Code::ResponseFailed},
    {HostCommand::SendRawFrame, SourceType::Device, Code::FrameSent, Code::ResponseFailed},
};

constexpr const CommandFacts& facts_of(Command command) {
    return kCommands[command <= Command::SendFrame ? raw(command) : 0];
}

/// Ramrods start in order. Those for different objects may finish in any order.
struct Ramrod {
    STORMSIM_RECORD(Ramrod);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 16;
    STORMSIM_BITS(object, u32, 0, 0, 24);
    STORMSIM_BITS(command, u8, 3);
    STORMSIM_BITS(echo, u8, 6);
    STORMSIM_BITS(data, u64, 8);
};

/// What becomes of a frame that belongs to no connection.
enum class Forwarding : u8 {
    L2,    ///< It is forwarded to the host as it is
    Rdma,  ///< The chip first picks out SYNs, and the ACKs that return its cookies
};

struct FunctionSetup {
    STORMSIM_RECORD(FunctionSetup);
    STORMSIM_FIELD(HostAddress, first_event_page);
    STORMSIM_FIELD(HostAddress, status_block);
    STORMSIM_FIELD(u32, event_pages);
    STORMSIM_FIELD(u32, connections);  ///< A QP's index must be less
    STORMSIM_FIELD(u16, mtu);
    STORMSIM_FIELD(Forwarding, forwarding);
    STORMSIM_ARRAY(u8, reserved, 5);
};

/// Has a SYN answered with a cookie for its sequence number. The chip keeps nothing of it.
struct SynAnswer {
    STORMSIM_RECORD(SynAnswer);
    STORMSIM_FIELD(TcpPath, path);
    STORMSIM_FIELD(TcpSettings, tcp);
    STORMSIM_FIELD(PeerSyn, peer);
    STORMSIM_FIELD(u32, reserved);
};

/// An element of the event queue. Only a Terminate message uses its second half.
struct Event {
    STORMSIM_RECORD(Event);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 64;
    static constexpr u32 kMessageOffset =
        12;  ///< A Terminate message takes the place of what follows `handle`
    STORMSIM_BITS(type, u8, 0);
    STORMSIM_BITS(source, u8, 1);
    STORMSIM_BITS(queue, u8, 2);
    STORMSIM_BITS(code, u8, 3);     ///< Or the length of a Terminate message
    STORMSIM_BITS(handle, u64, 4);  ///< Of the source. Or a ramrod's echo, or a frame's slot in the raw queue
    STORMSIM_BITS(detail, u32, 12);  ///< As of the AsyncEvent. Or a CommandResult, or a frame's length
};
static_assert(Event::kMessageOffset + kMostTerminateBytes == Event::kBytes);

/// The rest of the element for a segment that returns a cookie. The frame's length keeps 16 bits of `detail`.
struct FinalAck {
    STORMSIM_RECORD(FinalAck);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    STORMSIM_BITS(window, u16, 14);
    STORMSIM_BITS(mss, u16, 16);
    STORMSIM_BITS(window_scale, u8, 18);
    STORMSIM_BITS(has_window_scale, u8, 19, 0, 1);
    STORMSIM_BITS(sack_permitted, u8, 19, 1, 1);
    STORMSIM_BITS(has_timestamps, u8, 19, 2, 1);
    STORMSIM_BITS(peer_sequence, u32, 20);  ///< Of the SYN
    STORMSIM_BITS(cookie, u32, 24);
    STORMSIM_BITS(timestamp, u32, 28);
};

struct EventFacts {
    AsyncEvent event;
    EventType type;
    SourceType source;
    Code code;
    Cause cause = Cause::None;
};

/// Any other event is a QP's error, and has the code of its cause.
inline constexpr EventFacts kEvents[] = {
    {AsyncEvent::Connected, EventType::Asynchronous, SourceType::Qp, Code::Connected},
    {AsyncEvent::StartupData, EventType::Asynchronous, SourceType::Qp, Code::MpaReceived},
    {AsyncEvent::FirstFpdu, EventType::Asynchronous, SourceType::Qp, Code::UlpUpdated},
    {AsyncEvent::Closed, EventType::Asynchronous, SourceType::Qp, Code::CloseComplete},
    {AsyncEvent::SrqLimit, EventType::Asynchronous, SourceType::Srq, Code::SrqLimit},
    {AsyncEvent::TerminateReceived, EventType::Error, SourceType::Qp, Code::TerminateReceived,
     Cause::RemoteTermination},
    {AsyncEvent::ConnectFailed, EventType::Error, SourceType::Qp,
     Code::ConnectFailed},  // Its detail says why
    {AsyncEvent::CqOverflow, EventType::Error, SourceType::Cq, Code::CqOverflow},
    {AsyncEvent::CqError, EventType::Error, SourceType::Cq, Code::CqError},
    {AsyncEvent::SrqError, EventType::Error, SourceType::Srq, Code::SrqCatastrophic},
    {AsyncEvent::DeviceError, EventType::Error, SourceType::Device, Code::DeviceCatastrophic,
     Cause::DeviceCatastrophic},
};

/// The queue is a circle of pages. The last element of each holds the address of the next, and counts as
/// produced and consumed with the one before it.
inline constexpr u32 kEventPageBytes = 4096;
inline constexpr u32 kEventsPerPage = kEventPageBytes / Event::kBytes;
inline constexpr u32 kEndOfPage = kEventsPerPage - 1;
inline constexpr u32 kMostEventPages = 1U << 16U;

/// For the ramrods' completions, the error that says the queue is full, and an end of page.
inline constexpr u32 kReservedEvents = kMostRamrods + 2;

/// Written after each event, and followed by an interrupt.
struct StatusBlock {
    STORMSIM_RECORD(StatusBlock);
    static constexpr ByteOrder kOrder = ByteOrder::Little;
    static constexpr u32 kBytes = 8;
    STORMSIM_BITS(producer, u32, 0);
    STORMSIM_BITS(lost, u32, 4);
};

}  // namespace stormsim::everest
