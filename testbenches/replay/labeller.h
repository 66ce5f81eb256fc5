#pragma once

#include <map>
#include <unordered_map>

#include "testbenches/replay/hosted_labels.h"
#include "testbenches/trace/record.h"
#include "tlm/pcie/dma_request.h"

namespace stormsim {

/// Says what a chip's transfers are for and which QP its frames are from. It learns that from the commands
/// that the storms carry out.
class Labeller {
  public:
    void learn(const Message& input);
    void label_transfer(Record& record, Traffic traffic, const ObjectId& object);
    /// Of a frame that leaves, or of a TCP segment that arrives.
    void label_frame(Record& frame);
    [[nodiscard]] Personality personality() const { return personality_; }

  private:
    void label_common(Record& record, Traffic traffic, const ObjectId& object) const;

    HostedLabels hosted_;
    std::unordered_map<u64, QpNumber> by_handle_;
    std::unordered_map<QpNumber, u64> handles_;
    std::map<std::pair<Ipv4Address, QpNumber>, QpNumber> by_peer_;
    std::map<std::tuple<u64, u16, u16>, QpNumber> by_path_;  ///< By the peer's address and port, and our port
    Personality personality_{};
    HostAddress status_block_{};
    std::optional<HostAddress> terminates_;
    HostAddress events_{};
    u64 event_bytes_ = 0;
    HostAddress notifications_{};
    u64 notification_bytes_ = 0;
};

}  // namespace stormsim
