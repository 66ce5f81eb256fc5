#include "rtl_bridge/bridged_core.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "models/microcode/handler.h"
#include "rtl_bridge/bridge.h"
#include "rtl_bridge/scoreboard.h"
#include "tlm/storm/model_core.h"

namespace stormsim {
namespace {

/// The last few inputs of one storm.
class MessageHistory {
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

class BridgedCore final : public StormCore {
  public:
    explicit BridgedCore(CoreSetup setup) : setup_(std::move(setup)), model_(setup_.storm, setup_.costs) {}

    ActivationCost run(const Activation& activation) override {
        history_.add(activation);
        before_.assign(activation.section.begin(), activation.section.end());
        return setup_.mode == BridgeMode::InTheLoop ? follow_rtl(activation) : check_rtl(activation);
    }

  private:
    [[nodiscard]] RtlInput input_of(const Activation& activation) const {
        return {activation.time, setup_.node, setup_.storm, activation.input, before_};
    }

    [[nodiscard]] bool takes(const ActivationUnit& unit, const MessageHeader& header) const {
        if (unit.handler.empty()) {
            return true;
        }
        const microcode::Handler* handler =
            microcode::find_handler(setup_.storm, header.object.type, header.kind);
        return handler != nullptr && unit.handler == handler->name;
    }

    /// False if the unit declines.
    bool run_on(const ActivationUnit& unit, const Activation& activation) {
        unit.rtl->run(input_of(activation), output_);
        RtlCounts& counts = unit.tally->counts;
        const bool declined = output_.declined && output_.failure.empty();
        ++(declined ? counts.declined : counts.activations);
        counts.rtl_cycles += output_.cycles;
        counts.resets += output_.was_reset ? 1 : 0;
        return !declined;
    }

    ActivationCost follow_rtl(const Activation& activation) {
        Cycles cycles;
        for (const ActivationUnit& unit : setup_.units) {
            if (takes(unit, activation.input.header)) {
                const bool finished = run_on(unit, activation);
                cycles += output_.cycles;
                if (finished) {
                    adopt_output(unit, activation);
                    return {cycles};
                }
            }
        }
        ActivationCost cost = model_.run(activation);
        cost.cycles += cycles;
        return cost;
    }

    void adopt_output(const ActivationUnit& unit, const Activation& activation) {
        if (output_.failure.empty()) {
            output_.failure = find_unknown_message(output_.outbox);
        }
        if (output_.failure.empty()) {
            std::copy_n(output_.section, activation.section.size(), activation.section.begin());
            std::copy_n(output_.outbox.bytes, output_.outbox.used, activation.outbox.bytes);
            activation.outbox.used = output_.outbox.used;
        } else {
            activation.outbox.used = 0;
            report(unit, activation, failure());
        }
    }

    ActivationCost check_rtl(const Activation& activation) {
        const CostKey key = run_handler(setup_.storm, activation);
        for (const ActivationUnit& unit : setup_.units) {
            if (!takes(unit, activation.input.header) || !run_on(unit, activation)) {
                continue;
            }
            ++unit.tally->counts.compared;
            const std::optional<Difference> difference =
                output_.failure.empty()
                    ? first_difference(setup_.storm, key.object, {activation.section, activation.outbox},
                                       {{output_.section, activation.section.size()}, output_.outbox})
                    : failure();
            if (difference) {
                report(unit, activation, *difference);
            } else if (setup_.mode == BridgeMode::Calibrate) {
                setup_.measured.add(key, {.count = 1, .total_cycles = output_.cycles.count()});
                return {output_.cycles};
            }
        }
        return model_.cost(key);
    }

    [[nodiscard]] Difference failure() const { return {"outcome", "done", output_.failure, output_.hung}; }

    void report(const ActivationUnit& unit, const Activation& activation, const Difference& difference) {
        RtlInstance& rtl = unit.rtl->instance();
        if (const auto& waves = rtl.options().waves; waves && output_.end > waves->to) {
            rtl.extend_waves();  // It keeps nothing between activations, so it can simply run this one again
            unit.rtl->run(input_of(activation), output_);
        }
        const MessageHeader& header = activation.input.header;
        FailedActivation failed{.storm = setup_.storm,
                                .handler = handler_name(setup_.storm, header.object.type, header.kind),
                                .section = before_};
        std::memcpy(&failed.message, &activation.input, header.bytes);
        unit.tally->report({.time = activation.time,
                            .node = setup_.node,
                            .difference = difference,
                            .activation = std::move(failed),
                            .history = history_.lines(),
                            .found = {rtl.options().name, output_.end},
                            .wave_cycle = output_.start.count()});
    }

    RtlOutput output_{};
    CoreSetup setup_;
    ModelCore model_;
    MessageHistory history_;
    std::vector<u8> before_;
};

}  // namespace

std::unique_ptr<StormCore> make_bridged_core(CoreSetup setup) {
    return std::make_unique<BridgedCore>(std::move(setup));
}

}  // namespace stormsim
