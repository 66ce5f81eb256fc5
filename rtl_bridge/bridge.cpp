#include "rtl_bridge/bridge.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "rtl_bridge/block_boundary.h"
#include "rtl_bridge/bridged_core.h"
#include "tlm/storm/model_core.h"

namespace stormsim {

namespace {

MicrocodeImage image_for(const BridgeOptions& options) {
    if (options.microcode) {
        return *options.microcode;
    }
    const bool all_have_it = std::ranges::all_of(
        options.blocks, [](const RtlChoice& block) { return block.manifest->has_bit_manipulation; });
    return all_have_it ? MicrocodeImage::built_in()
                       : MicrocodeImage::from_elf(rv32im_microcode_file(), "built-in microcode");
}

}  // namespace

struct Bridge::State {
    struct Block {
        const RtlChoice& choice;
        RtlTally tally;
        std::vector<const Design*> designs;  ///< By node
    };

    explicit State(BridgeOptions chosen)
        : options(std::move(chosen)), image(image_for(options)), measured(image.hash()) {
        // Every setting is checked before anything is built.
        std::vector<RtlSettings> settings;
        for (const RtlChoice& choice : options.blocks) {
            for (const ChipConfig& chip : options.chips) {
                settings.push_back(settings_for(*choice.manifest, chip, options.designs.syntax));
            }
        }
        auto next = settings.begin();
        for (const RtlChoice& choice : options.blocks) {
            Block& block = blocks.emplace_back(Block{choice, {.block = choice.name}});
            block.tally.on_mismatch = [this](Mismatch mismatch) { report(std::move(mismatch)); };
            while (block.designs.size() < options.chips.size()) {
                block.designs.push_back(&design_for(*choice.manifest, *next++));
            }
        }
    }

    const Design& design_for(const Manifest& manifest, const RtlSettings& settings) {
        const auto known = std::ranges::find_if(designs, [&](const Design& design) {
            return design.manifest == &manifest && design.settings == settings;
        });
        return known != designs.end() ? *known : designs.emplace_back(manifest, settings, options.designs);
    }

    Block* find(std::string_view name) {
        const auto found =
            std::ranges::find_if(blocks, [&](const Block& block) { return block.choice.name == name; });
        return found == blocks.end() ? nullptr : &*found;
    }

    Block& block(std::string_view name) {
        Block* const found = find(name);
        if (found == nullptr) {
            throw std::logic_error(fmt::format("{} does not run as RTL", name));
        }
        return *found;
    }

    RtlInstance& instantiate(const Design& design, const std::string& name) {
        // From the name, so that one instance's stalls do not depend on what else runs as RTL.
        u64 seed = options.seed;
        for (const char letter : name) {
            seed = Random(seed, Random::Stream::RtlState, static_cast<u8>(letter)).next();
        }
        return instances.emplace_back(design,
                                      InstanceOptions{name, options.pressure, seed,
                                                      options.waves ? options.waves(name) : std::nullopt});
    }

    StormRtl& storm_of(const Block& block) {
        const Design& design = *block.designs.front();
        if (!storms.contains(&design)) {
            storms.try_emplace(&design, instantiate(design, design.manifest->name), image);
        }
        return storms.at(&design);
    }

    void report(Mismatch mismatch) {
        if (first_mismatch) {
            return;
        }
        const auto instance = std::ranges::find_if(instances, [&](const RtlInstance& each) {
            return each.options().name == mismatch.found.instance;
        });
        if (instance != instances.end() && instance->records(Cycles(mismatch.wave_cycle))) {
            mismatch.wave_file = instance->options().waves->path.filename();
        }
        first_mismatch = std::move(mismatch);
        if (options.stop) {
            options.stop();
        }
    }

    BridgeOptions options;
    MicrocodeImage image;
    CostTable measured;
    std::list<Design> designs;
    std::list<Block> blocks;
    std::list<RtlInstance> instances;
    std::map<const Design*, StormRtl> storms;
    std::optional<Mismatch> first_mismatch;
};

Bridge::Bridge(BridgeOptions options) : state_(std::make_unique<State>(std::move(options))) {}
Bridge::~Bridge() = default;

StormCoreFactory Bridge::factory() {
    for (const State::Block& block : state_->blocks) {
        if (!block.choice.manifest->storms.empty()) {
            state_->storm_of(block);
        }
    }
    return [&state = *state_](NodeId node, StormId storm) -> std::unique_ptr<StormCore> {
        std::vector<ActivationUnit> units;
        for (State::Block& block : state.blocks) {
            const Manifest& manifest = *block.choice.manifest;
            if ((manifest.handler.empty() ? block.choice.name : manifest.block) == name_of(storm)) {
                units.insert(manifest.handler.empty() ? units.end() : units.begin(),
                             {&state.storm_of(block), &block.tally, manifest.handler});
            }
        }
        if (units.empty()) {
            return std::make_unique<ModelCore>(storm, state.options.costs);
        }
        return make_bridged_core(
            {state.options.mode, node, storm, std::move(units), state.options.costs, state.measured});
    };
}

BoundaryFactory Bridge::boundaries(NodeId node, std::function<Duration()> now) {
    return [&state = *state_, node, now = std::move(now)](std::string_view name, std::string_view part) {
        State::Block* const block = state.find(name);
        if (block == nullptr) {
            return std::unique_ptr<Boundary>();
        }
        RtlInstance& rtl =
            state.instantiate(*block->designs.at(raw(node)),
                              fmt::format("{}.{}{}{}", name, raw(node), part.empty() ? "" : ".", part));
        return make_boundary({rtl, block->tally, state.options.mode == BridgeMode::InTheLoop, node, now});
    };
}

void Bridge::finish(Duration time) {
    for (RtlInstance& instance : state_->instances) {
        if (state_->first_mismatch) {
            return;
        }
        instance.finish();
        if (std::optional<Difference> failure = instance.take_failure()) {
            const auto owner = std::ranges::find_if(state_->blocks, [&](const State::Block& block) {
                return block.choice.manifest == instance.design().manifest;
            });
            owner->tally.report({.time = time,
                                 .node = instance.node(),
                                 .difference = std::move(*failure),
                                 .found = instance.place(),
                                 .wave_cycle = instance.place().cycle.count()});
        }
    }
}

void Bridge::close() { std::ranges::for_each(state_->instances, &RtlInstance::close); }

const BridgeOptions& Bridge::options() const { return state_->options; }
const Design& Bridge::design(std::string_view block, NodeId node) const {
    return *state_->block(block).designs.at(raw(node));
}
RtlTally& Bridge::tally(std::string_view block) { return state_->block(block).tally; }
StormRtl& Bridge::storm(std::string_view block) { return state_->storm_of(state_->block(block)); }
const std::optional<Mismatch>& Bridge::first_mismatch() const { return state_->first_mismatch; }

bool Bridge::passed() const {
    return !state_->first_mismatch && std::ranges::any_of(state_->blocks, [](const State::Block& block) {
        return block.tally.counts.activations != 0;
    });
}

bool Bridge::waves_cut_short() const {
    return std::ranges::any_of(state_->instances, &RtlInstance::outran_waves);
}

std::vector<InstanceCoverage> Bridge::coverage() {
    std::vector<InstanceCoverage> all;
    for (RtlInstance& instance : state_->instances) {
        all.push_back({instance.design().manifest, instance.coverage(), instance.coverage_before_reset()});
    }
    return all;
}

ImageHash Bridge::image_hash() const { return state_->measured.image(); }
const CostTable& Bridge::measured_costs() const { return state_->measured; }

ImageHash built_in_image_hash() { return MicrocodeImage::built_in().hash(); }

}  // namespace stormsim
