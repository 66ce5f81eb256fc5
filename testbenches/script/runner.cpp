#include "testbenches/script/runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "testbenches/script/faults.h"
#include "testbenches/script/outcomes.h"
#include "testbenches/script/player.h"
#include "testbenches/system/harness.h"
#include "tlm/kernel/time.h"

namespace stormsim::script {
namespace {

static_assert(kEnds == kNodes);

constexpr std::size_t kMostFailures = 20;

std::vector<Attachment*> with(std::vector<Attachment*> attachments, Attachment& outermost) {
    attachments.push_back(&outermost);
    return attachments;
}

class Runner {
  public:
    Runner(const Script& script, const SystemConfig& config, const RunOptions& options)
        : script_(script),
          config_(config),
          options_(options),
          faults_(script.faults),
          testbed_(config, options.make_core, with(options.attachments, faults_)),
          reference_(script, config.seed,
                     {config.protocol, config.roce.rnr_retries == kEndlessRnrRetries,
                      static_cast<i64>(path_mtu(config).count())}),
          outcomes_(script),
          player_(script, config, testbed_, options.observer, std::bind_front(&Runner::note, this)),
          requests_(std::ranges::count_if(script.steps, &Step::is_request)) {}

    RunResult run() {
        const Testbed::Outcome outcome = run_software(
            testbed_, options_, [this] { software(); }, stall_limit(config_) + dma_delays());
        RunResult result{.counts = outcomes_.counts()};
        for (const Finding& finding : findings_) {
            result.failures.push_back(finding.text);
            result.counts.data_errors += finding.kind == Finding::Kind::Data ? 1 : 0;
            result.counts.order_errors += finding.kind == Finding::Kind::Order ? 1 : 0;
        }
        std::ranges::move(outcomes_.unexpected(), std::back_inserter(result.failures));
        record_ending(result, testbed_, config_, outcome, outcomes_.waiting(next_step_));
        result.frames.dropped += faults_.frames_dropped();
        if (result.status == RunStatus::Pass) {
            result.failures = faults_.untriggered();
            std::ranges::move(outcomes_.unmet(result), std::back_inserter(result.failures));
            if (const u64 refused = result.nodes[0].pcie.errors + result.nodes[1].pcie.errors; refused > 0) {
                result.failures.push_back(fmt::format("stray DMA: the hosts refused {} transfers", refused));
            }
            result.status = result.failures.empty() ? RunStatus::Pass : RunStatus::Fail;
        }
        result.failures.resize(lesser(result.failures.size(), kMostFailures));
        return result;
    }

  private:
    void software() {
        try {
            player_.set_up(reference_);
        } catch (const ConnectFailure& failure) {
            findings_.push_back({.text = failure.what()});
            return;
        }
        settle();
        faults_.count_transfers();
        if (std::ranges::none_of(script_.steps, &Step::counts_frames)) {
            faults_.count_frames();
        }
        for (u32 first = 0; next_step_ < script_.steps.size() && findings_.empty(); ++next_step_) {
            testbed_.restart_limit(Testbed::now() + script_.steps[next_step_].pause);
            if (script_.steps[next_step_].action == Action::Wait) {
                check(std::exchange(first, next_step_));
                if (script_.steps[next_step_].counts_frames) {
                    faults_.count_frames();
                }
            } else if (!player_.play(next_step_)) {
                const bool is_post = script_.steps[next_step_].is_posted();
                findings_.push_back(
                    {.text = (is_post ? "post refused: " : "step refused: ") + script_.describe(next_step_)});
            }
        }
    }

    /// The steps from `first` to the Wait in hand.
    void check(u32 first) {
        do {
            settle();
        } while (faults_.release_frames());
        if (outcomes_.stuck(first, next_step_)) {
            Testbed::sleep(kForever);
        }
        Observation seen = player_.take_observation();
        const u64 disturbed = faults_.frames_disturbed() + testbed_.frames_lost_on_link() +
                              testbed_.statistics(0).rx_buffer.dropped +
                              testbed_.statistics(1).rx_buffer.dropped;
        seen.frames_disturbed = std::exchange(frames_disturbed_, disturbed) != disturbed ||
                                config_.link.reorder > 0 || config_.link.duplicate > 0 ||
                                reloads_since(first);
        outcomes_.note_barrier(first, next_step_, seen);
        findings_ = reference_.check(seen);
    }

    /// A frozen QP drops what arrives.
    [[nodiscard]] bool reloads_since(u32 first) const {
        const auto steps = std::span(script_.steps).first(next_step_).subspan(first);
        return std::ranges::count(steps, Action::Reload, &Step::action) > 0;
    }

    /// Waits until nothing is left to happen. Only then is it known that no further completion, event or
    /// write will come, and that unsignalled requests are done.
    void settle() {
        note_progress();
        while (sc_core::sc_pending_activity() &&
               !(keeps_alive() &&
                 Testbed::now() - last_progress_ > longest_tcp_silence(config_) + dma_delays())) {
            sc_core::wait(sc_core::sc_time_to_pending_activity());
            const Bytes placed = testbed_.payload_posted(0) + testbed_.payload_posted(1);
            if (std::exchange(placed_, placed) != placed) {
                note_progress();
            }
        }
    }

    /// Keep-alive probes never end, so then all is taken to be over after the longest that TCP can be silent.
    [[nodiscard]] bool keeps_alive() const {
        return config_.protocol == Protocol::Iwarp && config_.tcp.keep_alive > 0s;
    }

    void note_progress() {
        last_progress_ = Testbed::now();
        testbed_.restart_limit(keeps_alive()
                                   ? last_progress_ + longest_tcp_silence(config_) + config_.tcp.keep_alive
                                   : last_progress_);
    }

    void note(const SeenCompletion& completion) {
        if (!outcomes_.note(completion)) {
            return;
        }
        note_progress();
        if (completion.action != Action::Receive && options_.progress) {
            ++completed_;
            options_.progress({.time = Testbed::now(),
                               .messages = completed_,
                               .total_messages = requests_,
                               .fraction = static_cast<double>(completed_) / static_cast<double>(requests_)});
        }
    }

    [[nodiscard]] Duration dma_delays() const {
        Duration total{};

        for (const Fault& fault : script_.faults) {
            total += fault.delay;
        }
        return total;
    }

    const Script& script_;
    const SystemConfig& config_;
    const RunOptions& options_;
    FaultInjector faults_;
    Testbed testbed_;
    Reference reference_;
    Outcomes outcomes_;
    Player player_;
    Findings findings_;
    u64 requests_;
    u64 completed_ = 0;
    u64 frames_disturbed_ = 0;
    Bytes placed_;
    Duration last_progress_{};
    u32 next_step_ = 0;
};

}  // namespace

RunResult run(const Script& script, const SystemConfig& config, const RunOptions& options) {
    std::vector<std::string> warnings = validate(config);
    RunResult result = Runner(script, config, options).run();
    result.warnings = std::move(warnings);
    return result;
}

}  // namespace stormsim::script
