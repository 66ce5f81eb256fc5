#pragma once

#include "models/context/lanes.h"
#include "models/context/message.h"

namespace stormsim {

template <class... Bodies>
struct MessageList {
    static constexpr u32 kCount = sizeof...(Bodies);
    static constexpr Lane kLanes[kCount + 1] = {Bodies::kLane...};

    template <class Body>
    static constexpr MessageKind kind_of() {
        static_assert((__is_same(Body, Bodies) || ...), "list this message in Messages");
        u8 position = 0;
        static_cast<void>(((__is_same(Body, Bodies) || (++position, false)) || ...));
        return MessageKind{position};
    }

    template <class... More>
    constexpr MessageList<Bodies..., More...> operator+(MessageList<More...> /*more*/) const {
        return {};
    }

    static_assert(kCount <= 255);
    static_assert(((sizeof(Bodies) <= sizeof(Message::body_bytes) && sizeof(Bodies) % 4 == 0) && ...));
};

}  // namespace stormsim
