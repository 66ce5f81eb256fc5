#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/io/quantity.h"
#include "testbenches/report/breakdown_table.h"
#include "testbenches/report/format.h"
#include "testbenches/report/report.h"
#include "testbenches/report/statistics.h"
#include "testbenches/report/workload_figures.h"

namespace stormsim {
namespace {

constexpr int kBarWidth = 20;

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string bar_of(double share) {
    std::string bar(std::lround(std::clamp(share, 0.0, 1.0) * kBarWidth), '#');
    bar.resize(kBarWidth, '.');
    return bar;
}

std::string describe_bottleneck(const Bottleneck& bottleneck, const WorkloadDetails& details) {
    if (bottleneck.block == "workload") {
        return fmt::format("workload: {}; the busiest block is at {}", workload_limit(details),
                           percent(bottleneck.load));
    }
    if (bottleneck.block == "switch") {
        return fmt::format("switch {}, whose busiest port is at {}", bottleneck.node,
                           percent(bottleneck.load));
    }
    return fmt::format("{} on node {}, at {}", bottleneck.block, bottleneck.node, percent(bottleneck.load));
}

std::string describe_completions(const WorkloadCounts& counts) {
    std::string text = fmt::format("{} success", with_commas(counts.completions[raw(Status::Success)]));
    for (u32 status = raw(Status::Success) + 1; status < kStatusCount; ++status) {
        if (const u64 count = counts.completions.at(status); count > 0) {
            text += fmt::format(", {} {}", with_commas(count), name_of(static_cast<Status>(status)));
        }
    }
    return fmt::format("{}; {}, {}", text, counted(counts.data_errors, "data error"),
                       counted(counts.order_errors, "order error"));
}

std::string describe_link(const SystemConfig& config, const Segmentation& segmentation) {
    const LinkConfig link = link_of(config, 0);
    std::string text = fmt::format("{}, MTU {}, ", format_quantity(link.rate.count(), Dimension::DataRate),
                                   link.mtu.count());
    text += segmentation.protocol == Protocol::Roce
                ? fmt::format("path MTU {}", segmentation.path_mtu.count())
                : fmt::format("iWARP, MSS {}, FPDU payload {}", segmentation.mss,
                              segmentation.payload_bytes(is_mix(config.workload) ? WorkloadOp()
                                                                                 : config.workload.op));
    if (segmentation.protocol == Protocol::Roce) {
        constexpr const char* kServices[] = {"", ", UC", ", UD", ", XRC"};
        text += kServices[raw(config.workload.script.empty() ? segmentation.service : RoceService::Rc)];
    }
    for (const auto& [chance, what] :
         {std::pair{link.loss, "loss"}, {link.reorder, "reordered"}, {link.duplicate, "duplicated"}}) {
        text += chance > 0 ? fmt::format(", {:g}% {}", 100 * chance, what) : "";
    }
    return text;
}

std::string describe_fabric(const SystemConfig& config, const FabricResult& fabric) {
    const std::size_t switches = fabric.switches.size();
    return fmt::format("{}, {} {}{}", counted(config.nodes.size(), "node"), with_commas(switches),
                       switches == 1 ? "switch" : "switches",
                       config.fabric.topology_file.empty() ? "" : "; the link is that of node 0");
}

std::string describe_switches(const SwitchStatistics& all) {
    return fmt::format("queue of {} bytes on average and {} at most; {} marked, {} dropped, {} pause",
                       with_commas(all.queue_mean.count()), with_commas(all.queue_peak.count()),
                       with_commas(all.ecn_marks), with_commas(all.dropped),
                       with_commas(all.pause_frames_sent));
}

std::string headline_figures(const RunResult& run, const SystemConfig& config) {
    std::vector<Row> rows = {{"Workload", describe_workload(config.workload)},
                             {"Link", describe_link(config, run.segmentation)}};
    if (run.timing == TimingMode::Loose) {
        rows.push_back({"Timing", "loose: storms and PCIe take no time, so there are no rates or latencies"});
    }
    if (run.fabric) {
        rows.push_back({"Fabric", describe_fabric(config, *run.fabric)});
    }
    rows.emplace_back();
    std::ranges::move(workload_rows(run), std::back_inserter(rows));
    if (run.bottleneck) {
        rows.push_back({"Bottleneck", describe_bottleneck(*run.bottleneck, run.details)});
    }
    rows.push_back({"Completions", describe_completions(run.counts)});
    rows.push_back(
        {"Frames", fmt::format("{} sent, {} dropped, {} retransmitted, {} pause",
                               with_commas(run.frames.sent), with_commas(run.frames.dropped),
                               with_commas(run.frames.retransmitted), with_commas(run.frames.pause))});
    if (run.fabric && run.timing != TimingMode::Loose) {
        rows.push_back({"Switches", describe_switches(run.fabric->total)});
    }
    rows.push_back({"Simulated", rounded(run.simulated_time) +
                                     (run.rates ? ", measured over " + rounded(run.rates->window) : "")});
    return columns(rows, "<<");
}

/// The name of a statistic's row in the table of loads, or nothing if it has none.
std::string load_label(const Statistic& statistic) {
    if (statistic.name == "utilization") {
        return statistic.block == "mac" ? "link, sending" : statistic.block;
    }
    if (statistic.name == "busiest_object") {
        return "  busiest QP or CQ";
    }
    return statistic.block == "context_cache" && statistic.name == "miss_rate" ? "  miss rate" : "";
}

/// A row for each load: its mean over the nodes, and the node where it is highest.
std::string loads_of_many(const RunResult& run) {
    struct Load {
        double sum = 0;
        double highest = 0;
        std::size_t node = 0;
    };
    const std::vector<Statistic> declared = list_statistics(ChipStatistics{});
    std::vector<Load> loads(declared.size());
    for (std::size_t node = 0; node < run.nodes.size(); ++node) {
        const std::vector<Statistic> statistics = list_statistics(run.nodes[node]);
        for (std::size_t at = 0; at < statistics.size(); ++at) {
            if (const double* share = std::get_if<double>(&statistics[at].value)) {
                Load& load = loads[at];
                load = {load.sum + *share, std::max(load.highest, *share),
                        *share > load.highest ? node : load.node};
            }
        }
    }
    std::vector<Row> rows = {{"Busy", "mean", "highest", "", "on node"}};
    for (std::size_t at = 0; at < declared.size(); ++at) {
        if (const std::string label = load_label(declared[at]); !label.empty()) {
            const auto [sum, highest, node] = loads[at];
            rows.push_back({label, percent(sum / static_cast<double>(run.nodes.size())), percent(highest),
                            bar_of(highest), std::to_string(node)});
        }
    }
    return columns(rows, "<>><>");
}

std::string loads(const RunResult& run) {
    std::vector<Row> rows = {{"Busy"}};
    std::string alignment = "<";
    for (u32 node = 0; node < kNodes; ++node) {
        rows[0].insert(rows[0].end(), {fmt::format("node {}", node), ""});
        alignment += "><";
        std::size_t row = 0;
        for (const Statistic& statistic : list_statistics(run.nodes.at(node))) {
            const std::string label = load_label(statistic);
            if (label.empty()) {
                continue;
            }
            if (++row == rows.size()) {
                rows.push_back({label});
            }
            const double share = std::get<double>(statistic.value);
            rows[row].insert(rows[row].end(), {percent(share), bar_of(share)});
        }
    }
    return columns(rows, alignment);
}

std::string rtl_counts(const Report& report) {
    std::vector<Row> rows = {report.lock_step
                                 ? Row{"Lock-step with RTL", "RTL cycles", "compared", "mismatches"}
                                 : Row{"RTL in the loop", "RTL cycles", "activations", "failed"}};
    for (const RtlBlock& block : report.rtl) {
        rows.push_back({block.name, with_commas(block.counts.rtl_cycles.count()),
                        with_commas(report.lock_step ? block.counts.compared : block.counts.activations),
                        with_commas(block.counts.mismatches)});
    }
    return columns(rows, "<>>>");
}

}  // namespace

std::string summary(const Report& report, const SystemConfig& config) {
    std::string text = headline_figures(report.run, config) + '\n';
    if (report.run.rates) {
        text += (report.run.nodes.size() > kNodes ? loads_of_many(report.run) : loads(report.run)) + '\n';
    }
    if (report.run.latency && report.breakdown.requests > 0) {
        text += breakdown_table(report.breakdown) + '\n';
    } else if (report.run.latency && report.run.fabric) {
        text += "The latency is broken down only over a direct link.\n\n";
    }
    return text + verdict_summary(report);
}

std::string verdict_summary(const Report& report) {
    std::string text;
    if (!report.rtl.empty()) {
        text += rtl_counts(report) + '\n';
    }
    if (report.coverage) {
        text += report.coverage->summary;
    }
    if (report.first_mismatch) {
        text += to_string(*report.first_mismatch) + '\n';
    }
    if (!report.reproducer_command.empty()) {
        text += fmt::format("To run that activation alone:\n  {}\n\n", report.reproducer_command);
    }
    for (const std::string& warning : report.run.warnings) {
        text += fmt::format("warning: {}\n", warning);
    }
    for (const std::string& failure : report.run.failures) {
        text += fmt::format("failure: {}\n", failure);
    }
    const char* lead = "hang: ";
    for (const std::string& line : report.run.waiting) {
        text += fmt::format("{}{}\n", lead, line);
        lead = "  ";
    }
    return text + fmt::format("status: {}\n", name_of(report.verdict));
}

}  // namespace stormsim
