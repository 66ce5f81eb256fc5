#pragma once

// On the storm a handler saves registers for the most demanding of its paths. One that is forked has a
// function for each kind of object, so the usual kind pays nothing for the others.

#include "models/microcode/handler.h"

namespace stormsim::microcode {

template <class Way>
[[gnu::noinline]] u32 run_apart(const Message& input, void* section, u8* outbox, PathTaken* path) {
    return Way::run(input, section, outbox, path);
}

/// `Usual` and `Other` are each a Binding or a Fork. `Other` must take a Branch that `Usual` does not.
template <class Section, bool (*IsUsual)(const Section&), class Usual, class Other>
struct Fork : Usual {
    STORMSIM_WHOLE_HANDLER static u32 run(const Message& input, void* section, u8* outbox, PathTaken* path) {
        if (IsUsual(*static_cast<const Section*>(section))) [[likely]] {
            return Usual::run(input, section, outbox, path);
        }
        return run_apart<Other>(input, section, outbox, path);
    }
};

template <class Ways, class... Rooms>
constexpr Handler forked_handler(const char* name, Rooms... rooms) {
    return {&Ways::run, name, Ways::object(), Ways::kKind, {rooms...}};
}

}  // namespace stormsim::microcode
