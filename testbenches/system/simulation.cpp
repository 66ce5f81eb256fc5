#include "testbenches/system/simulation.h"

#include <algorithm>

#include "testbenches/system/bottleneck.h"
#include "testbenches/system/caveats.h"
#include "testbenches/system/harness.h"
#include "testbenches/system/huge_pages.h"
#include "testbenches/system/receive_counts.h"
#include "testbenches/workload/flow_replay.h"
#include "testbenches/workload/workload.h"

namespace stormsim {
namespace {

using Outcome = Testbed::Outcome;

std::unique_ptr<TrafficSource> traffic_of(Environment& environment, const WorkloadPlan& plan,
                                          RequestObserver* observer) {
    if (plan.timed_flows.empty()) {
        return std::make_unique<Workload>(environment, plan, observer);
    }
    return std::make_unique<FlowReplay>(environment, plan, observer);
}

/// A workload on a testbed.
class Simulation final : public Environment {
  public:
    Simulation(const SystemConfig& config, const WorkloadPlan& plan, const RunOptions& options)
        : config_(config),
          options_(options),
          receive_counts_(config.nodes.size()),
          testbed_(config,
                   plan.sends_await_receives ? counting_receives(options.make_core, receive_counts_)
                                             : options.make_core,
                   options.attachments),
          workload_(traffic_of(*this, plan, options.observer)) {}

    RunResult run() {
        return result_of(run_software(
            testbed_, options_, [this] { software(); }, stall_limit(config_)));
    }

    Verbs& verbs(u32 node) override { return testbed_.verbs(node); }
    AddressSpace& memory(u32 node) override { return testbed_.memory(node); }
    void connect(QpEnd first, QpEnd second, const ConnectLimits& limits) override {
        testbed_.connect(first, second, limits);
    }
    [[nodiscard]] RocePath path(u32 node, QpEnd peer) const override { return testbed_.path(node, peer); }
    [[nodiscard]] u64 frames_dropped() const override {
        u64 dropped = testbed_.frames_lost_on_link();
        for (u32 node = 0; node < testbed_.nodes(); ++node) {
            dropped += testbed_.statistics(node).rx_buffer.dropped;
        }
        return dropped;
    }
    [[nodiscard]] Duration longest_transit() const override { return stormsim::longest_transit(config_); }
    [[nodiscard]] u16 receives_known(QpEnd end) const override {
        return receive_counts_[end.node][index_of(end.qp)];
    }
    void receive_posted(u32 node, QpNumber qp) override {
        if (config_.nodes.at(node).personality == Personality::I40iw && !receive_counts_[node].empty()) {
            ++receive_counts_[node][index_of(qp)];
        }
    }
    [[nodiscard]] bool places_late(u32 node) const override {
        return config_.nodes.at(node).personality == Personality::I40iw;
    }
    [[nodiscard]] bool is_timed() const override { return !config_.timing.is_loose(); }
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
                               .messages = workload_->messages_completed(),
                               .total_messages = workload_->messages_planned(),
                               .fraction = workload_->fraction_done()});
        }
    }

    void window_opened() override {
        window_start_.clear();
        for (u32 node = 0; node < testbed_.nodes(); ++node) {
            window_start_.push_back(testbed_.start_window(node));
        }
        testbed_.wiring().start_window();
    }

    void window_may_close() override {
        window_end_.clear();
        for (u32 node = 0; node < testbed_.nodes(); ++node) {
            window_end_.push_back(testbed_.statistics(node));
        }
        fabric_window_ = testbed_.wiring().statistics();
    }

    void window_closed(bool from_first_post) override {
        if (window_end_.empty()) {
            window_may_close();
        }
        for (u32 node = 0; node < testbed_.nodes(); ++node) {
            window_.push_back(
                between((from_first_post ? at_first_post_ : window_start_)[node], window_end_[node]));
        }
    }

  private:
    static constexpr u64 kStepsPerReport = 64;

    void software() {
        try {
            workload_->set_up();
        } catch (const ConnectFailure& failure) {
            connect_failure_ = failure.what();
            return;
        }
        effort_at_first_post_ = Testbed::effort();
        window_opened();
        at_first_post_ = window_start_;
        for (u32 node = 1; node < testbed_.nodes(); ++node) {
            testbed_.spawn([this, node] {
                workload_->run(node);
                if (workload_->finished()) {
                    testbed_.finish();
                }
            });
        }
        workload_->run(0);
        if (!workload_->finished()) {
            Testbed::sleep(kForever);
        }
    }

    RunResult result_of(Outcome outcome) {
        WorkloadReport report = workload_->report();
        RunResult result{.failures = std::move(report.failures),
                         .warnings = std::move(report.warnings),
                         .counts = report.counts,
                         .effort = Testbed::effort() - effort_at_first_post_};
        if (connect_failure_) {
            result.failures.insert(result.failures.begin(), *connect_failure_);
        }
        record_ending(result, testbed_, config_, outcome, workload_->waiting());
        if (result.status == RunStatus::Pass && report.rates && is_timed()) {
            result.rates = report.rates;
            result.latency = report.latency;
            result.nodes = window_;
            result.fabric = fabric_window_;
            result.details = report.details;
            result.bottleneck =
                find_bottleneck(window_, demand_of(report.details), config_.protocol, fabric_window_);
            std::ranges::move(caveats(config_, result), std::back_inserter(result.warnings));
        }
        return result;
    }

    const SystemConfig& config_;
    const RunOptions& options_;
    ReceiveCounts receive_counts_;
    Testbed testbed_;
    std::unique_ptr<TrafficSource> workload_;
    std::vector<ChipStatistics> at_first_post_;
    std::vector<ChipStatistics> window_start_;
    std::vector<ChipStatistics> window_end_;
    std::vector<ChipStatistics> window_;
    std::optional<FabricResult> fabric_window_;
    Effort effort_at_first_post_;
    u64 steps_ = 0;
    std::optional<std::string> connect_failure_;
};

}  // namespace

RunResult simulate(const SystemConfig& config, const RunOptions& options) {
    const SystemConfig whole = fitted(config);
    const WorkloadPlan plan = plan_workload(whole);
    const std::vector<std::string> warnings = validate(whole, plan);
    prefer_huge_pages(whole.workload.nodes, whole.workload.qps);
    RunResult result = Simulation(whole, plan, options).run();
    result.warnings.insert(result.warnings.begin(), warnings.begin(), warnings.end());
    return result;
}

}  // namespace stormsim
