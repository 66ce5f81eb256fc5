#include "testbenches/system/testing/lock_step.h"

#include <gtest/gtest.h>

#include "rtl_bridge/bridge.h"
#include "tlm/storm/model_core.h"

namespace stormsim {

LockStep::LockStep(bool with_rtl)
    : bridge_(with_rtl ? std::make_shared<Bridge>(BridgeOptions{.mode = BridgeMode::LockStep}) : nullptr) {}

LockStep::~LockStep() {
    if (bridge_ && !bridge_->passed()) {
        ADD_FAILURE() << (bridge_->first_mismatch() ? to_string(*bridge_->first_mismatch())
                                                    : "nothing was compared");
    }
}

StormCoreFactory LockStep::cores() const {
    return bridge_ ? bridge_->factory() : model_cores(CostTable::built_in());
}

}  // namespace stormsim
