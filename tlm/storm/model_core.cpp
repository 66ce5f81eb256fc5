#include "tlm/storm/model_core.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "tlm/storm/handler_dispatch.h"

namespace stormsim {

u32 ModelCore::first_slot(const CostKey& key) {
    // Fields may overlap here; that only makes two keys share a first slot.
    const u64 mixed = (u64{key.branches} << 32U) ^ (key.beats << 25U) ^ (key.words << 17U) ^
                      (key.loops << 13U) ^ (key.messages << 10U) ^ (u32{raw(key.object)} << 8U) ^
                      raw(key.kind);
    return static_cast<u32>((mixed * 0x9e3779b97f4a7c15U) >> (64 - kSlotBits));
}

CostKey run_handler(StormId storm, const Activation& activation) {
    Outbox& outbox = activation.outbox;
    microcode::PathTaken path;
    outbox.used = handler_dispatch(storm, activation.input, activation.section.data(), outbox.bytes, &path);
    u32 messages = 0;
    outbox.for_each([&](const Message&) { ++messages; });
    return {.storm = storm,
            .object = activation.input.header.object.type,
            .kind = activation.input.header.kind,
            .branches = path.branches,
            .loops = path.loops,
            .words = path.words,
            .messages = messages,
            .beats = outbox.used / kBeatBytes};
}

ModelCore::ModelCore(StormId storm, std::shared_ptr<const CostTable> costs)
    : storm_(storm), costs_(std::move(costs)), known_(std::make_shared<Known>()) {}

ActivationCost ModelCore::run(const Activation& activation) { return cost(run_handler(storm_, activation)); }

ActivationCost ModelCore::cost(const CostKey& key) {
    for (u32 index = first_slot(key);; index = (index + 1) % kSlots) {
        Slot& slot = known_->slots[index];
        if (slot.cycles == 0) [[unlikely]] {
            return remember(key, slot);
        }
        if (slot.key == key) [[likely]] {
            return {Cycles(slot.cycles), slot.calibrated};
        }
    }
}

ActivationCost ModelCore::remember(const CostKey& key, Slot& slot) {
    const ActivationCost found = costs_->cost(key);
    slot = {key, static_cast<u32>(found.cycles.count()), found.calibrated};
    if (++known_->used == kSlots / 2) {
        std::ranges::fill(known_->slots, Slot{});
        known_->used = 0;
    }
    return found;
}

StormCoreFactory model_cores(const std::shared_ptr<const CostTable>& costs) {
    std::vector<ModelCore> originals;
    for (u8 storm = 0; storm < kStormCount; ++storm) {
        originals.emplace_back(StormId{storm}, costs);
    }
    return [originals](NodeId /*node*/, StormId storm) {
        return std::make_unique<ModelCore>(originals[raw(storm)]);
    };
}

}  // namespace stormsim
