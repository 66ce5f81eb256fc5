#pragma once

#include "models/microcode/i40iw/queues/queues.h"

namespace stormsim::microcode::i40iw_control {

// The queue's handlers, and what it does with the replies that all personalities share

void context_half(const ControlContextHalf& half, XstormFunction& function, Step& step);
void control_head(const ControlHead& doorbell, XstormFunction& function, Step& step);
void continue_control(const ContinueControl& signal, XstormFunction& function, Step& step);
void command_answered(const CommandAnswered& answer, XstormFunction& function, Step& step);
void key_looked_up(const KeySnapshot& reply, XstormFunction& function, Step& step);
void change_function(const ChangeFunction& order, XstormFunction& function, Step& step);
void control_started(const ControlStarted& news, CstormFunction& function, Step& step);

void take(const HostData& reply, XstormFunction& function, Step& step);
void take(const HmcData& reply, XstormFunction& function, Step& step);
void take(const PagesStored& reply, XstormFunction& function, Step& step);
void take(const StreamUploaded& news, XstormFunction& function, Step& step);

}  // namespace stormsim::microcode::i40iw_control

namespace stormsim::microcode::personality {

/// Its control queue keeps its own place and order, and leaves qed's alone.
struct I40iw : I40iwQueues {
    static void fetch_command(XstormFunction& /*function*/, Step& step) { step.took(Branch::Ignored); }

    template <class News>
    static bool continue_command(XstormFunction& function, const News& news, Step& step) {
        i40iw_control::take(news, function, step);
        return false;
    }

    template <class Entry>
    static void post_event(CstormFunction& function, const Entry& entry, Step& step) {
        I40iwQueues::post_event(function, entry, step);
    }

    static void post_event(CstormFunction& /*function*/, const CommandDone& done, Step& step) {
        step.send(CommandAnswered{done});
    }
};

}  // namespace stormsim::microcode::personality
