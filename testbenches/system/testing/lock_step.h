#pragma once

#include <memory>

#include "tlm/storm/storm_core.h"

namespace stormsim {

class Bridge;

/// A test's storms. When it ends, it fails the test if their RTL differed or was never compared.
class LockStep {
  public:
    explicit LockStep(bool with_rtl = true);
    ~LockStep();
    LockStep(const LockStep&) = delete;
    LockStep& operator=(const LockStep&) = delete;

    [[nodiscard]] StormCoreFactory cores() const;

  private:
    std::shared_ptr<Bridge> bridge_;
};

}  // namespace stormsim
