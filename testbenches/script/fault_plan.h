#pragma once

#include <map>
#include <set>

#include "testbenches/script/script.h"

namespace stormsim::script {

/// Counts the frames, reads or writes of one node, and knows which of them have a fault.
class FaultPlan {
  public:
    void add(const Fault& fault) { by_number_[fault.number] = &fault; }
    void arm() { armed_ = true; }

    /// Counts one more, and returns its fault or null.
    const Fault* next() {
        const auto found = armed_ ? by_number_.find(++count_) : by_number_.end();
        return found != by_number_.end() ? found->second : nullptr;
    }
    void trigger(const Fault& fault) { triggered_.insert(fault.number); }

    [[nodiscard]] bool empty() const { return by_number_.empty(); }
    [[nodiscard]] u64 count() const { return count_; }
    [[nodiscard]] bool triggered(const Fault& fault) const { return triggered_.contains(fault.number); }

  private:
    std::map<u64, const Fault*> by_number_;
    std::set<u64> triggered_;
    u64 count_ = 0;
    bool armed_ = false;
};

}  // namespace stormsim::script
