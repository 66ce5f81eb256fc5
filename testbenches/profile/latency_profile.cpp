#include "testbenches/profile/latency_profile.h"

#include "testbenches/profile/path_follower.h"
#include "tlm/kernel/time.h"
#include "tlm/soc/soc.h"

namespace stormsim {

struct LatencyProfile::State {
    explicit State(Duration link_delay)
        : nodes{PathFollower(shared, wires[0], wires[1], link_delay),
                PathFollower(shared, wires[1], wires[0], link_delay)} {}

    PathFollower::Shared shared;
    std::array<Fifo<PathFollower::Flight>, 2> wires;
    std::array<PathFollower, 2> nodes;
    Tally tally;
};

LatencyProfile::LatencyProfile(Duration link_delay) : state_(std::make_unique<State>(link_delay)) {}
LatencyProfile::~LatencyProfile() = default;

void LatencyProfile::attach(NodeId node, Soc& chip, ChipPorts& /*ports*/) {
    chip.probes().path = &state_->nodes.at(raw(node));
}

void LatencyProfile::posting(const PostedRequest& request) {
    state_->nodes[raw(request.node)].requests(request.qp).post(request, now());
}

void LatencyProfile::completed(NodeId node, QpNumber qp, u32 number) {
    state_->nodes[raw(node)].requests(qp).complete(number, now(), state_->shared.trails, state_->tally);
}

Breakdown LatencyProfile::result() const { return state_->tally.result(); }

}  // namespace stormsim
