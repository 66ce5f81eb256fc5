#include "testbenches/profile/latency_profile.h"

#include "testbenches/profile/path_follower.h"
#include "testbenches/profile/stream_follower.h"
#include "tlm/kernel/time.h"
#include "tlm/soc/soc.h"

namespace stormsim {

struct LatencyProfile::State {
    explicit State(const SystemConfig& config)
        : is_iwarp(config.protocol == Protocol::Iwarp),
          nodes{PathFollower(shared, wires[0], wires[1], config.link.delay),
                PathFollower(shared, wires[1], wires[0], config.link.delay)},
          iwarp_nodes{StreamFollower(iwarp_shared, config.link, either_may_send_first(config)),
                      StreamFollower(iwarp_shared, config.link, false)} {}

    bool is_iwarp;
    PathFollower::Shared shared;
    std::array<Fifo<PathFollower::Flight>, 2> wires;
    std::array<PathFollower, 2> nodes;
    StreamFollower::Shared iwarp_shared;
    std::array<StreamFollower, 2> iwarp_nodes;
    Tally tally;
};

LatencyProfile::LatencyProfile(const SystemConfig& config) : state_(std::make_unique<State>(config)) {}
LatencyProfile::~LatencyProfile() = default;

void LatencyProfile::attach(NodeId node, Soc& chip, ChipPorts& /*ports*/) {
    chip.probes().path = state_->is_iwarp ? static_cast<PathProbe*>(&state_->iwarp_nodes.at(raw(node)))
                                          : &state_->nodes.at(raw(node));
}

void LatencyProfile::posting(const PostedRequest& request) {
    if (state_->is_iwarp) {
        state_->iwarp_nodes[raw(request.node)].post(request);
    } else {
        state_->nodes[raw(request.node)].requests(request.qp).post(request, now());
    }
}

void LatencyProfile::completed(NodeId node, QpNumber qp, u32 number) {
    if (state_->is_iwarp) {
        state_->iwarp_nodes[raw(node)].complete(qp, number, state_->tally);
    } else {
        state_->nodes[raw(node)].requests(qp).complete(number, now(), state_->shared.trails, state_->tally);
    }
}

Breakdown LatencyProfile::result() const { return state_->tally.result(); }

}  // namespace stormsim
