#include "testbenches/system/harness.h"

#include <fmt/core.h>

#include <optional>

#include "models/wire/pcap_writer.h"

namespace stormsim {

using Outcome = Testbed::Outcome;

constexpr std::size_t kMostWaitingLines = 500;

Outcome run_software(Testbed& testbed, const RunOptions& options, Testbed::Software software,
                     Duration limit) {
    std::optional<PcapWriter> pcap;
    if (!options.pcap.empty()) {
        const auto record = [&writer = pcap.emplace(options.pcap)](u32, Duration time, std::span<u8> frame) {
            writer.write(time, frame);
            writer.flush_until(Testbed::now());
            return true;
        };
        testbed.set_tap(record);
        testbed.wiring().set_pause_tap(record);
    }
    const std::stop_callback on_stop(options.stop, [&testbed] { testbed.stop(); });
    const Outcome outcome = testbed.run(std::move(software), limit);
    if (pcap) {
        pcap->close();
    }
    return outcome;
}

void record_ending(RunResult& result, const Testbed& testbed, const SystemConfig& config, Outcome outcome,
                   const std::vector<std::string>& waiting) {
    result.timing = config.timing.mode;
    result.segmentation = segmentation_of(config);
    result.simulated_time = Testbed::now();
    result.frames = {.pause = testbed.wiring().pause_frames(), .dropped = testbed.frames_lost_on_link()};
    result.fabric = testbed.wiring().statistics();
    result.nodes.resize(testbed.nodes());
    for (u32 node = 0; node < testbed.nodes(); ++node) {
        const ChipStatistics& chip = result.nodes[node] = testbed.statistics(node);
        result.frames.sent += chip.mac.frames_sent;
        result.frames.data += chip.packet_builder.data_packets;
        result.frames.pause += chip.mac.pause_frames_sent;
        result.frames.dropped += chip.rx_buffer.dropped;
        result.frames.retransmitted += chip.packet_builder.retransmitted;
    }
    const bool hung = outcome != Outcome::Finished && outcome != Outcome::Stopped;
    if (outcome == Outcome::Deadlocked) {
        // What the nodes wait for only follows from it.
        result.waiting = testbed.wiring().waiting();
        result.waiting.insert(result.waiting.begin(),
                              "switches pause each other in a ring, each for room that the next one holds");
    } else if (hung) {
        result.waiting = {outcome == Outcome::Starved
                              ? "nothing is left to simulate"
                              : fmt::format("no progress within limits.stall, {:g} ms",
                                            in_seconds(stall_limit(config)) * 1e3)};
        for (const auto& source : {waiting, testbed.waiting()}) {
            result.waiting.insert(result.waiting.end(), source.begin(), source.end());
        }
    }
    if (result.waiting.size() > kMostWaitingLines) {
        const std::size_t more = result.waiting.size() - kMostWaitingLines;
        result.waiting.resize(kMostWaitingLines);
        result.waiting.push_back(fmt::format("and {} more", more));
    }
    result.status = outcome == Outcome::Stopped ? RunStatus::Stopped
                    : !result.failures.empty()  ? RunStatus::Fail
                    : hung                      ? RunStatus::Hang
                                                : RunStatus::Pass;
}

}  // namespace stormsim
