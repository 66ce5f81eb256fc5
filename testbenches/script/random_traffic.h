#pragma once

#include "models/hsi/verbs.h"
#include "testbenches/script/random_settings.h"

namespace stormsim::script {

/// The SGEs of a random request or receive, in the script's words.
struct RandomBuffer {
    std::vector<u64> sizes;
    std::vector<std::string> places;
};

struct RandomMessage {
    u64 round = 0;  ///< A wait follows each
    u64 qp = 0;
    u32 node = 0;
    Operation operation{};
    u64 bytes = 0;
    RandomBuffer local;
    RandomBuffer far;  ///< The remote range or the receive; empty for a Send that gets none
    bool inline_data = false;
    bool fence = false;
    bool unsignalled = false;
    bool late_receive = false;
    bool troubled = false;  ///< Its QP may be in error by the end of its round
    bool to_srq = false;    ///< Its receive is posted there
    std::string options;    ///< Further ones of its statement
    std::string early;      ///< Statements ahead of its round, with a wait behind them
    std::string before;     ///< Statements around it
    std::string after;
    std::string remark;
};

struct RandomTraffic {
    std::string declarations;
    std::string opening;  ///< Statements before the first round
    std::vector<RandomMessage> messages;
    std::string closing;
};

/// Sends some messages through fast regions and windows, and has these invalidated in every way.
void add_leases(RandomTraffic& traffic, const Constraints& constraints, const RandomSettings& settings,
                u64 seed);

constexpr u64 pd_of_random_qp(u64 qp) { return qp % 3 == 2 ? 1 : 0; }

RandomTraffic random_traffic(const Constraints& constraints, const RandomSettings& settings, u64 seed);

}  // namespace stormsim::script
