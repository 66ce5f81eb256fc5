#include "testbenches/run/storms.h"

#include "rtl_bridge/microcode_image.h"
#include "testbenches/run/rtl_blocks.h"
#include "testbenches/scenario/scenario.h"
#include "tlm/storm/model_core.h"

namespace stormsim {

Storms::Storms(const RunRequest& request, const Scenario& scenario, std::vector<InputFile>& inputs,
               Report& report)
    : request_(request),
      report_(report),
      trace_channels_(parse_channels(request.trace_channels.value_or("all"), "--trace-channels")) {
    report.lock_step = request.lock_step;
    if (request.rtl || request.lock_step) {
        report.rtl = parse_rtl_blocks(request.rtl.value_or("all"));
    }
    const auto read = [&](const char* role, const std::string& path, Bytes limit) {
        report.input_hashes[role] = inputs.emplace_back(InputFile::read(path, limit)).hash();
        return inputs.back().contents;
    };
    if (const std::string path = scenario.storm_files().cost_table; !path.empty()) {
        cost_file_ = read("cost_table", path, CostTable::kMostFileSize);
        costs_ = std::make_shared<const CostTable>(CostTable::from_json(cost_file_, path));
    }
    if (request.microcode) {
        read("microcode", *request.microcode, MicrocodeImage::kMostFileSize);
    }
    report.cost_table_image = costs_->image();
}

void Storms::start(OutputFolder* folder) {
    if (folder != nullptr && !cost_file_.empty()) {
        folder->write(Scenario::name_of_copy("storm.cost_table"), cost_file_);
    }
    if (report_.rtl.empty()) {
        report_.image = built_in_image_hash();
        return;
    }
    BridgeOptions wanted{.mode = report_.lock_step ? BridgeMode::LockStep : BridgeMode::InTheLoop,
                         .storms = {},
                         .costs = costs_,
                         .microcode = request_.microcode,
                         .stop = [this] { stop_.request_stop(); }};
    for (const RtlBlock& block : report_.rtl) {
        wanted.storms.push_back(block.storm);
    }
    if (request_.waves) {
        wanted.waves = folder->stage("waves.fst");
    }
    report_.image = bridge_.emplace(std::move(wanted)).image_hash();
}

StormCoreFactory Storms::factory() { return bridge_ ? bridge_->factory() : model_cores(costs_); }

TraceHeader Storms::trace_header(const Scenario& scenario) const {
    TraceHeader header{.channels = trace_channels_,
                       .layout = layout_hash(),
                       // In lock-step the model leads.
                       .microcode = to_string(report_.lock_step ? built_in_image_hash() : report_.image),
                       .source = std::string("stormsim ") + program_version()};
    for (u32 node = 0; node < kNodes; ++node) {
        header.nodes.push_back(NodeId{node});
    }
    for (const Entry& entry : json_entries({"scenario.json", scenario.resolved_json()})) {
        const bool concerns_chip =
            entry.key == "seed" || entry.key == "protocol" || entry.key.starts_with("link.") ||
            entry.key.starts_with("nodes.") ||
            (find_parameter(entry.key) != nullptr && find_parameter(entry.key)->per_node);
        if (entry.shape == Entry::Shape::Scalar && concerns_chip) {
            header.parameters.emplace_back(entry.key, entry.text);
        }
    }
    return header;
}

void Storms::finish() {
    if (bridge_) {
        for (RtlBlock& block : report_.rtl) {
            block.counts = bridge_->counts(block.storm);
        }
        report_.first_mismatch = bridge_->first_mismatch();
        report_.waves_cut_short = bridge_->waves_cut_short();
        bridge_.reset();
    }
}

}  // namespace stormsim
