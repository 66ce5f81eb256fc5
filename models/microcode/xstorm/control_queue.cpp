// Takes the host's commands one at a time. Each is an activation of its own, so none starves the QPs.

#include "models/microcode/personality.h"
#include "models/microcode/xstorm/xstorm.h"

namespace stormsim::microcode::xstorm {
namespace {

void continue_if_posted(XstormFunction& function, Step& step) {
    function.busy = function.consumer != function.producer;
    if (function.busy) {
        step.send(NextCommand{});
    }
}

template <class News>
void go_on(const News& news, XstormFunction& function, Step& step) {
    if (personality::continue_command(function, news, step)) {
        ++function.consumer;
        continue_if_posted(function, step);
    }
}

}  // namespace

void set_personality(const SetPersonality& setting, XstormFunction& function, Step& /*step*/) {
    function.personality = setting.personality;
}

void set_control_ring(const SetControlRing& setting, XstormFunction& function, Step& /*step*/) {
    function.ring = setting.ring;
}

void control_doorbell(const ControlDoorbell& doorbell, XstormFunction& function, Step& step) {
    if (static_cast<i32>(doorbell.producer - function.producer) > 0) {
        function.producer = doorbell.producer;
    }
    if (!function.busy) {
        continue_if_posted(function, step);
    }
}

void next_command(const NextCommand& /*signal*/, XstormFunction& function, Step& step) {
    personality::fetch_command(function, step);
}

void command_arrived(const HostData& reply, XstormFunction& function, Step& step) {
    go_on(reply, function, step);
}
void command_looked_up(const HmcData& reply, XstormFunction& function, Step& step) {
    go_on(reply, function, step);
}
void command_stored(const PagesStored& reply, XstormFunction& function, Step& step) {
    go_on(reply, function, step);
}
void stream_uploaded(const StreamUploaded& news, XstormFunction& function, Step& step) {
    go_on(news, function, step);
}

/// An activation of its own, so that no other command needs room in the packet builder. It comes before the
/// signal for the next command.
void send_raw_frame(const RawFramePosted& command, XstormFunction& function, Step& step) {
    function.echo = command.echo;
    step.send(SendRawFrame{{command.settings.address, command.settings.bytes}});
    step.send(RetireKeys{});
}

/// As `send_raw_frame`, for a segment that the chip has made itself.
void send_posted_segment(const SegmentPosted& command, XstormFunction& /*function*/, Step& step) {
    step.send(command.segment);
    step.finish_command(command.echo);
}

void raw_frame_read(const KeysRetired& /*reply*/, XstormFunction& function, Step& step) {
    step.finish_command(function.echo);
}

}  // namespace stormsim::microcode::xstorm
