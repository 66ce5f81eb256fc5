#pragma once

#include "testbenches/system/hosted/raw_qp.h"

namespace stormsim::raw_control {

/// control_queue_test.cpp instantiates it for every file.
class ControlQueueTest : public RawControl {};

inline Words query_fpm(Function& asker, u64 function) {
    const HostAddress buffer = asker.memory.map(128);
    asker.must(command(0x20).word(16, function).word(32, buffer));
    return asker.load(buffer, 16);
}

/// Has the peer of a new QP write to `offset` of a region. Returns the events.
inline std::vector<Event> write_through(RawControl& test, Function& function, u32 number, u64 stag,
                                        u64 offset) {
    Qp qp(test, function, number);
    qp.connect();
    qp.stag = stag;
    qp.buffer = HostAddress{offset};
    qp.peer_writes(static_cast<u8>(number));
    return function.events();
}

}  // namespace stormsim::raw_control
