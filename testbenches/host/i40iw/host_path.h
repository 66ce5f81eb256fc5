#pragma once

#include <map>

#include "testbenches/host/i40iw/control_queue.h"
#include "testbenches/host/i40iw/fpdu_repair.h"
#include "testbenches/host/i40iw/work_queues.h"

namespace stormsim::i40iw {

/// The frames that pass through the host: the ILQ, for opening connections, and the IEQ, for FPDUs that the
/// chip cannot take as they come.
class HostPath {
  public:
    /// Of each QP, and of its CQ.
    static constexpr u32 kIlq = 1;
    static constexpr u32 kIeq = 2;

    HostPath(const DeviceSurroundings& host, ControlQueue& control, u32 mtu);

    /// Creates both queues, and waits for that.
    void create();
    /// Where `serve` is to leave each frame of the ILQ while the sink looks at it. Until then it drops them.
    void deliver_at(HostAddress slot) { slot_ = slot; }

    // These two only enqueue. A frame waits for the commands before it, which its answer may need.
    void want_segments(const TcpPath& path, MacAddress mac, bool wanted);
    void send(std::vector<u8> frame, MacAddress own);
    void flush() { ilq_.flush(); }

    /// Answers an event of either CQ, and arms it again.
    void serve(u32 cq);

    FpduRepair& repair() { return repair_; }

  private:
    DatagramQueue make_queue(u32 id, u32 mtu);
    void create(u32 id, DatagramQueue& queue);

    const DeviceSurroundings& host_;
    ControlQueue& control_;
    DatagramQueue ilq_;
    DatagramQueue ieq_;
    FpduRepair repair_;
    HostAddress slot_{};
    std::map<u16, u32> port_users_;
};

}  // namespace stormsim::i40iw
