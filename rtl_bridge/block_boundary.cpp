#include "rtl_bridge/block_boundary.h"

#include <fmt/core.h>

#include <array>

#include "rtl_bridge/reset_journal.h"

namespace stormsim {
namespace {

/// The last few transactions of one block.
class TransactionHistory {
  public:
    void add(Duration time, const char* lead, const ChannelSpec& spec, const Transaction* transaction) {
        Entry& entry = entries_[count_++ % kLength];
        entry.time = time;
        entry.lead = lead;
        entry.spec = &spec;
        entry.is_grant = transaction == nullptr;
        if (transaction != nullptr) {
            entry.bytes.fields.assign(transaction->fields.begin(), transaction->fields.end());
            entry.bytes.data.assign(transaction->data.begin(), transaction->data.end());
        }
    }

    [[nodiscard]] std::vector<std::string> lines() const {
        std::vector<std::string> lines;
        for (u64 index = count_ - lesser(count_, kLength); index < count_; ++index) {
            const Entry& entry = entries_[index % kLength];
            lines.push_back(
                fmt::format("{:.3f} ns  {:<5} {}", in_nanoseconds(entry.time), entry.lead,
                            entry.is_grant ? entry.spec->name : to_string(*entry.spec, entry.bytes.view())));
        }
        return lines;
    }

  private:
    static constexpr u64 kLength = 12;
    struct Entry {
        Duration time;
        const char* lead;
        const ChannelSpec* spec;
        bool is_grant;
        StoredTransaction bytes;
    };

    std::array<Entry, kLength> entries_{};
    u64 count_ = 0;
};

class BlockBoundary final : public Boundary {
  public:
    explicit BlockBoundary(BoundarySetup setup)
        : setup_(std::move(setup)),
          rtl_(setup_.rtl),
          counts_(setup_.tally.counts),
          channels_(rtl_.design().manifest->interface->channels),
          journal_(rtl_),
          expected_(channels_.size()) {
        rtl_.reset();
    }

    [[nodiscard]] bool in_the_loop() const override { return setup_.in_the_loop; }

    void send(ChannelNumber input, const Transaction& transaction) override {
        if (begin_input()) {
            ++counts_.activations;
            rtl_.send(input, transaction);
            history_.add(setup_.now(), "in", channels_[input], &transaction);
            journal_.note_input(input, &transaction);
        }
    }

    void grant(ChannelNumber output) override {
        if (begin_input()) {
            rtl_.grant(output);
            history_.add(setup_.now(), "grant", channels_[output], nullptr);
            journal_.note_input(output, nullptr);
        }
    }

    [[nodiscard]] u32 waiting(ChannelNumber channel) const override {
        return failed_ ? 0 : rtl_.waiting(channel);
    }

    const Transaction* offered(ChannelNumber output) override {
        ChannelMonitor& monitor = rtl_.monitor(output);
        return !failed_ && started_ && monitor.valid() ? &monitor.peek() : nullptr;
    }

    void expect(ChannelNumber output, const Transaction& transaction) override {
        if (!failed_) {
            expected_.at(output).emplace_back(transaction);
        }
    }

    void settle(u32 refused) override {
        while (tick(compare_)) {
        }
        for (ChannelNumber channel = 0; channel < channels_.size() && !failed_; ++channel) {
            const ChannelSpec& spec = channels_[channel];
            if (!expected_[channel].empty()) {
                fail(spec.name + ".count", to_string(spec, expected_[channel].front().view()), "nothing");
            } else if (spec.flow != Flow::In && rtl_.monitor(channel).is_within_transaction()) {
                fail(spec.name + ".count", "nothing", "a transaction without its last beat");
            } else if (const bool refuses = ((refused >> channel) & 1U) != 0;
                       spec.flow == Flow::In && rtl_.waiting(channel) != (refuses ? 1 : 0)) {
                fail(spec.name + ".ready", refuses ? "refuses it" : "takes it",
                     rtl_.waiting(channel) == 0 ? "takes it" : "is idle, and does not take it");
            }
        }
    }

    bool tick(const Receiver& receive) override {
        if (!start()) {
            return false;
        }
        if (journal_.is_due()) {
            ++counts_.resets;
            if (std::optional<Difference> difference = journal_.reset_and_restore()) {
                report(std::move(*difference));
                return false;
            }
        }
        receive_ = &receive;
        const bool busy = rtl_.tick(pass_on_);
        counts_.rtl_cycles += Cycles(busy ? 1 : 0);
        return is_sound() && busy;
    }

    void fail(const std::string& field, const std::string& wanted, const std::string& found) override {
        report({field, wanted, found});
    }
    [[nodiscard]] bool failed() const override { return failed_; }

  private:
    /// Not in the constructor, so that a failure comes while the simulation can be stopped.
    bool start() {
        if (!std::exchange(started_, true)) {
            const Receiver refuse = [this](ChannelNumber channel, const Transaction& output) {
                fail(channels_[channel].name + ".count", "nothing after reset",
                     to_string(channels_[channel], output));
            };
            while (rtl_.tick(refuse) && !failed_) {
            }
        }
        return is_sound();
    }

    bool begin_input() {
        if (!start()) {
            return false;
        }
        rtl_.label_waves(setup_.node, setup_.now());
        input_cycle_ = rtl_.place().cycle;
        return true;
    }

    bool is_sound() {
        if (rtl_.failed()) {
            report(*rtl_.take_failure());
        }
        return !failed_;
    }

    void pass_on(ChannelNumber channel, const Transaction& output) {
        if (!failed_) {
            history_.add(setup_.now(), "out", channels_[channel], &output);
            journal_.note_output(channel, output);
            (*receive_)(channel, output);
        }
    }

    void compare(ChannelNumber channel, const Transaction& output) {
        const ChannelSpec& spec = channels_[channel];
        ++counts_.compared;
        if (expected_[channel].empty()) {
            return fail(spec.name + ".count", "nothing", to_string(spec, output));
        }
        const StoredTransaction& model = expected_[channel].front();
        const std::size_t size = model.data.size();
        const std::size_t beat = rtl_.monitor(channel).beat_bytes();
        const std::size_t padded =
            spec.framing == Framing::Last ? std::max(round_up(size, beat), beat) : size;
        auto difference =
            first_difference(model.fields.data(), output.fields.data(), model.fields.size(), &spec.fields);
        if (!difference && output.data.size() != padded) {
            difference = {"data.size", std::to_string(padded), std::to_string(output.data.size())};
        }
        if (!difference &&
            (difference = first_difference(model.data.data(), output.data.data(), size, nullptr))) {
            difference->field.insert(0, "data.");
        }
        if (difference) {
            difference->field.insert(0, spec.name + '.');
            report(std::move(*difference));
        }
        expected_[channel].pop_front();
    }

    void report(Difference difference) {
        if (!std::exchange(failed_, true)) {
            setup_.tally.report({.time = setup_.now(),
                                 .node = setup_.node,
                                 .difference = std::move(difference),
                                 .history = history_.lines(),
                                 .found = rtl_.place(),
                                 .wave_cycle = input_cycle_.count()});
        }
    }

    BoundarySetup setup_;
    RtlInstance& rtl_;
    RtlCounts& counts_;
    const std::vector<ChannelSpec>& channels_;
    ResetJournal journal_;
    TransactionHistory history_;
    std::vector<std::deque<StoredTransaction>> expected_;
    const Receiver* receive_ = nullptr;
    const Receiver pass_on_ = [this](ChannelNumber channel, const Transaction& output) {
        pass_on(channel, output);
    };
    const Receiver compare_ = [this](ChannelNumber channel, const Transaction& output) {
        compare(channel, output);
    };
    Cycles input_cycle_;
    bool started_ = false;
    bool failed_ = false;
};

}  // namespace

std::unique_ptr<Boundary> make_boundary(BoundarySetup setup) {
    return std::make_unique<BlockBoundary>(std::move(setup));
}

}  // namespace stormsim
