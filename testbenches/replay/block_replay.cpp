#include "testbenches/replay/block_replay.h"

#include <algorithm>

#include "testbenches/run/guarded_handler.h"
#include "testbenches/trace/fields.h"

namespace stormsim {

BlockReplay::BlockReplay(const SystemConfig& config, const std::shared_ptr<const CostTable>& costs,
                         Channels rtl, bool lock_step, StormCoreFactory make_rtl)
    : config_(config), rtl_(rtl), lock_step_(lock_step), make_rtl_(std::move(make_rtl)) {
    for (const StormId storm : kStorms) {
        models_.emplace_back(storm, costs);
    }
}

std::optional<Finding> BlockReplay::check(const Record& recorded) {
    const bool has_rtl = rtl_[raw(recorded.channel)];
    Record replayed = recorded;
    Cycles cycles;
    if (has_rtl && !lock_step_) {
        cycles = run_rtl(replayed);
    } else if (const std::optional<CostKey> key = run_guarded(replayed)) {
        cycles = models_[raw(storm_of(recorded.channel))].cost(*key).cycles;
    } else {
        return Finding::about(recorded,
                              {"outcome", "done", "the handler reached outside its context or its outbox"});
    }
    if (auto difference = first_difference(recorded, replayed)) {
        return Finding::about(recorded, std::move(*difference));
    }
    if (has_rtl && lock_step_) {
        run_rtl(replayed);
    }
    if (recorded.cycles) {
        const Frequency clock = config_.nodes.at(raw(recorded.node)).chip.storm.clock;
        timing_.add(recorded, cycles / clock - *recorded.cycles / clock);
    }
    return std::nullopt;
}

Cycles BlockReplay::run_rtl(Record& activation) {
    const StormId storm = storm_of(activation.channel);
    std::unique_ptr<StormCore>& core = cores_[{activation.node, storm}];
    if (!core) {
        core = make_rtl_(activation.node, storm);
    }
    const Message input = activation.message();
    Outbox outbox{};
    activation.context_after = activation.context_before;
    const Cycles cycles = core->run({activation.time, input, activation.context_after, outbox}).cycles;
    activation.outputs.assign(outbox.bytes, outbox.bytes + outbox.used);
    return cycles;
}

}  // namespace stormsim
