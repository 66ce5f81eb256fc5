#pragma once

#include "models/base/random.h"

namespace stormsim {

/// When RTL is reset in mid-run. The nth reset, from 0, comes with one of the inputs 4^n to 4^(n+1) - 1, so
/// that short runs have some and long ones spread theirs.
class ResetPlan {
  public:
    ResetPlan(u32 resets, u64 seed) : random_(seed, Random::Stream::RtlReset), left_(resets) { draw(); }

    /// Counts an input, and says whether a reset is to cut it short.
    bool is_due() {
        if (left_ == 0 || ++inputs_ < next_) {
            return false;
        }
        --left_;
        span_ *= 4;
        draw();
        return true;
    }
    [[nodiscard]] bool is_over() const { return left_ == 0; }
    /// How many cycles after that input.
    u64 delay(u64 bound) { return 1 + random_.below(bound); }

  private:
    void draw() { next_ = span_ + random_.below(3 * span_); }

    Random random_;
    u32 left_;
    u64 span_ = 1;
    u64 inputs_ = 0;
    u64 next_ = 0;
};

}  // namespace stormsim
