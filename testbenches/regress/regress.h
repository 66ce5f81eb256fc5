#pragma once

#include <optional>
#include <string>
#include <vector>

#include "testbenches/jobs/executor.h"
#include "testbenches/report/outcome.h"
#include "testbenches/run/request.h"

namespace stormsim {

/// `regress`, as the user asked for it.
struct RegressRequest {
    ScenarioRequest suite;
    std::optional<std::string> only_case;
    std::optional<std::string> shard;
    std::optional<std::string> seeds;
    std::optional<std::string> rtl;
    std::optional<std::string> microcode;
    std::vector<std::string> rtl_manifests;
    std::optional<std::string> cache_dir;
    bool coverage = false;
    std::optional<std::string> keep;
    ExecutorRequest executor;
    OutputRequest output;
};

Outcome run_regression(const RegressRequest& request);

Outcome merge_shards(const std::vector<std::string>& folders, const OutputRequest& output);

/// Of the sources that this program was built from. Unlike its file, they are the same in every checkout.
/// Defined by the build.
const char* source_sha256();

}  // namespace stormsim
