#include "testbenches/workload/rally.h"

namespace stormsim {

bool Rally::expects(u32 node) const {
    return plan_.flows.size() > 1 && sides_[node].seen < plan_.flows[1 - node].volume.messages;
}

void Rally::posted(u32 node, Duration time, u64 bytes) {
    sides_[1 - node].bytes_sent_to += bytes;
    if (node == 0) {
        served_ = time;
    }
}

void Rally::seen(u32 node) {
    if (++sides_[node].seen > plan_.flows.back().volume.warmup_messages && node == 0) {
        round_trips_.add(environment_.now() - served_);
    }
}

void Rally::bytes_landed(u32 node, u64 bytes) {
    Side& side = sides_[node];
    side.bytes_landed += bytes;
    if (side.bytes_landed >= side.bytes_sent_to) {
        side.visible = environment_.now() + environment_.poll_latency(node);
        environment_.wake(node);
    }
}

void Rally::poll_memory(u32 node) {
    Side& side = sides_[node];
    if (environment_.now() < side.visible) {
        environment_.suspend(node, side.visible);
    }
    if (environment_.now() >= side.visible) {
        side.visible = kForever;
        seen(node);
    }
}

}  // namespace stormsim
