#include "testbenches/profile/profiler.h"

#include <fmt/core.h>

namespace stormsim {

Profiler::Profiler(const SystemConfig& config, const std::optional<TimelineOptions>& timeline) {
    if (!config.fabric.is_switched() && !config.timing.is_loose()) {
        latency_.emplace(config);
    }
    if (timeline) {
        timeline_.emplace(*timeline);
    }
}

void Profiler::attach(NodeId node, Soc& chip, ChipPorts& ports) {
    if (latency_) {
        latency_->attach(node, chip, ports);
    }
    if (timeline_) {
        timeline_->watch(node, chip);
    }
}

void Profiler::posting(const PostedRequest& request) {
    if (latency_) {
        latency_->posting(request);
    }
    if (timeline_) {
        timeline_->posting(request);
    }
}

void Profiler::completed(NodeId node, QpNumber qp, u32 number) {
    if (latency_) {
        latency_->completed(node, qp, number);
    }
    if (timeline_) {
        timeline_->completed(node, qp, number);
    }
}

Breakdown Profiler::finish(std::vector<std::string>& warnings) {
    const Breakdown breakdown = latency_ ? latency_->result() : Breakdown{};
    if (breakdown.untraced > 0) {
        warnings.push_back(
            fmt::format("the latency breakdown leaves out {} of {} requests, whose path it could not follow",
                        breakdown.untraced, breakdown.untraced + breakdown.requests));
    }
    if (const std::optional<std::string> warning = timeline_ ? timeline_->close() : std::nullopt) {
        warnings.push_back(*warning);
    }
    return breakdown;
}

}  // namespace stormsim
