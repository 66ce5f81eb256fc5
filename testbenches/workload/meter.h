#pragma once

#include <optional>

#include "testbenches/workload/environment.h"
#include "testbenches/workload/message_plan.h"
#include "testbenches/workload/workload_result.h"

namespace stormsim {

/// Finds the measurement window: from the instant when as much has arrived as the warm-up holds, to the
/// instant when everything has. It counts payload bytes, or completions if there is no payload.
class Meter {
  public:
    Meter(Environment& environment, const MessagePlan& plan);

    void start();
    void bytes_arrived(u64 bytes);
    void messages_completed(u64 messages);
    /// A QP has completed its quota, so from here on the load is less than was asked for.
    void qp_finished();

    [[nodiscard]] u64 bytes() const { return bytes_; }
    [[nodiscard]] double fraction() const {
        return static_cast<double>(units_) / static_cast<double>(total_);
    }
    /// Nothing until the window has closed.
    [[nodiscard]] std::optional<Rates> rates() const;
    /// True if all that follows the warm-up arrived with its end, so that the rates are of the whole run.
    [[nodiscard]] bool includes_warmup() const { return plan_.warmup() > 0 && !warm_; }
    /// The rate of the window up to when the first QP finished, as a multiple of the whole window's.
    [[nodiscard]] double rate_under_full_load() const;

  private:
    void advance(u64 units);

    Environment& environment_;
    const MessagePlan& plan_;
    bool counts_bytes_;
    u64 total_;
    u64 warmup_;
    u64 bytes_ = 0;
    u64 units_ = 0;
    bool warm_ = false;
    Duration started_{};
    Duration opened_{};
    u64 units_at_opening_ = 0;
    std::optional<Duration> closed_;
    std::optional<Duration> load_dropped_;
    u64 units_at_load_drop_ = 0;
};

}  // namespace stormsim
