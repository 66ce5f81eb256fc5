#pragma once

#include "testbenches/script/stimulus.h"

namespace stormsim::script {

/// The scenario of a random script, and what its traffic must know of it.
struct RandomSettings {
    std::map<std::string, std::string> values;
    u64 path_mtu = 0;
    bool lossy = false;
    bool endless_rnr_retries = true;
    bool full_speed = false;  ///< Nothing was drawn that slows the chip
};

RandomSettings random_settings(const Constraints& constraints, u64 seed);

}  // namespace stormsim::script
