#include "rtl_bridge/bridge.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "models/context/catalogue.h"
#include "rtl_bridge/scoreboard.h"
#include "rtl_bridge/storm_rtl.h"
#include "tlm/storm/model_core.h"

namespace stormsim {
namespace {

/// The last few inputs of one storm.
class History {
  public:
    void add(const Activation& activation) {
        Entry& entry = entries_[count_++ % kLength];
        entry.time = activation.time;
        std::memcpy(&entry.message, &activation.input, activation.input.header.bytes);
    }

    [[nodiscard]] std::vector<std::string> lines() const {
        std::vector<std::string> lines;
        for (u64 index = count_ - lesser(count_, kLength); index < count_; ++index) {
            const Entry& entry = entries_[index % kLength];
            lines.push_back(
                fmt::format("{:.3f} ns  {}", in_nanoseconds(entry.time), to_string(entry.message)));
        }
        return lines;
    }

  private:
    static constexpr u64 kLength = 8;
    struct Entry {
        Duration time;
        Message message;
    };

    std::array<Entry, kLength> entries_{};
    u64 count_ = 0;
};

/// The chip indexes tables by a message's kind and object type, and in the loop no model vouches for them.
std::string find_unknown_message(const Outbox& outbox) {
    std::string found;
    outbox.for_each([&](const Message& message) {
        const MessageHeader& header = message.header;
        if (raw(header.kind) >= message_layouts().size() || raw(header.object.type) >= kObjectTypes) {
            found = "malformed outbox: " + to_string(message);
        }
    });
    return found;
}

/// The RTL and the verdicts on it. A core keeps nothing between activations, so one Verilated storm serves
/// every core of every storm on every node.
struct Bench {
    explicit Bench(BridgeOptions chosen) : options(std::move(chosen)) {
        const RtlSetup setup{.image = options.microcode ? MicrocodeImage::load(*options.microcode)
                                                        : MicrocodeImage::built_in(),
                             .waves = options.waves};
        measured = CostTable(setup.image.hash());
        rtl = options.make_rtl ? options.make_rtl(setup) : make_bundled_storm(setup);
    }

    RtlOutput output{};
    BridgeOptions options;
    std::unique_ptr<StormRtl> rtl;
    std::array<StormCounts, kStormCount> counts{};
    std::optional<Mismatch> first_mismatch;
    CostTable measured;
    bool waves_cut_short = false;
};

class BridgedCore final : public StormCore {
  public:
    BridgedCore(Bench& bench, NodeId node, StormId storm)
        : bench_(bench),
          counts_(bench.counts[raw(storm)]),
          node_(node),
          storm_(storm),
          model_(storm, bench.options.costs) {}

    ActivationCost run(const Activation& activation) override {
        history_.add(activation);
        run_rtl(activation);
        return bench_.options.mode == BridgeMode::InTheLoop ? follow_rtl(activation) : check_rtl(activation);
    }

  private:
    void run_rtl(const Activation& activation) {
        wave_cycle_.reset();
        if (bench_.options.waves) {
            if (const Cycles recorded = bench_.rtl->cycles_recorded();
                recorded < bench_.options.most_wave_cycles) {
                wave_cycle_ = recorded.count();
            } else {
                bench_.waves_cut_short = true;
                section_before_.assign(activation.section.begin(), activation.section.end());
            }
        }
        bench_.rtl->run(
            {activation.time, node_, storm_, activation.input, activation.section, wave_cycle_.has_value()},
            bench_.output);
        ++counts_.activations;
        counts_.rtl_cycles += bench_.output.cycles;
    }

    ActivationCost follow_rtl(const Activation& activation) {
        RtlOutput& output = bench_.output;
        const ActivationCost cost{output.cycles};
        if (output.failure.empty()) {
            output.failure = find_unknown_message(output.outbox);
        }
        if (output.failure.empty()) {
            std::copy_n(output.section, activation.section.size(), activation.section.begin());
            std::copy_n(output.outbox.bytes, output.outbox.used, activation.outbox.bytes);
            activation.outbox.used = output.outbox.used;
        } else {
            activation.outbox.used = 0;
            report(activation, failure());
        }
        return cost;
    }

    ActivationCost check_rtl(const Activation& activation) {
        const RtlOutput& output = bench_.output;
        const CostKey key = run_handler(storm_, activation);
        ++counts_.compared;
        const std::optional<Difference> difference =
            output.failure.empty()
                ? first_difference(storm_, key.object, {activation.section, activation.outbox},
                                   {{output.section, activation.section.size()}, output.outbox})
                : failure();
        if (difference) {
            report(activation, *difference);
        } else if (bench_.options.mode == BridgeMode::Calibrate) {
            bench_.measured.add(key, {.count = 1, .total_cycles = output.cycles.count()});
            return {output.cycles};
        }
        return model_.cost(key);
    }

    [[nodiscard]] Difference failure() const { return {"outcome", "done", bench_.output.failure}; }

    void report(const Activation& activation, const Difference& difference) {
        ++counts_.mismatches;
        if (bench_.first_mismatch) {
            return;
        }
        if (bench_.options.waves && !wave_cycle_) {
            wave_cycle_ = bench_.rtl->cycles_recorded().count();
            bench_.rtl->run({activation.time, node_, storm_, activation.input, section_before_, true},
                            bench_.output);
        }
        const MessageHeader& header = activation.input.header;
        bench_.first_mismatch = {.time = activation.time,
                                 .node = node_,
                                 .storm = storm_,
                                 .handler = handler_name(storm_, header.object.type, header.kind),
                                 .object = header.object,
                                 .field = difference.field,
                                 .model = difference.model,
                                 .rtl = difference.rtl,
                                 .history = history_.lines(),
                                 .wave_cycle = wave_cycle_};
        if (bench_.options.stop) {
            bench_.options.stop();
        }
    }

    Bench& bench_;
    StormCounts& counts_;
    NodeId node_;
    StormId storm_;
    ModelCore model_;
    History history_;
    std::optional<u64> wave_cycle_;   ///< Where the current activation is in the waves, if it is
    std::vector<u8> section_before_;  ///< Kept while the waves are full, to run a failure again
};

}  // namespace

class Bridge::State : public Bench {
  public:
    using Bench::Bench;
};

Bridge::Bridge(BridgeOptions options) : state_(std::make_unique<State>(std::move(options))) {}
Bridge::~Bridge() = default;

StormCoreFactory Bridge::factory() {
    return [this](NodeId node, StormId storm) -> std::unique_ptr<StormCore> {
        if (runs_as_rtl(storm)) {
            return std::make_unique<BridgedCore>(*state_, node, storm);
        }
        return std::make_unique<ModelCore>(storm, state_->options.costs);
    };
}

bool Bridge::runs_as_rtl(StormId storm) const {
    return std::ranges::count(state_->options.storms, storm) != 0;
}
const StormCounts& Bridge::counts(StormId storm) const { return state_->counts[raw(storm)]; }
const std::optional<Mismatch>& Bridge::first_mismatch() const { return state_->first_mismatch; }

bool Bridge::passed() const {
    return !state_->first_mismatch && std::ranges::any_of(state_->counts, [](const StormCounts& storm) {
        return storm.activations != 0;
    });
}

ImageHash Bridge::image_hash() const { return state_->measured.image(); }
bool Bridge::costs_match_image() const { return state_->options.costs->image() == image_hash(); }
bool Bridge::waves_cut_short() const { return state_->waves_cut_short; }
const CostTable& Bridge::measured_costs() const { return state_->measured; }

ImageHash built_in_image_hash() { return MicrocodeImage::built_in().hash(); }

std::string to_string(const Mismatch& mismatch) {
    std::string text = fmt::format(
        "Mismatch at {:.3f} ns in {} of node {}\n"
        "  handler  {}\n"
        "  object   {}\n"
        "  field    {}\n"
        "  model    {}\n"
        "  rtl      {}\n",
        in_nanoseconds(mismatch.time), name_of(mismatch.storm), raw(mismatch.node),
        mismatch.handler.empty() ? "none" : mismatch.handler, to_string(mismatch.object), mismatch.field,
        mismatch.model, mismatch.rtl);
    if (mismatch.wave_cycle) {
        text += fmt::format("  waves    from {} ns\n", *mismatch.wave_cycle);
    }
    text += "  last messages into this storm, ending with the one that failed:\n";
    for (const std::string& line : mismatch.history) {
        text += fmt::format("    {}\n", line);
    }
    return text;
}

}  // namespace stormsim
