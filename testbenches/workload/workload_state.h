#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>

#include "testbenches/workload/arrival_process.h"
#include "testbenches/workload/buffers.h"
#include "testbenches/workload/ledger.h"
#include "testbenches/workload/meter.h"
#include "testbenches/workload/rally.h"
#include "testbenches/workload/request_observer.h"

namespace stormsim {

/// What the software of the two nodes shares.
struct WorkloadState {
    WorkloadState(Environment& system, const WorkloadPlan& whole_plan, RequestObserver* request_observer);
    WorkloadState(const WorkloadState&) = delete;
    WorkloadState& operator=(const WorkloadState&) = delete;

    /// Checks a message that must be at its destination by now.
    void check(Buffers& place, const MessagePlan::Message& message);
    /// Checks a Write that has completed. That promises only that its bytes are on their way to the
    /// destination's memory, so the check waits for all that is under way there, or where the NIC places
    /// late, for its last byte.
    void check_once_landed(Buffers& place, const MessagePlan::Message& message);
    [[nodiscard]] bool awaits_landing(u32 node) const {
        return !landings_[node].empty() || !late_[node].empty();
    }
    [[nodiscard]] u64 bytes_landed() const { return landed_[0] + landed_[1]; }

    Environment& environment;
    const WorkloadPlan& plan;
    const WorkloadConfig& config;
    RequestObserver* observer;  ///< May be null
    Meter meter;
    Ledger ledger;
    /// By the node that posts and the operation; null for what is not posted.
    std::array<std::array<std::unique_ptr<Buffers>, kOperationCount>, 2> buffers;
    std::array<std::unique_ptr<ArrivalProcess>, 2> arrivals;  ///< Only in an open loop
    std::unique_ptr<Rally> rally;                             ///< Only in a ping-pong

  private:
    struct Landing {
        Buffers* place;
        MessagePlan::Message message;
        Bytes posted;  ///< All payload under way or landed at the destination when it completed
    };

    void landed(const Buffers& place, u64 bytes);
    void check_landed(u32 node);

    // By the node of the destination.
    std::array<u64, 2> landed_{};
    std::array<std::deque<Landing>, 2> landings_;
    std::array<std::map<u64, std::deque<Landing>>, 2> late_;  ///< By QP, as only a QP keeps their order
};

}  // namespace stormsim
