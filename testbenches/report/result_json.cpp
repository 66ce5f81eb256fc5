#include <nlohmann/json.hpp>

#include "models/context/catalogue.h"
#include "testbenches/report/json_text.h"
#include "testbenches/report/report.h"
#include "testbenches/report/statistics.h"
#include "testbenches/report/workload_figures.h"

namespace stormsim {
namespace {

Json to_json(const std::vector<Statistic>& statistics) {
    Json json;
    for (const Statistic& statistic : statistics) {
        Json& parent = statistic.block.empty() ? json : json[statistic.block];
        std::visit([&](auto value) { parent[statistic.name] = value; }, statistic.value);
    }
    return json;
}

Json to_json(const Mismatch& mismatch) {
    Json json = {{"block", mismatch.block},
                 {"field", mismatch.difference.field},
                 {"model", mismatch.difference.model},
                 {"rtl", mismatch.difference.rtl},
                 {"time_ns", in_nanoseconds(mismatch.time)},
                 {"node", raw(mismatch.node)}};
    if (mismatch.activation) {
        json["handler"] = mismatch.activation->handler;
        json["object"] = to_string(mismatch.activation->message.header.object);
    }
    json["history"] = mismatch.history;
    if (!mismatch.wave_file.empty()) {
        json["wave_file"] = mismatch.wave_file;
        json["wave_cycle"] = mismatch.wave_cycle;
    }
    return json;
}

void add_workload(Json& json, const RunResult& run) {
    json["messages"] = run.counts.messages;
    json["payload_bytes"] = run.counts.payload_bytes.count();
    for (u32 status = 0; status < kStatusCount; ++status) {
        json["completions"][name_of(static_cast<Status>(status))] = run.counts.completions.at(status);
    }
    json["data_errors"] = run.counts.data_errors;
    json["order_errors"] = run.counts.order_errors;
    if (run.rates) {
        json["goodput_gbps"] = run.rates->goodput_gbps;
        json["message_rate_mpps"] = run.rates->message_rate_mpps;
        json["window_ns"] = in_nanoseconds(run.rates->window);
    }
    add_latency_and_details(json, run);
    if (run.bottleneck) {
        json["bottleneck"] = run.bottleneck->block;
        json["bottleneck_node"] = run.bottleneck->node;
        json["bottleneck_load"] = run.bottleneck->load;
    }
    json["simulated_time_ns"] = in_nanoseconds(run.simulated_time);
    if (run.segmentation.protocol == Protocol::Roce) {
        json["path_mtu"] = run.segmentation.path_mtu.count();
    } else {
        json["mss"] = run.segmentation.mss;
        json["fpdu_payload"] = run.segmentation.payload_bytes(Operation::Write);
    }
    json["frames"] = to_json(list_statistics(run.frames));
}

void add_fabric(Json& json, const FabricResult& fabric) {
    Json& all = json["fabric"] = to_json(list_statistics(fabric.total));
    for (std::size_t index = 0; index < fabric.switches.size(); ++index) {
        all["switches"][std::to_string(fabric.switch_ids[index])] =
            to_json(list_statistics(fabric.switches[index]));
    }
}

void add_breakdown(Json& json, const Breakdown& breakdown) {
    json["breakdown"] = {{"requests", breakdown.requests}, {"untraced", breakdown.untraced}};
    for (u32 stage = 0; stage < kStageCount && breakdown.requests > 0; ++stage) {
        json["latency_breakdown_ns"][kStages.at(stage).name] = breakdown.mean.at(stage);
        json["tail_breakdown_ns"][kStages.at(stage).name] = breakdown.tail.at(stage);
    }
}

void add_rtl(Json& json, const Report& report) {
    json["rtl"] = Json::object();
    for (const RtlBlock& block : report.rtl) {
        const std::string& name = block.name;
        json["rtl"][name] = {{"cycles", block.counts.rtl_cycles.count()},
                             {"activations", block.counts.activations},
                             {"declined", block.counts.declined},
                             {"resets", block.counts.resets},
                             {"sha256", block.sha256}};
        if (report.lock_step) {
            json["cosim"]["blocks"][name] = {{"compared", block.counts.compared},
                                             {"mismatches", block.counts.mismatches}};
        }
    }
    if (report.first_mismatch) {
        json["cosim"]["first_mismatch"] = to_json(*report.first_mismatch);
    }
}

}  // namespace

Json result_header(Verdict verdict) {
    return {
        {"version", kResultVersion}, {"stormsim_version", program_version()}, {"status", name_of(verdict)}};
}

std::string json_text(const Json& json) {
    return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

void add_storms(Json& json, const Report& report) {
    add_rtl(json, report);
    json["microcode"] = {{"image", to_string(report.image)},
                         {"cost_table_image", to_string(report.cost_table_image)}};
    json["input_sha256"] = report.input_hashes;
    if (report.coverage) {
        json["coverage"] = Json::parse(report.coverage->totals_json);
        if (!report.coverage->packed_points.empty()) {
            json["coverage_points"] = report.coverage->packed_points;
        }
    }
}

std::string result_json(const Report& report) {
    Json json = result_header(report.verdict);
    json["failures"] = report.run.failures;
    json["warnings"] = report.run.warnings;
    if (report.verdict == Verdict::Hang) {
        json["waiting"] = report.run.waiting;
    }
    add_workload(json, report.run);
    if (report.run.timing == TimingMode::Loose) {
        json["timing"] = "loose";
    } else if (report.run.fabric) {
        add_fabric(json, *report.run.fabric);
    } else if (report.run.latency) {
        add_breakdown(json, report.breakdown);
    }
    add_storms(json, report);
    for (const ChipStatistics& node : report.run.nodes) {
        std::vector<Statistic> statistics = list_statistics(node);
        if (report.run.timing == TimingMode::Loose) {  // Most shares are of time
            std::erase_if(statistics,
                          [](const Statistic& each) { return std::holds_alternative<double>(each.value); });
        }
        json["nodes"].push_back(to_json(statistics));
    }
    return json_text(json);
}

std::string error_json(const std::string& message) {
    Json json = result_header(Verdict::Error);
    json["failures"] = Json::array({message});
    return json_text(json);
}

}  // namespace stormsim
