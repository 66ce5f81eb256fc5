// The input's first byte chooses workload.flow_format, and the rest is a flow file.

#include <fmt/core.h>

#include <set>
#include <tuple>

#include "testbenches/fuzz/target.h"
#include "testbenches/workload/flow_file.h"

namespace stormsim::fuzz::flows {
namespace {

constexpr const char* kName = "flows.txt";
constexpr u32 kFormats = raw(FlowFormat::Htsim) + 1;

std::optional<FlowFile> parse(std::string_view text, FlowFormat format) {
    try {
        return FlowFile::parse(text, kName, format);
    } catch (const InputError& error) {
        require_place(error, kName);
        return std::nullopt;
    }
}

/// Lines are not compared.
bool same_flows(const FlowFile& left, const std::optional<FlowFile>& right) {
    const auto tied = [](const ListedFlow& flow) {
        return std::tie(flow.source, flow.destination, flow.priority, flow.size, flow.start, flow.stop);
    };
    return right && left.format == right->format &&
           std::ranges::equal(left.flows, right->flows, {}, tied, tied);
}

std::string seconds(Duration time) { return fmt::format("{}.{:012}", time / 1s, (time % 1s).count()); }

std::string line_of(const ListedFlow& flow, FlowFormat format) {
    if (format == FlowFormat::Htsim) {
        return fmt::format("{}->{} start {} size {}\n", flow.source, flow.destination, flow.start.count(),
                           flow.size);
    }
    return fmt::format("{} {} {}{} {} {} {}\n", flow.source, flow.destination, flow.priority.value(),
                       format == FlowFormat::Hpcc ? " 100" : "", flow.size, seconds(flow.start),
                       flow.stop ? seconds(*flow.stop) : "");
}

std::string written(const FlowFile& file) {
    std::string text =
        fmt::format("{}{}\n", file.format == FlowFormat::Htsim ? "Connections " : "", file.flows.size());
    for (const ListedFlow& flow : file.flows) {
        text += line_of(flow, file.format);
    }
    return text;
}

void check_bounds(const FlowFile& file) {
    require(file.format != FlowFormat::Auto && !file.flows.empty(), "a file has a format and a flow");
    require(std::ranges::is_sorted(file.flows, {}, &ListedFlow::start), "flows are in the order of starts");
    std::set<u32> lines;
    for (const ListedFlow& flow : file.flows) {
        require(flow.line > 1 && lines.insert(flow.line).second, "each flow has a line of its own");
        require(
            flow.source != flow.destination && flow.priority.value_or(0) < 8 && flow.size <= u64{1} << 48U,
            "hosts, priority and size are possible");
        require(
            flow.start >= 0s && flow.start <= 100'000s && flow.stop.value_or(Duration::max()) > flow.start,
            "a flow starts within the limit, and before it stops");
        require(flow.stop.has_value() == (file.format == FlowFormat::Ns3Rdma), "only ns3-rdma has stops");
    }
}

}  // namespace

void check(Input input) {
    Draw draw(input);
    const auto format = static_cast<FlowFormat>(draw.take<u8>() % kFormats);
    const std::string_view text = text_of(draw.rest());
    const std::optional<FlowFile> file = parse(text, format);
    const std::optional<FlowFile> saved = parse(saved_on_windows(text), format);
    require(file ? same_flows(*file, saved) : !saved, "how a file was saved does not change its flows");
    if (!file) {
        return;
    }
    check_bounds(*file);
    require(
        format == FlowFormat::Auto ? same_flows(*file, parse(text, file->format)) : file->format == format,
        "naming the format that was detected changes nothing");
    // Times pass through a double, which holds every picosecond of this many seconds.
    constexpr Duration kExact = 1000s;
    if (std::ranges::all_of(
            file->flows, [&](const ListedFlow& flow) { return flow.stop.value_or(flow.start) <= kExact; })) {
        require(same_flows(*file, parse(written(*file), file->format)),
                "flows survive being written and read");
    }
}

void seed(Seeds& seeds) {
    seeds.add_vectors("scenarios", "flows.txt");
    for (std::string& input : seeds.inputs) {
        input.insert(0, 1, raw(FlowFormat::Auto));
    }
    for (const FlowFormat format :
         {FlowFormat::Hpcc, FlowFormat::Conweave, FlowFormat::Ns3Rdma, FlowFormat::Htsim}) {
        const std::optional<Duration> stop = format == FlowFormat::Ns3Rdma ? std::optional(9s) : std::nullopt;
        const std::string text =
            written({format, {{0, 0, 1, 3, 1000, 2ms, stop}, {0, 2, 0, 3, 70000, 1500us, stop}}});
        for (const FlowFormat named : {FlowFormat::Auto, format}) {
            seeds.inputs.push_back(static_cast<char>(named) + text);
        }
    }
    seeds.add_text_words();
    seeds.words.insert(seeds.words.end(), {"Nodes ", "Connections ", "Triggers ", "Failures ", "->", " id ",
                                           " start ", " size ", ";", "\"", "65536", "281474976710656"});
}

}  // namespace stormsim::fuzz::flows
