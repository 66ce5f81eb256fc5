#include "testbenches/run/chip_rtl.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/base/input_error.h"
#include "rtl_bridge/rtl_instance.h"
#include "testbenches/coverage/coverage_report.h"
#include "testbenches/run/reproducer.h"
#include "testbenches/scenario/scenario.h"
#include "testbenches/system/rtl_attachment.h"
#include "tlm/storm/model_core.h"

namespace stormsim {
namespace {

constexpr const char* kWaveFileName = "waves.fst";

Cycles window_start(Cycles mismatch, Cycles length) { return mismatch - std::min(mismatch, length); }

}  // namespace

void require_traceable(const SystemConfig& config) {
    if (!config.fabric.topology_file.empty()) {
        throw InputError(
            "fabric.topology_file: a trace cannot describe its links; trace a star or a leaf_spine");
    }
}

ChipRtl::ChipRtl(const RunRequest& request, const Scenario& scenario, std::vector<InputFile>& inputs,
                 Report& report)
    : request_(request),
      scenario_(scenario),
      report_(report),
      trace_channels_(parse_channels(request.trace_channels.value_or("all"), "--trace-channels")),
      inputs_(request),
      options_(inputs_.options_for(scenario.config())) {
    report.lock_step = request.lock_step;
    for (const RtlChoice& block : inputs_.blocks()) {
        report.rtl.push_back({.name = block.name, .named = block.named});
    }
    std::ranges::move(inputs_.files(), std::back_inserter(inputs));
    report.input_hashes.merge(inputs_.hashes());
    if (const std::string path = scenario.storm_files().cost_table; !path.empty()) {
        const InputFile& table = inputs.emplace_back(InputFile::read(path, CostTable::kMostFileSize));
        report.input_hashes["cost_table"] = table.hash();
        cost_file_ = table.contents;
        options_.costs = std::make_shared<const CostTable>(CostTable::from_json(cost_file_, path));
    }
    report.cost_table_image = costs()->image();
}

void ChipRtl::start(OutputFolder* folder, const RunAgain& run_again) {
    folder_ = folder;
    if (request_.coverage) {
        watch_handler_paths();
    }
    if (folder != nullptr && !cost_file_.empty()) {
        folder->write(Scenario::name_of_copy("storm.cost_table"), cost_file_);
    }
    if (report_.rtl.empty()) {
        report_.image = built_in_image_hash();
        return;
    }
    options_.stop = [this] { stop_.request_stop(); };
    options_.waves = [this](const std::string& instance) { return waves_of(instance); };
    report_.image = bridge_.emplace(options_).image_hash();
    attachment_ = std::make_unique<RtlAttachment>(*bridge_);
    if (request_.waves_window && !request_.wave_target) {
        window_.emplace(request_, run_again);
    }
}

std::optional<WaveFile> ChipRtl::waves_of(const std::string& instance) {
    if (const std::optional<WaveTarget>& target = request_.wave_target;
        target && target->instance == instance) {
        return WaveFile{target->file, window_start(target->mismatch_cycle, request_.waves_window.value()),
                        target->mismatch_cycle + 1_cycles};
    }
    if (!request_.waves || request_.waves_window) {
        return std::nullopt;
    }
    const bool is_first = !std::exchange(has_wave_file_, true);
    return WaveFile{
        folder_->stage(is_first ? kWaveFileName : "waves." + instance + ".fst"), {}, kMostWaveCycles};
}

StormCoreFactory ChipRtl::factory() {
    has_chips_ = true;
    const StormCoreFactory cores = bridge_ ? bridge_->factory() : model_cores(costs());
    return request_.coverage ? events_.watching(cores) : cores;
}

std::vector<Attachment*> ChipRtl::attachments() const {
    return attachment_ ? std::vector{attachment_.get()} : std::vector<Attachment*>{};
}

Channels ChipRtl::storms_with_rtl() const {
    Channels channels;
    for (const RtlChoice& block : inputs_.blocks()) {
        for (const StormId storm : block.manifest->storms) {
            if (block.name == name_of(storm) || !block.manifest->handler.empty()) {
                channels.set(raw(channel_of(storm)));
            }
        }
    }
    return channels;
}

TraceHeader ChipRtl::trace_header(const Scenario& scenario) const {
    TraceHeader header{.channels = trace_channels_,
                       .layout = layout_hash(),
                       // In lock-step the model leads.
                       .microcode = to_string(report_.lock_step ? built_in_image_hash() : report_.image),
                       .source = std::string("stormsim ") + program_version()};
    const SystemConfig config = scenario.config();
    require_traceable(config);
    for (u32 node = 0; node < config.nodes.size(); ++node) {
        header.nodes.push_back(NodeId{node});
    }
    for (const Entry& entry : json_entries({"scenario.json", scenario.resolved_json()})) {
        const bool concerns_chip =
            entry.key == "seed" || entry.key == "protocol" || entry.key.starts_with("link.") ||
            entry.key.starts_with("nodes.") ||
            (config.fabric.is_switched() && entry.key.starts_with("fabric.")) ||
            (find_parameter(entry.key) != nullptr && find_parameter(entry.key)->per_node);
        if (entry.shape == Entry::Shape::Scalar && concerns_chip) {
            header.parameters.emplace_back(entry.key, entry.text);
        }
    }
    if (std::ranges::none_of(header.nodes,
                             [&](NodeId node) { return header.personality(node) == Personality::I40iw; })) {
        header.channels.reset(raw(Channel::Register));
    }
    return header;
}

void ChipRtl::report_coverage() {
    Coverage coverage;
    if (has_chips_ || storms_with_rtl().any()) {
        add_handler_paths(coverage);
    }
    if (has_chips_) {
        events_.add_to(coverage, report_.run.nodes);
    }
    for (const InstanceCoverage& instance : bridge_ ? bridge_->coverage() : std::vector<InstanceCoverage>()) {
        add_rtl_points(coverage, instance);
    }
    const CoverageRules none;
    const Assessment assessment(coverage, none, /*whole=*/false);
    report_.coverage = {coverage_totals(assessment).dump(), coverage_summary(assessment),
                        request_.coverage_points ? coverage.packed() : ""};
    if (folder_ != nullptr) {
        folder_->write(kCoverageFile, coverage_json(assessment));
    }
}

void ChipRtl::simulate(const std::function<void()>& simulation) {
    try {
        simulation();
    } catch (const InputError&) {
        throw;
    } catch (const std::system_error&) {
        throw;
    } catch (const std::exception& error) {
        const auto is_own = [](const RtlChoice& block) { return !block.manifest->is_bundled(); };
        if (request_.lock_step || (!request_.microcode && std::ranges::none_of(inputs_.blocks(), is_own))) {
            throw;
        }
        // SystemC puts its own words around what a process throws.
        std::string_view cause = error.what();
        constexpr std::string_view kLead = "uncaught exception: ";
        if (const std::size_t lead = cause.find(kLead); lead != std::string::npos) {
            cause = cause.substr(lead + kLead.size(), cause.find('\n') - lead - kLead.size());
        }
        report_.run.status = RunStatus::Fail;
        report_.run.simulated_time = now();
        report_.run.failures.push_back(fmt::format(
            "with this RTL or microcode in the loop, {}; `cosim` shows where it first goes wrong", cause));
    }
}

void ChipRtl::finish() {
    if (bridge_) {
        bridge_->finish(now());
    }
    if (request_.coverage && !request_.wave_target) {
        report_coverage();
    }
    if (!bridge_) {
        return;
    }
    for (RtlBlock& block : report_.rtl) {
        block.counts = bridge_->tally(block.name).counts;
        const Design& design = bridge_->design(block.name);
        block.sha256 = design.plugin.sha256;
        if (!design.early_assertion.empty()) {
            report_.run.warnings.push_back(
                fmt::format("before the first reset of {}: {}", block.name, design.early_assertion));
        }
    }
    if (!request_.lock_step && options_.pressure.stall != 0) {
        report_.run.warnings.emplace_back("rtl.stall slows the RTL, so these times are not the chip's");
    }
    std::optional<Mismatch>& mismatch = report_.first_mismatch = bridge_->first_mismatch();
    report_.waves_cut_short = bridge_->waves_cut_short();
    bridge_->close();
    bridge_.reset();
    if (const std::optional<WaveTarget>& target = request_.wave_target;
        target && (!mismatch || mismatch->found.instance != target->instance ||
                   mismatch->found.cycle != target->mismatch_cycle)) {
        throw std::runtime_error("the run did not fail in the same way again");
    }
    if (window_ && mismatch) {
        record_window(*mismatch);
    }
    if (folder_ != nullptr && mismatch && mismatch->activation) {
        write_reproducer(*mismatch);
    }
}

void ChipRtl::write_reproducer(const Mismatch& mismatch) {
    try {
        folder_->write(kReproducerName, reproducer_trace(mismatch, trace_header(scenario_), scenario_));
        const auto block = std::ranges::find(inputs_.blocks(), mismatch.block, &RtlChoice::name);
        report_.reproducer_command = reproducer_command(request_, *block);
    } catch (const InputError& error) {
        report_.run.warnings.push_back(fmt::format("there is no {}: {}", kReproducerName, error.what()));
    }
}

void ChipRtl::record_window(Mismatch& mismatch) {
    const std::filesystem::path file = folder_->stage(kWaveFileName);
    try {
        window_.value().record(mismatch.found, file);
        mismatch.wave_file = kWaveFileName;
        mismatch.wave_cycle = std::max(
            mismatch.wave_cycle, window_start(mismatch.found.cycle, request_.waves_window.value()).count());
    } catch (const std::runtime_error& error) {
        store_file(file, "");
        report_.run.warnings.push_back(fmt::format("{} is empty: {}", kWaveFileName, error.what()));
    }
}

}  // namespace stormsim
