#include "models/microcode/cstorm/cstorm.h"
#include "models/microcode/personality.h"

namespace stormsim::microcode::cstorm {
namespace {

template <class Entry>
void post(CstormFunction& function, EventRing& ring, const Entry& entry, Step& step) {
    if (ring.entries == 0) {
        step.took(Branch::Ignored);
        return;
    }
    if (ring.producer - ring.consumer >= ring.entries) {
        step.took(Branch::Failed);
        ++ring.lost;
    } else {
        personality::write_event(ring, entry, step);
        ++ring.producer;
    }
    personality::write_status(function, step);
}

}  // namespace

void init_function(const InitFunction& command, CstormFunction& function, Step& step) {
    const bool first = function.events.entries == 0;
    if (first) {
        const FunctionSettings& settings = command.settings;
        function = {.events = {settings.event_ring, settings.event_entries},
                    .notifications = {settings.notification_ring, settings.notification_entries},
                    .status_block = settings.status_block};
    }
    command_done({command.echo, first ? CommandResult::Success : CommandResult::WrongState}, function, step);
}

void command_done(const CommandDone& done, CstormFunction& function, Step& step) {
    post(function, function.events, done, step);
}

void raise_event(const RaiseEvent& event, CstormFunction& function, Step& step) {
    post(function, function.events, event, step);
}

void notify_cq(const NotifyCq& notification, CstormFunction& function, Step& step) {
    post(function, function.notifications, notification, step);
}

void open_raw_queue(const OpenRawQueue& command, CstormFunction& function, Step& step) {
    // Frames must leave room in the ring for the events that cannot be dropped.
    const bool fits = command.settings.slots <= function.events.entries / 2;
    if (fits) {
        function.raw_queue = command.settings;
        step.send(EnableRawQueue{.enabled = true});
    }
    command_done({command.echo, fits ? CommandResult::Success : CommandResult::BadParameter}, function, step);
}

/// A frame's slot follows from its event's place in the ring, so consuming the event frees the slot.
void raw_frame(const RawFrame& frame, CstormFunction& function, Step& step) {
    const RawQueueSettings& queue = function.raw_queue;
    const EventRing& events = function.events;
    if (events.producer - events.consumer >= queue.slots || frame.bytes > kLargestRawFrame) {
        step.took(Branch::Refused);
        step.discard(frame.frame);
        return;
    }
    const u32 slot = events.producer & (queue.slots - 1);
    auto& place = step.start<PlacePayload>(size_with(&PlacePayload::fragments, sizeof(Fragment)));
    place.frame = frame.frame;
    place.fragment_count = 1;
    place.fragments[0] = {queue.frames + u64{slot} * kLargestRawFrame, frame.bytes};
    raise_event({.handle = slot, .event = AsyncEvent::RawFrame, .detail = frame.bytes}, function, step);
}

void terminate_arrived(const TerminateArrived& terminate, CstormFunction& function, Step& step) {
    if (function.raw_queue.slots == 0) {
        step.took(Branch::Ignored);
        return;
    }
    constexpr u32 kHalf = sizeof(WriteHost::words);
    static_assert(sizeof(TerminateRecord) == 2 * kHalf);
    const u64* words = terminate.words;
    const HostAddress record =
        function.raw_queue.terminates + terminate.qp_handle % kMostQps * sizeof(TerminateRecord);
    step.send(
        WriteHost{.address = record, .bytes = kHalf, .words = {words[0], words[1], words[2], words[3]}});
    step.send(WriteHost{
        .address = record + kHalf, .bytes = kHalf, .words = {words[4], words[5], words[6], terminate.bytes}});
}

void event_doorbell(const EventDoorbell& doorbell, CstormFunction& function, Step& /*step*/) {
    function.events.consumer = doorbell.consumer;
}

void notification_doorbell(const NotificationDoorbell& doorbell, CstormFunction& function, Step& /*step*/) {
    function.notifications.consumer = doorbell.consumer;
}

}  // namespace stormsim::microcode::cstorm
