#pragma once

#include "models/base/units.h"
#include "models/hsi/verbs.h"

namespace stormsim {

/// One request of a send queue, as host software knows it.
struct PostedRequest {
    NodeId node{};
    QpNumber qp{};
    u32 number = 0;  ///< Requests posted on this QP before it
    Operation operation{};
    Bytes bytes;
    bool signalled = true;
    bool measured = false;  ///< Whether its latency counts
    Duration created{};     ///< Where its latency starts: at the post, or at its arrival in an open loop
};

/// Follows a workload's requests. Both calls come at the simulated time that they tell of.
class RequestObserver {
  public:
    virtual ~RequestObserver() = default;
    /// Just before the call that posts it. The requests of a batch come one after another.
    virtual void posting(const PostedRequest& request) = 0;
    /// A poll has shown that it succeeded. Those of one QP come in order.
    virtual void completed(NodeId node, QpNumber qp, u32 number) = 0;
};

}  // namespace stormsim
