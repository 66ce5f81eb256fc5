#pragma once

#include <algorithm>

#include "models/base/statistic.h"

namespace stormsim {

/// Integrates a level, such as the number of busy cores, over time.
class LevelMeter {
  public:
    void set(u64 level, Duration time) {
        area_ = area(time);
        level_ = level;
        since_ = time;
    }
    /// For a condition that either holds or does not.
    void set_if(bool holds, Duration time) {
        if (holds != (level_ != 0)) {
            set(holds ? 1 : 0, time);
        }
    }
    void raise(Duration time) { set(level_ + 1, time); }
    void lower(Duration time) { set(level_ - 1, time); }

    [[nodiscard]] u64 level() const { return level_; }
    /// The mean level so far, as a share of `capacity`.
    [[nodiscard]] Ratio share(Duration time, u64 capacity = 1) const {
        return {area(time), static_cast<double>(time.count()) * static_cast<double>(capacity)};
    }

  private:
    [[nodiscard]] double area(Duration time) const {
        return area_ +
               static_cast<double>(static_cast<i64>(level_)) * static_cast<double>((time - since_).count());
    }

    u64 level_ = 0;
    Duration since_{};
    double area_ = 0;
};

/// A wire or an engine that does one job at a time, in the order given. It needs no event.
class SerialResource {
  public:
    /// Queues a job that is ready at the current time, and returns when it will end.
    Duration occupy(Duration time, Duration length) {
        busy_ += length;
        return free_at_ = std::max(time, free_at_) + length;
    }

    [[nodiscard]] Duration free_at() const { return free_at_; }
    [[nodiscard]] Ratio share(Duration time) const {
        return share_of(busy_ - std::max(free_at_ - time, Duration{}), time);
    }

  private:
    Duration free_at_{};
    Duration busy_{};
};

}  // namespace stormsim
