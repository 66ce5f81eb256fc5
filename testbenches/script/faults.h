#pragma once

#include <memory>

#include "testbenches/script/script.h"
#include "testbenches/system/attachment.h"

namespace stormsim::script {

class FrameFaults;
class DmaFaults;

/// Stands between each chip and the world, and carries out a script's directed faults.
class FaultInjector final : public Attachment {
  public:
    explicit FaultInjector(const std::vector<Fault>& faults);
    ~FaultInjector() override;

    void attach(NodeId node, Soc& chip, ChipPorts& ports) override;

    /// Each counts from its call.
    void count_frames();
    void count_transfers();
    /// Sends on the frames that still wait for later ones. False if there were none.
    bool release_frames();

    [[nodiscard]] u64 frames_dropped() const;
    [[nodiscard]] u64 frames_disturbed() const;
    /// A line for each statement with a fault that did not happen.
    [[nodiscard]] std::vector<std::string> untriggered() const;

  private:
    const std::vector<Fault>& faults_;
    std::array<std::unique_ptr<FrameFaults>, kEnds> frames_;
    std::array<std::unique_ptr<DmaFaults>, kEnds> dma_;
};

}  // namespace stormsim::script
