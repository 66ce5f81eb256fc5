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

void event_doorbell(const EventDoorbell& doorbell, CstormFunction& function, Step& /*step*/) {
    function.events.consumer = doorbell.consumer;
}

void notification_doorbell(const NotificationDoorbell& doorbell, CstormFunction& function, Step& /*step*/) {
    function.notifications.consumer = doorbell.consumer;
}

}  // namespace stormsim::microcode::cstorm
