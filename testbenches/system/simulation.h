#pragma once

#include <filesystem>
#include <functional>
#include <stop_token>

#include "testbenches/system/attachment.h"
#include "testbenches/system/run_result.h"
#include "testbenches/system/system_config.h"
#include "testbenches/workload/request_observer.h"
#include "tlm/storm/storm_core.h"

namespace stormsim {

struct Progress {
    Duration time{};
    u64 messages = 0;  ///< Completed so far; none during set-up
    u64 total_messages = 0;
    double fraction = 0;  ///< Of the payload that has arrived, or of the messages if they are empty
};

struct RunOptions {
    StormCoreFactory make_core;  ///< Required
    std::filesystem::path pcap;  ///< Where to write every frame; empty for nowhere
    /// Called often, as work is done, so it should look at a clock before it prints. It changes no result.
    std::function<void(const Progress&)> progress;
    /// A request, made on the simulating thread (from a StormCore, say), ends the run at that instant.
    std::stop_token stop;
    std::vector<Attachment*> attachments;
    RequestObserver* observer = nullptr;
};

/// Validates `config`, builds the system and runs its workload. SystemC allows one call per process.
/// What a StormCore throws comes out of here.
RunResult simulate(const SystemConfig& config, const RunOptions& options);

}  // namespace stormsim
