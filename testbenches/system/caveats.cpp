#include "testbenches/system/caveats.h"

#include <fmt/core.h>

#include "models/wire/frame.h"

namespace stormsim {
namespace {

// Assumed.
constexpr u64 kEnoughTimeouts = 30;
constexpr double kMuchWaiting = 0.2;
constexpr double kTolerance = 1.005;

double most_goodput_gbps(const SystemConfig& config) {
    const auto payload = static_cast<u32>(path_mtu(config).count());
    const u32 on_wire =
        frame_bytes({.opcode = Opcode::SendMiddle, .payload_bytes = payload}) + kWireOverheadBytes;
    return static_cast<double>(config.link.rate.count()) / 1e9 * payload / on_wire;
}

}  // namespace

std::vector<std::string> caveats(const SystemConfig& config, const RunResult& result) {
    std::vector<std::string> lines;
    if (result.rates.value_or(Rates{}).goodput_gbps > kTolerance * most_goodput_gbps(config)) {
        lines.emplace_back(
            "the run is too short to be steady: goodput is above what the link carries, because frames that "
            "waited in the RX buffer drained while it was measured; raise workload.messages");
    }
    const TimersStatistics& timers = result.nodes[0].timers;
    if (config.link.loss > 0 && timers.waiting.value() > kMuchWaiting && timers.expired < kEnoughTimeouts) {
        lines.push_back(fmt::format(
            "the rates depend on the seed: {:.0f}% of the time went in waiting for only {} timeouts; raise "
            "workload.messages or lower roce.ack_timeout",
            100 * timers.waiting.value(), timers.expired));
    }
    if (result.bottleneck.value_or(Bottleneck{}).block == "workload" &&
        config.workload.op == Operation::Read && config.workload.depth > config.roce.read_limit) {
        lines.push_back(
            fmt::format("roce.read_limit keeps {} Reads outstanding on a QP, whatever workload.depth is",
                        config.roce.read_limit));
    }
    return lines;
}

}  // namespace stormsim
