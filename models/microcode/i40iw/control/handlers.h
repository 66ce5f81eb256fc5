#pragma once

#include "models/microcode/handler.h"
#include "models/microcode/i40iw/control/control.h"

namespace stormsim::microcode::i40iw_control {

/// Until it waits for a signal, a command sends at most one message to another storm or to the host.
template <auto Function>
constexpr Handler command_handler(const char* name) {
    return handler<Function>(name, Room{Lane::TstormControl, 1}, Room{Lane::UstormControl, 1},
                             Room{Lane::CstormInput, 1}, Room{Lane::CstormEvents, 1},
                             Room{Lane::HostWrites, 1});
}

inline constexpr Handler kXstormHandlers[] = {
    handler<context_half>("control_context_half"),
    handler<control_head>("control_head"),
    command_handler<continue_control>("continue_control"),
    command_handler<command_answered>("command_answered"),
    handler<key_looked_up>("command_key_arrived"),
    handler<change_function>("change_function"),
};
inline constexpr Handler kUstormHandlers[] = {{}};
inline constexpr Handler kCstormHandlers[] = {handler<control_started>("control_started")};

}  // namespace stormsim::microcode::i40iw_control
