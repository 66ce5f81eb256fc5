#pragma once

#include "testbenches/host/address_space.h"
#include "testbenches/host/verbs.h"
#include "testbenches/workload/qp_end.h"

namespace stormsim {

/// The system that a workload runs on.
class Environment {
  public:
    virtual ~Environment() = default;

    virtual Verbs& verbs(u32 node) = 0;
    virtual AddressSpace& memory(u32 node) = 0;
    virtual void connect(QpEnd first, QpEnd second, const ConnectLimits& limits) = 0;
    /// Where the datagrams of `node` for `peer` go.
    [[nodiscard]] virtual RocePath path(u32 /*node*/, QpEnd /*peer*/) const { return {}; }
    [[nodiscard]] virtual Duration now() const = 0;
    /// Payload that the NIC of `node` has sent towards its host's memory so far, in the order it will land.
    [[nodiscard]] virtual Bytes payload_posted(u32 node) const = 0;
    /// The receives of a QP that its NIC has heard of, modulo 65536. It
    /// stands in for the credits that applications exchange.
    [[nodiscard]] virtual u16 receives_known(QpEnd end) const = 0;
    /// Software has posted a receive, which a NIC without receive doorbells knows of at once.
    virtual void receive_posted(u32 /*node*/, QpNumber /*qp*/) {}
    /// Whether the NIC of `node` may acknowledge payload that it has left to its host, and not yet placed.
    [[nodiscard]] virtual bool places_late(u32 /*node*/) const { return false; }
    /// Whether rates and latencies mean anything.
    [[nodiscard]] virtual bool is_timed() const { return true; }
    [[nodiscard]] virtual Duration poll_latency(u32 node) const = 0;
    /// On links, in switches and at RX buffers.
    [[nodiscard]] virtual u64 frames_dropped() const { return 0; }
    /// What has been sent is lost if nothing at all has arrived for this long.
    [[nodiscard]] virtual Duration longest_transit() const { return 1ms; }

    /// Suspends software on `node` until `deadline` at the latest. `wake` ends that, and so may anything
    /// else.
    virtual void suspend(u32 node, Duration deadline) = 0;
    virtual void wake(u32 node) = 0;

    /// That nothing happens before `time` is no sign of a hang.
    virtual void may_idle_until(Duration time) = 0;
    /// A step of the set-up, a completion or some payload has happened.
    virtual void made_progress() = 0;
    /// Called when the warm-up ends, if it ends before the run does.
    virtual void window_opened() = 0;
    /// The window ends here, unless this is called again before `window_closed`.
    virtual void window_may_close() {}
    /// `from_first_post` says that the window starts there after all.
    virtual void window_closed(bool from_first_post) = 0;
};

}  // namespace stormsim
