#include <fmt/core.h>

#include <algorithm>

#include "models/hsi/nes/context.h"
#include "testbenches/host/nes/queues.h"

namespace stormsim::nes {

RingSizes ring_sizes_for(const QpAttributes& attributes) {
    if (attributes.srq != SrqNumber::None) {
        throw VerbsError("nes has no shared receive queues");
    }
    if (attributes.send_depth > kDeepestSendQueue || attributes.receive_depth > kDeepestReceiveQueue) {
        throw VerbsError(fmt::format(
            "the queues of nes have at most 512 WQEs, which hold {} sends or {} receives; {} and {} are "
            "needed",
            kDeepestSendQueue, kDeepestReceiveQueue, attributes.send_depth, attributes.receive_depth));
    }
    const auto bytes_for = [](u32 entries) {
        return *std::ranges::lower_bound(kQueueSizes, entries) * kWqeBytes;
    };
    return {bytes_for(attributes.send_depth + 2), bytes_for(attributes.receive_depth + 1)};
}

}  // namespace stormsim::nes
