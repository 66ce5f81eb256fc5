#pragma once

// A QP's side of binding a window, registering a region and invalidating either. It serves both protocols.
// No handler may lock two keys, so the QP carries the work between a window and its region.

#include "models/microcode/step.h"

namespace stormsim::microcode {

/// Makes the first call. The handler must return, and give each KeyChanged to `continue_key_work`.
inline void start_key_work(KeyWork& work, const KeyOrder& order, KeyCaller caller, Step& step) {
    work = {};
    const KeyCall call{order, caller, window_owner(step.object())};
    switch (caller.action) {
        case KeyAction::Bind: step.send_to(order.region, AttachWindow{call}); break;
        case KeyAction::FastRegister: step.send_to(order.key, FastRegisterKey{call}); break;
        default: step.send_to(order.key, InvalidateKey{call}); break;
    }
}

/// True once the work has finished, with `work.cause` and its nuance. Otherwise another call has been made.
inline bool continue_key_work(KeyWork& work, const KeyChanged& reply, Step& step) {
    if (reply.cause != Cause::None) {
        work.cause = reply.cause;
        work.nuance = reply.nuance;
    }
    switch (reply.sequel) {
        case KeySequel::Open: step.send_to(reply.window.key, OpenWindow{reply.window, reply.region}); break;
        case KeySequel::Detach: step.send_to(reply.region, DetachWindow{}); break;
        default: return true;
    }
    return false;
}

constexpr KeyAction key_action(Operation operation) {
    return operation == Operation::BindWindow     ? KeyAction::Bind
           : operation == Operation::FastRegister ? KeyAction::FastRegister
                                                  : KeyAction::Invalidate;
}

}  // namespace stormsim::microcode
