#pragma once

#include <memory>

#include "testbenches/profile/stages.h"
#include "testbenches/system/attachment.h"
#include "testbenches/system/system_config.h"
#include "testbenches/workload/request_observer.h"

namespace stormsim {

/// Follows every request of a workload on two nodes, from its creation to its completion.
class LatencyProfile final : public Attachment, public RequestObserver {
  public:
    explicit LatencyProfile(const SystemConfig& config);
    ~LatencyProfile() override;

    void attach(NodeId node, Soc& chip, ChipPorts& ports) override;
    void posting(const PostedRequest& request) override;
    void completed(NodeId node, QpNumber qp, u32 number) override;

    [[nodiscard]] Breakdown result() const;

  private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace stormsim
