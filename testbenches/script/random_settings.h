#pragma once

#include "testbenches/script/abilities.h"
#include "testbenches/script/stimulus.h"

namespace stormsim::script {

/// The scenario of a random script, and what its traffic must know of it.
struct RandomSettings {
    std::map<std::string, std::string> values;
    Protocol protocol{};
    u64 path_mtu = 0;             ///< Or the payload of an FPDU
    u64 largest_payload = 4096;   ///< Of any frame
    bool joins_messages = false;  ///< In one frame
    bool either_may_send_first = true;
    /// Each segment of an FPDU fetches all of it, so a source that changes meanwhile would spoil the CRC.
    bool needs_steady_sources = false;
    std::array<Abilities, 2> abilities{};  ///< By node
    bool lossy = false;
    bool endless_rnr_retries = true;
    bool full_speed = false;  ///< Nothing was drawn that slows the chip
};

RandomSettings random_settings(const Constraints& constraints, u64 seed);
/// The part of that which is quick to find: `values`, `protocol`, `lossy` and `full_speed`.
RandomSettings drawn_settings(const Constraints& constraints, u64 seed);

/// The sizes of the blocks that have RTL, and the pressure on it. It leaves alone a block of which
/// `constraints.parameters` has a size.
std::map<std::string, std::string> drawn_for_rtl(const Constraints& constraints, u64 seed);

/// Turns TCP's keep-alive on, in all that the constraints leave open.
void keep_connections_alive(const Constraints& constraints, std::map<std::string, std::string>& values);

}  // namespace stormsim::script
