#pragma once

// Messages and state of i40iw's control queue. A function runs one command at a time, which bounds the
// signals.

#include "models/context/control_messages.h"
#include "models/context/message_list.h"
#include "models/hsi/i40iw/context.h"
#include "models/hsi/i40iw/fpm.h"
#include "models/hsi/i40iw/tables.h"

namespace stormsim {

/// Goes on with the queue in an activation of its own, which has fresh room.
struct ContinueControl {
    STORMSIM_MESSAGE(ContinueControl, XstormSignals);
    STORMSIM_FIELD(u32, reserved);
};

/// A CommandDone on its way back to the control queue.
STORMSIM_RELAY(CommandAnswered, CommandDone, XstormSignals);

/// Gives Cstorm's section of the function the personality.
STORMSIM_RELAY(ControlStarted, PlainCommand, CstormFunctions);

enum class FunctionChange : u8 { Assign, Release, Commit, SetSegments, CheckCommitted };

/// What the PF does to a function, which may be itself. The answer is CommandAnswered.
struct ChangeFunction {
    STORMSIM_MESSAGE(ChangeFunction, XstormSignals);
    static constexpr u32 kMostSegments = 11;
    STORMSIM_FIELD(Echo, echo);
    STORMSIM_FIELD(FunctionChange, change);
    STORMSIM_FIELD(u8, reserved);
    STORMSIM_FIELD(u16, count);                     ///< Of QPs to assign, or of segments
    STORMSIM_ARRAY(u64, words, 2 * kMostSegments);  ///< A commit buffer, or each SegmentEntry
};

/// What the control queue waits for.
enum class ControlStage : u8 {
    Idle,
    Turn,
    HostContext,
    Announcement,
    Fetch,
    // The rest are of a command
    Begin,
    Probe,
    Lookup,
    Buffer,
    LowImage,
    HighImage,
    QpState,
    Event,
    Answer,
    LowStore,
    Copy,
    Last,  ///< If this works, the command has succeeded
};

/// What the chip keeps of a QP in its image, after the host's context.
struct QpNotes {
    STORMSIM_RECORD(QpNotes);
    STORMSIM_FIELD(u8, type);         ///< A QpType, or zero if there is no QP
    STORMSIM_FIELD(u8, has_address);  ///< It counts as a user of `address_index`
    STORMSIM_FIELD(u8, address_index);
    STORMSIM_ARRAY(u8, reserved, 5);
};

/// The command in hand.
struct ControlCommand {
    STORMSIM_RECORD(ControlCommand);
    STORMSIM_ARRAY(u64, wqe, i40iw::cqp::Command::kBytes / 8);
    /// A QP's image with the next field, or else whatever the command has read.
    STORMSIM_ARRAY(u64, buffer, i40iw::cqp::kQpContextBytes / 8);
    STORMSIM_FIELD(QpNotes, notes);
    STORMSIM_FIELD(i40iw::HashSearch, search);
    STORMSIM_FIELD(u32, result);
    STORMSIM_FIELD(u16, copied);
    STORMSIM_FIELD(u8, retries_used);  ///< These two are of a QP to be reloaded, whose context lacks them
    STORMSIM_FIELD(u8, probes_sent);
};

/// A function's part of the chip.
struct FunctionResources {
    STORMSIM_RECORD(FunctionResources);
    STORMSIM_ARRAY(u32, counts, i40iw::fpm::kTypes);
    STORMSIM_FIELD(u32, objects);  ///< That exist
    /// Of a VF: where the descriptors of each paged segment of its page lists lie.
    STORMSIM_ARRAY(HostAddress, page_tables, i40iw::fpm::kMostVfListSegments);
    STORMSIM_FIELD(u16, first_list_segment);
    STORMSIM_FIELD(u16, most_qps);  ///< Zero while a VF is not in the function table
    STORMSIM_FIELD(bool, committed);
    STORMSIM_ARRAY(u8, reserved, 3);
};

struct LocalAddresses {
    STORMSIM_RECORD(LocalAddresses);
    STORMSIM_ARRAY(MacAddress, macs, i40iw::cqp::kLocalAddresses);
    STORMSIM_ARRAY(u16, users, i40iw::cqp::kLocalAddresses);
    STORMSIM_FIELD(u32, allocated);  ///< A bit for each
    STORMSIM_FIELD(u32, reserved);
};

/// Part of Xstorm's section of a function.
struct I40iwControl {
    STORMSIM_RECORD(I40iwControl);
    STORMSIM_FIELD(HostAddress, host_context);
    STORMSIM_FIELD(HostAddress, ring);
    STORMSIM_FIELD(u64, cookie);
    STORMSIM_FIELD(u32, context_high);
    STORMSIM_FIELD(Echo, echo);    ///< Of the last request to another storm
    STORMSIM_FIELD(u16, entries);  ///< Zero while the queue is stopped
    STORMSIM_FIELD(u16, head);
    STORMSIM_FIELD(u16, tail);
    STORMSIM_FIELD(u16, neighbour_qp);  ///< Zero for none
    STORMSIM_FIELD(u16, assigned_vfs);  ///< A bit for each. This and the next two are the PF's
    STORMSIM_FIELD(u8, enabled_vfs);
    STORMSIM_FIELD(i40iw::cqp::Profile, profile);
    STORMSIM_FIELD(ControlStage, stage);
    STORMSIM_FIELD(bool, odd_pass);
    STORMSIM_FIELD(bool, restarts);  ///< `host_context` is new
    STORMSIM_FIELD(bool, has_cq);
    STORMSIM_FIELD(i40iw::cqp::ConnectionDefaults, defaults);
    STORMSIM_FIELD(FunctionResources, resources);
    STORMSIM_FIELD(LocalAddresses, addresses);
    STORMSIM_FIELD(ControlCommand, command);
};

using I40iwControlMessages = MessageList<ContinueControl, CommandAnswered, ControlStarted, ChangeFunction>;

}  // namespace stormsim
