#pragma once

#include <deque>
#include <unordered_map>

#include "models/doorbell/doorbell.h"

namespace stormsim {

/// Doorbells that wait. Where its value is absolute, a later one for a queue can replace an earlier one.
class DoorbellFifo {
  public:
    enum class Outcome : u8 { Queued, Merged, Full };

    DoorbellFifo(u32 capacity, bool aggregates) : capacity_(capacity), aggregates_(aggregates) {}

    Outcome push(const Doorbell& doorbell);
    Doorbell pop();

    [[nodiscard]] std::size_t size() const { return waiting_.size(); }
    [[nodiscard]] const Doorbell& front() const { return waiting_.front(); }

  private:
    u32 capacity_;
    bool aggregates_;
    std::deque<Doorbell> waiting_;
    u64 popped_ = 0;
    u64 barrier_ = 0;  ///< Nothing merges into an earlier position, for it would pass a register write
    std::unordered_map<u64, u64> positions_;  ///< Of each queue's latest doorbell, counting all ever pushed
};

}  // namespace stormsim
