#pragma once

// How the context cache's shell and its exercise show RTL what the model did.

#include "models/base/random.h"
#include "models/cache/context_controller.h"
#include "tlm/boundary/boundary.h"
#include "tlm/config/chip_config.h"

namespace stormsim {

inline ContextController::Shape controller_shape(const ContextCacheConfig& config) {
    return {config.entries, config.key_entries, config.outstanding_misses, config.policy};
}

inline ContextSeed draw_context_seed(Random& random) { return {static_cast<u32>(1 + random.below(~u32{0}))}; }

template <class Input>
void send_record(Boundary& rtl, const Input& input) {
    rtl.send(raw(Input::kChannel), Transaction::of(input));
}

inline void expect_outputs(Boundary& rtl, std::span<const ContextOutput> outputs) {
    for (const ContextOutput& output : outputs) {
        std::visit([&](const auto& record) { rtl.expect(raw(record.kChannel), Transaction::of(record)); },
                   output);
    }
}

}  // namespace stormsim
