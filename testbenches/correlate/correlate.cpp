#include "testbenches/correlate/correlate.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "models/base/input_error.h"
#include "models/io/regular_file.h"
#include "rtl_bridge/interfaces.h"
#include "rtl_bridge/plugin/manifest.h"
#include "testbenches/correlate/correlation.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/jobs/refusal.h"
#include "testbenches/regress/case_record.h"
#include "testbenches/report/output_folder.h"
#include "testbenches/run/rtl_inputs.h"
#include "testbenches/run/run.h"
#include "testbenches/scenario/scenario.h"

namespace stormsim {
namespace {

using Words = std::vector<std::string>;

/// A run that passed has a result.
struct EndedRun {
    CaseRecord record;
    Json result;
};

RunRequest with_default_rtl(RunRequest request) {
    request.rtl = request.uses_rtl() ? request.rtl : "all";
    return request;
}

class Correlator {
  public:
    explicit Correlator(const CorrelateRequest& request)
        : request_(request), executor_(request.executor), rtl_(with_default_rtl(request.run)) {
        std::vector<InputFile> inputs = rtl_.files();
        for (const std::string& file : request.scenarios) {
            require_regular_file(file);
            const Scenario scenario =
                load_scenario({file, request.run.scenario.settings, request.run.scenario.seed});
            if (scenario.config().timing.is_loose()) {
                throw InputError(file + ": with timing.mode=loose there are no rates to compare");
            }
            inputs.insert(inputs.end(), scenario.files().begin(), scenario.files().end());
            correlation_.scenarios.push_back({.name = name_for(file)});
        }
        if (request.run.output.folder) {
            folder_.emplace(*request.run.output.folder, request.run.output.force, std::move(inputs));
        }
        correlation_.limits = request.limits;
    }

    Outcome run() {
        run_end_to_end();
        if (!request_.end_to_end_only) {
            run_each_block();
        }
        const std::string json = correlation_.json();
        if (folder_) {
            folder_->commit(json, clock_.elapsed_seconds());
        }
        return {correlation_.verdict(), request_.run.output.json ? json : correlation_.summary()};
    }

  private:
    /// A result does not depend on where files lie, unless only that tells two of them apart.
    [[nodiscard]] std::string name_for(const std::filesystem::path& file) const {
        const auto namesakes = std::ranges::count_if(request_.scenarios, [&](const std::string& other) {
            return std::filesystem::path(other).filename() == file.filename();
        });
        return namesakes > 1 ? file : file.filename();
    }

    [[nodiscard]] Words on_model(std::size_t scenario) const {
        Words words = {"run", "--json"};
        for (const std::string& setting : request_.run.scenario.settings) {
            words.insert(words.end(), {"--set", setting});
        }
        if (request_.run.scenario.seed) {
            words.insert(words.end(), {"--seed", *request_.run.scenario.seed});
        }
        words.insert(words.end(), {"--", request_.scenarios[scenario]});
        return words;
    }

    /// With one block as RTL, or else all that were chosen. A run refuses files that it has no use for.
    [[nodiscard]] Words with_rtl(std::size_t scenario, const std::optional<std::string>& only = {}) const {
        Words words = on_model(scenario);
        const auto add = [&](const char* option, const std::optional<std::string>& value) {
            if (value) {
                words.insert(words.end() - 2, {option, *value});
            }
        };
        std::set<std::string> manifests;
        bool has_storm = false;
        for (const RtlChoice& block : rtl_.blocks()) {
            if (only.value_or(block.name) == block.name) {
                has_storm = has_storm || block.manifest->interface == &storm_interface();
                if (!block.manifest->is_bundled() && manifests.insert(block.manifest->file.path).second) {
                    add("--rtl-manifest", block.manifest->file.path);
                }
            }
        }
        add("--rtl", only ? only : with_default_rtl(request_.run).rtl);
        add("--microcode", has_storm ? request_.run.microcode : std::nullopt);
        add("--cache-dir", request_.run.cache_dir);
        return words;
    }

    [[nodiscard]] std::vector<EndedRun> run_all(const std::vector<Words>& commands) const {
        std::vector<EndedRun> ended(commands.size());
        Batch batch{.jobs = std::vector<u64>(commands.size()),
                    .arguments = [&](u64 job) { return commands[job]; }};
        std::iota(batch.jobs.begin(), batch.jobs.end(), 0);
        batch.finished = [&](u64 job, const JobResult& result) {
            if (const std::optional<std::string> refusal = refusal_in(result)) {
                throw InputError(*refusal);
            }
            const CaseRecord record = CaseRecord::of(result, commands[job].back());
            ended[job] = {record, record.verdict == Verdict::Pass ? Json::parse(result.out) : Json()};
        };
        if (!executor_.run(batch)) {
            throw std::runtime_error("interrupted");
        }
        return ended;
    }

    [[nodiscard]] CorrelatedRun compared(std::size_t scenario, const EndedRun& rtl,
                                         const Words& blocks) const {
        CorrelatedRun run{blocks, rtl.record.verdict, rtl.record.message};
        if (!models_[scenario].is_null() && !rtl.result.is_null() && !blocks.empty()) {
            run.figures = compare_runs(models_[scenario], rtl.result, blocks, request_.limits);
        }
        return run;
    }

    void run_end_to_end() {
        std::vector<Words> commands;
        for (std::size_t index = 0; index < request_.scenarios.size(); ++index) {
            commands.push_back(with_rtl(index));
            commands.push_back(on_model(index));
        }
        const std::vector<EndedRun> ended = run_all(commands);
        for (std::size_t index = 0; index < request_.scenarios.size(); ++index) {
            CorrelatedScenario& scenario = correlation_.scenarios[index];
            const EndedRun& rtl = ended[2 * index];
            const EndedRun& model = ended[2 * index + 1];
            models_.push_back(model.result);
            scenario.model_ended = model.record.verdict;
            scenario.model_cause = model.record.message;
            if (!model.result.is_null()) {
                scenario.warnings = model.result.at("warnings");
            }
            Words blocks;
            if (!rtl.result.is_null()) {
                scenario.input_hashes = rtl.result.at("input_sha256");
                for (const auto& [block, counts] : rtl.result.at("rtl").items()) {
                    (counts.at("cycles") > 0 ? blocks : scenario.not_exercised).push_back(block);
                }
            }
            scenario.end_to_end = compared(index, rtl, blocks);
        }
    }

    void run_each_block() {
        std::vector<std::pair<std::size_t, std::string>> runs;
        std::vector<Words> commands;
        for (std::size_t index = 0; index < request_.scenarios.size(); ++index) {
            CorrelatedScenario& scenario = correlation_.scenarios[index];
            for (const std::string& block : scenario.end_to_end.blocks) {
                if (scenario.end_to_end.blocks.size() == 1) {
                    scenario.alone[block] = scenario.end_to_end;
                } else if (scenario.model_ended == Verdict::Pass) {
                    runs.emplace_back(index, block);
                    commands.push_back(with_rtl(index, block));
                }
            }
        }
        const std::vector<EndedRun> ended = run_all(commands);
        for (std::size_t job = 0; job < runs.size(); ++job) {
            const auto& [index, block] = runs[job];
            correlation_.scenarios[index].alone[block] = compared(index, ended[job], {block});
        }
    }

    const CorrelateRequest& request_;
    const ProgressLine clock_;
    const Executor executor_;
    const RtlInputs rtl_;
    std::optional<OutputFolder> folder_;
    std::vector<Json> models_;  ///< By scenario
    Correlation correlation_;
};

}  // namespace

Outcome correlate(const CorrelateRequest& request) { return Correlator(request).run(); }

}  // namespace stormsim
