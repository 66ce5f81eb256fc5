#include "testbenches/capture/player.h"

#include <utility>

#include "models/wire/pcap_writer.h"
#include "testbenches/capture/stand_in.h"
#include "testbenches/system/harness.h"

namespace stormsim::capture {

RunResult play(std::span<const Recording> recordings, const SystemConfig& config, RunOptions options,
               Findings& findings, std::span<u64> payload_bytes) {
    // The frames pass the ports, and not the link.
    std::optional<PcapWriter> pcap;
    if (!options.pcap.empty()) {
        pcap.emplace(std::exchange(options.pcap, {}));
    }
    Ports ports(pcap ? &*pcap : nullptr);
    options.attachments.push_back(&ports);
    Testbed testbed(config, options.make_core, options.attachments);

    u64 steps = 0;
    u64 all_steps = 1;
    for (const Recording& recording : recordings) {
        all_steps += std::size(kEnds) * recording.connection.segments.size();
    }
    Stage stage{testbed, ports, config, findings};
    stage.on_frame = [&] {
        options.progress({.fraction = static_cast<double>(++steps) / static_cast<double>(all_steps)});
    };
    std::size_t index = 0;
    const auto software = [&] {
        for (const u32 end : kEnds) {
            stage.pds[end] = {testbed.verbs(end).allocate_pd(), testbed.verbs(end).allocate_pd()};
        }
        for (; index < recordings.size(); ++index) {
            for (const u32 end : kEnds) {
                payload_bytes[index] += stand_in(stage, recordings[index], end);
            }
        }
    };
    const Testbed::Outcome outcome = run_software(testbed, options, software, stall_limit(config));
    if (pcap) {
        pcap->close();
    }
    std::vector<std::string> waiting;
    if (index < recordings.size()) {
        waiting.push_back("the replay is at the connection from " + recordings[index].connection.name());
    }
    RunResult result;
    record_ending(result, testbed, config, outcome, waiting);
    return result;
}

}  // namespace stormsim::capture
