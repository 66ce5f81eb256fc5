#include "testbenches/system/simulation.h"

#include <algorithm>

#include "testbenches/system/bottleneck.h"
#include "testbenches/system/caveats.h"
#include "testbenches/system/harness.h"
#include "testbenches/system/receive_counts.h"
#include "testbenches/workload/workload.h"

namespace stormsim {
namespace {

using Outcome = Testbed::Outcome;

/// A workload on a testbed.
class Simulation final : public Environment {
  public:
    Simulation(const SystemConfig& config, const WorkloadPlan& plan, const RunOptions& options)
        : config_(config),
          options_(options),
          testbed_(config,
                   plan.sends_await_receives ? counting_receives(options.make_core, receive_counts_)
                                             : options.make_core,
                   options.attachments),
          workload_(*this, plan, options.observer) {}

    RunResult run() {
        return result_of(run_software(
            testbed_, options_, [this] { software(); }, stall_limit(config_)));
    }

    Verbs& verbs(u32 node) override { return testbed_.verbs(node); }
    AddressSpace& memory(u32 node) override { return testbed_.memory(node); }
    void connect(QpNumber on_node_0, QpNumber on_node_1, u8 reads) override {
        testbed_.connect(on_node_0, on_node_1, {.reads = reads});
        connections_.push_back({on_node_0, on_node_1});
    }
    [[nodiscard]] u16 receives_known(u32 node, u32 connection) const override {
        return receive_counts_[node][index_of(connections_[connection][node])];
    }
    void receive_posted(u32 node, QpNumber qp) override {
        if (config_.nodes.at(node).personality == Personality::I40iw && !receive_counts_[node].empty()) {
            ++receive_counts_[node][index_of(qp)];
        }
    }
    [[nodiscard]] bool places_late(u32 node) const override {
        return config_.nodes.at(node).personality == Personality::I40iw;
    }
    [[nodiscard]] Duration now() const override { return Testbed::now(); }

    [[nodiscard]] Bytes payload_posted(u32 node) const override { return testbed_.payload_posted(node); }

    [[nodiscard]] Duration poll_latency(u32 node) const override {
        return config_.nodes.at(node).host.poll_latency;
    }
    void suspend(u32 node, Duration deadline) override { testbed_.host(node).suspend(deadline); }
    void wake(u32 node) override { testbed_.host(node).wake(now()); }
    void may_idle_until(Duration time) override { testbed_.restart_limit(time); }

    void made_progress() override {
        testbed_.restart_limit();
        if (++steps_ % kStepsPerReport == 0 && options_.progress) {
            options_.progress({.time = now(),
                               .messages = workload_.messages_completed(),
                               .total_messages = total_messages(config_.workload),
                               .fraction = workload_.fraction_done()});
        }
    }

    void window_opened() override {
        for (u32 node = 0; node < kNodes; ++node) {
            window_start_[node] = testbed_.start_window(node);
        }
    }

    void window_closed(bool from_first_post) override {
        for (u32 node = 0; node < kNodes; ++node) {
            window_[node] = between(from_first_post ? at_first_post_[node] : window_start_[node],
                                    testbed_.statistics(node));
        }
    }

  private:
    static constexpr u64 kStepsPerReport = 64;

    void software() {
        try {
            workload_.set_up();
        } catch (const ConnectFailure& failure) {
            connect_failure_ = failure.what();
            return;
        }
        deltas_at_first_post_ = Testbed::delta_cycles();
        window_opened();
        at_first_post_ = window_start_;
        testbed_.spawn([this] {
            workload_.run(1);
            if (workload_.finished()) {
                testbed_.finish();
            }
        });
        workload_.run(0);
        if (!workload_.finished()) {
            Testbed::sleep(kForever);
        }
    }

    RunResult result_of(Outcome outcome) {
        WorkloadReport report = workload_.report();
        RunResult result{.failures = std::move(report.failures),
                         .warnings = std::move(report.warnings),
                         .counts = report.counts,
                         .delta_cycles = Testbed::delta_cycles() - deltas_at_first_post_};
        if (connect_failure_) {
            result.failures.insert(result.failures.begin(), *connect_failure_);
        }
        record_ending(result, testbed_, config_, outcome, workload_.waiting());
        if (result.status == RunStatus::Pass && report.rates) {
            result.rates = report.rates;
            result.latency = report.latency;
            result.nodes = window_;
            result.details = report.details;
            result.bottleneck = find_bottleneck(window_, demand_of(report.details), config_.protocol);
            std::ranges::move(caveats(config_, result), std::back_inserter(result.warnings));
        }
        return result;
    }

    const SystemConfig& config_;
    const RunOptions& options_;
    ReceiveCounts receive_counts_;
    std::vector<std::array<QpNumber, kNodes>> connections_;
    Testbed testbed_;
    Workload workload_;
    std::array<ChipStatistics, kNodes> at_first_post_{};
    std::array<ChipStatistics, kNodes> window_start_{};
    std::array<ChipStatistics, kNodes> window_{};
    u64 deltas_at_first_post_ = 0;
    u64 steps_ = 0;
    std::optional<std::string> connect_failure_;
};

}  // namespace

RunResult simulate(const SystemConfig& config, const RunOptions& options) {
    const WorkloadPlan plan(config.workload, config.seed, config.link.rate, segmentation_of(config));
    const std::vector<std::string> warnings = validate(config, plan);
    RunResult result = Simulation(config, plan, options).run();
    result.warnings.insert(result.warnings.begin(), warnings.begin(), warnings.end());
    return result;
}

}  // namespace stormsim
