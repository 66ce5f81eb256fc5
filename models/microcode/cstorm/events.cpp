#include "models/microcode/cstorm/cstorm.h"
#include "models/microcode/personality.h"

namespace stormsim::microcode::cstorm {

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
    personality::post_event(function, done, step);
}

void raise_event(const RaiseEvent& event, CstormFunction& function, Step& step) {
    personality::post_event(function, event, step);
}

void notify_cq(const NotifyCq& notification, CstormFunction& function, Step& step) {
    personality::post_event(function, notification, step);
}

void open_raw_queue(const OpenRawQueue& command, CstormFunction& function, Step& step) {
    function.raw_queue = command.settings;
    step.send(EnableRawQueue{.enabled = true});
    command_done({command.echo}, function, step);
}

/// A frame's slot follows from its event's place in the ring, so consuming the event frees the slot.
void raw_frame(const RawFrame& frame, CstormFunction& function, Step& step) {
    const RawQueueSettings& queue = function.raw_queue;
    const EventRing& events = function.events;
    // Frames must leave room in the ring for the events that cannot be dropped.
    if (events.producer - events.consumer >= lesser(queue.slots, events.entries / 2) ||
        frame.bytes > kLargestRawFrame) {
        step.took(Branch::Refused);
        step.discard(frame.frame);
        return;
    }
    const u32 slot = events.producer & (queue.slots - 1);
    auto& place = step.start<PlacePayload>(size_with(&PlacePayload::fragments, sizeof(Fragment)));
    place.frame = frame.frame;
    place.fragment_count = 1;
    place.fragments[0] = {queue.frames + u64{slot} * kLargestRawFrame, frame.bytes};
    personality::post_frame(function, frame, slot, step);
}

void terminate_arrived(const TerminateArrived& terminate, CstormFunction& function, Step& step) {
    personality::post_terminate(function, terminate, step);
}

void event_doorbell(const EventDoorbell& doorbell, CstormFunction& function, Step& /*step*/) {
    function.events.consumer = doorbell.consumer;
}

void notification_doorbell(const NotificationDoorbell& doorbell, CstormFunction& function, Step& /*step*/) {
    function.notifications.consumer = doorbell.consumer;
}

}  // namespace stormsim::microcode::cstorm
