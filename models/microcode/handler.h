#pragma once

#include "models/microcode/step.h"

// On the storm, calls and the spills around them would take a third of a handler's cycles.
#ifdef STORMSIM_ON_STORM
#define STORMSIM_WHOLE_HANDLER [[gnu::flatten]]
#else
#define STORMSIM_WHOLE_HANDLER
#endif

namespace stormsim::microcode {

/// The most messages that a handler puts into one lane, counting the activations that its replies cause.
struct Room {
    Lane lane{};
    u8 messages = 0;
};

inline constexpr u32 kMostRooms = 6;

struct Handler {
    /// Returns how many bytes of the outbox it used.
    u32 (*run)(const Message& input, void* section, u8* outbox, PathTaken* path) = nullptr;
    const char* name = nullptr;
    ObjectType object{};
    MessageKind kind{};
    /// Reserved before the handler starts, and kept through its hold. Unused entries have no messages.
    Room rooms[kMostRooms]{};
};

template <auto Function>
struct Binding;

template <class Body, class Section, void (*Function)(const Body&, Section&, Step&)>
struct Binding<Function> {
    static constexpr MessageKind kKind = kKindOf<Body>;

    static constexpr ObjectType object() {
        ObjectType found{};
        for_each_section([&]<class Each>(StormId, ObjectType type, Each*) {
            if (__is_same(Each, Section)) {
                found = type;
            }
        });
        return found;
    }

    STORMSIM_WHOLE_HANDLER static u32 run(const Message& __restrict input, void* __restrict bytes,
                                          u8* __restrict outbox, PathTaken* path) {
        Step step(input.header, outbox, path);
        auto& section = *static_cast<Section*>(bytes);
        if constexpr (requires { section.common; }) {
            step.speak_for(section.common);
        }
        Function(input.body<Body>(), section, step);
        return static_cast<u32>(step.end_of_outputs() - outbox);
    }
};

/// The message and the object that a handler takes follow from its signature.
template <auto Function, class... Rooms>
constexpr Handler handler(const char* name, Rooms... rooms) {
    using Bound = Binding<Function>;
    return {&Bound::run, name, Bound::object(), Bound::kKind, {rooms...}};
}

/// One storm's handlers, indexed for dispatch.
struct HandlerTable {
    const Handler* handlers[kObjectTypes][Messages::kCount]{};

    template <u32... Counts>
    constexpr explicit HandlerTable(const Handler (&... lists)[Counts]) {
        const auto enter = [this](const auto& list) {
            for (const Handler& each : list) {
                if (each.run != nullptr) {
                    handlers[raw(each.object)][raw(each.kind)] = &each;
                }
            }
        };
        (enter(lists), ...);
    }
};

extern const HandlerTable kTstormHandlers;
extern const HandlerTable kUstormHandlers;
extern const HandlerTable kXstormHandlers;
extern const HandlerTable kCstormHandlers;

/// Null if the storm has none.
inline const Handler* find_handler(StormId storm, ObjectType type, MessageKind kind) {
    static constexpr const HandlerTable* kTables[kStormCount] = {&kTstormHandlers, &kUstormHandlers,
                                                                 &kXstormHandlers, &kCstormHandlers};
    if (raw(type) >= kObjectTypes || raw(kind) >= Messages::kCount) {
        return nullptr;
    }
    return kTables[raw(storm)]->handlers[raw(type)][raw(kind)];
}

}  // namespace stormsim::microcode
