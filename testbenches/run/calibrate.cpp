#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <thread>

#include "testbenches/jobs/forked_job.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/report/calibration_report.h"
#include "testbenches/report/output_folder.h"
#include "testbenches/run/rtl_inputs.h"
#include "testbenches/run/run.h"
#include "testbenches/run/training.h"
#include "testbenches/scenario/scenario.h"
#include "testbenches/system/simulation.h"

namespace stormsim {
namespace {

/// Starts a child's answer when that is a failure and not a table.
constexpr char kFailureMark = '!';

std::string measure(const TrainingWorkload& workload, BridgeOptions options) {
    std::stop_source stop;
    options.stop = [&stop] { stop.request_stop(); };
    Bridge bridge(std::move(options));
    const RunResult run =
        simulate(workload.config(), {.make_core = bridge.factory(), .stop = stop.get_token()});
    if (bridge.first_mismatch()) {
        return kFailureMark + to_string(*bridge.first_mismatch());
    }
    if (run.status != workload.expected || !bridge.passed()) {
        return fmt::format("{}its status is {}, not {}. {}{}", kFailureMark, name_of(run.status),
                           name_of(workload.expected), fmt::join(run.failures, "; "),
                           fmt::join(run.waiting, "; "));
    }
    return bridge.measured_costs().to_json();
}

/// Stops at the first workload that fails.
Calibration calibrate(const BridgeOptions& options, ImageHash image, ProgressLine& progress) {
    const std::vector<TrainingWorkload> workloads = training_workloads();
    const std::size_t at_once = std::clamp(std::thread::hardware_concurrency(), 2U, 16U);
    Calibration calibration{.measured = CostTable(image)};
    std::deque<ForkedJob> jobs;
    for (const TrainingWorkload& workload : workloads) {
        while (jobs.size() < at_once && calibration.workloads + jobs.size() < workloads.size()) {
            const TrainingWorkload& next = workloads[calibration.workloads + jobs.size()];
            jobs.emplace_back([&] { return measure(next, options); });
        }
        const std::string answer = jobs.front().wait();
        jobs.pop_front();
        if (answer.starts_with(kFailureMark)) {
            calibration.failures.push_back(
                fmt::format("workload `{}`: {}", workload.settings, answer.substr(1)));
            break;
        }
        calibration.measured.merge(CostTable::from_json(answer, workload.settings));
        ++calibration.workloads;
        if (progress.due()) {
            progress.show(fmt::format("{} of {} workloads", calibration.workloads, workloads.size()));
        }
    }
    return calibration;
}

}  // namespace

Outcome calibrate_storms(RunRequest request) {
    ProgressLine progress;
    const OutputRequest& output = request.output;
    request.rtl = "storms";
    const RtlInputs inputs(request);
    BridgeOptions options = inputs.options_for({});
    options.mode = BridgeMode::Calibrate;
    const ImageHash image = Bridge(options).image_hash();

    const std::string table_name = Scenario::name_of_copy("storm.cost_table");
    std::optional<OutputFolder> folder;
    if (output.folder) {
        folder.emplace(*output.folder, output.force, inputs.files());
    }

    const Calibration calibration = calibrate(options, image, progress);
    const std::string json = result_json(calibration, *CostTable::built_in());
    std::string text = summary(calibration, *CostTable::built_in());
    if (folder) {
        if (calibration.verdict() == Verdict::Pass) {
            folder->write(table_name, calibration.measured.to_json());
            text += fmt::format("To use the table: --set storm.cost_table={}\n",
                                (std::filesystem::path(*output.folder) / table_name).string());
        }
        folder->commit(json, progress.elapsed_seconds());
    }
    return {calibration.verdict(), output.json ? json : text};
}

}  // namespace stormsim
