#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "testbenches/host/address_space.h"
#include "testbenches/host/platform.h"
#include "testbenches/host/verbs.h"
#include "testbenches/system/attachment.h"
#include "testbenches/system/connection_settings.h"
#include "testbenches/system/effort.h"
#include "testbenches/system/wiring.h"
#include "testbenches/workload/qp_end.h"
#include "tlm/soc/chip_statistics.h"
#include "tlm/storm/storm_core.h"

namespace stormsim {

/// An outcome of the simulation, as on a dead link, and no fault of the program.
class ConnectFailure : public VerbsError {
  public:
    using VerbsError::VerbsError;
};

/// Hosts, each with a NIC and its driver, and the link or the fabric that joins them. SystemC allows one per
/// process. It does not use `config.workload`.
class Testbed {
  public:
    /// Where `try_connect` listens: rping's port.
    static constexpr u16 kPort = 7174;

    using Software = std::function<void()>;
    /// As Link::Tap: sees each frame, may change it, and loses it by returning false.
    using Tap = std::function<bool(u32 from_node, Duration time, std::span<u8> frame)>;

    enum class Outcome : u8 {
        Finished,  ///< The software returned
        Starved,   ///< It waits, and nothing is left to simulate
        TimedOut,
        Stopped,
        Deadlocked,  ///< Switches pause each other for good
    };

    Testbed(const SystemConfig& config, const StormCoreFactory& make_core,
            std::span<Attachment* const> attachments = {});
    ~Testbed();
    Testbed(const Testbed&) = delete;
    Testbed& operator=(const Testbed&) = delete;

    /// Simulates until `software` returns, for at most `limit`. The first call brings up both NICs before
    /// that. What software, a storm core or the tap throws comes out of here. After Finished it can be
    /// called again.
    [[nodiscard]] Outcome run(Software software, Duration limit = kForever);
    /// Makes the limit of `run` count from now, or from `time` if that is later. It never moves back.
    void restart_limit(Duration time = {});
    /// Makes `run` return Finished at this instant, wherever its software is.
    void finish();
    /// Makes `run` return Stopped at this instant, and for good.
    void stop();

    [[nodiscard]] u32 nodes() const;
    Verbs& verbs(u32 node);
    AddressSpace& memory(u32 node);
    /// Host memory by bus address, and the BAR: what the driver works with.
    SparseMemory& host_memory(u32 node);
    Platform& host(u32 node);
    void set_tap(Tap tap);
    [[nodiscard]] Cabling& wiring() const;
    /// As Link::inject.
    void inject(u32 from_node, std::span<const u8> frame);

    [[nodiscard]] static Duration now();
    [[nodiscard]] static Effort effort();
    [[nodiscard]] ChipStatistics statistics(u32 node) const;
    ChipStatistics start_window(u32 node);
    [[nodiscard]] Bytes payload_posted(u32 node) const;
    /// On cables and in switches.
    [[nodiscard]] u64 frames_lost_on_link() const;
    /// What the drivers and the chips' blocks wait for, a line each.
    [[nodiscard]] std::vector<std::string> waiting() const;

    /// What `config.roce` gives for connecting `qp` of `node` to `peer` on the other of nodes 0 and 1, with
    /// all rights.
    [[nodiscard]] ConnectionSettings connection(u32 node, QpNumber qp, QpNumber peer) const;
    [[nodiscard]] ConnectionSettings connection(QpEnd own, QpEnd peer) const;
    /// What `config.roce` and `config.ip` give for the way from `node` to `peer`.
    [[nodiscard]] RocePath path(u32 node, QpEnd peer) const;

    /// What `config.tcp` and `config.iwarp` give for `qp` of `node`, with all rights.
    [[nodiscard]] StreamSetup stream_setup(u32 node, QpNumber qp) const;

    // For host software only.

    /// The driver of an i40iw node's PCI function, from 1 to its `virtual_functions`. The first call brings
    /// it up. It has addresses of its own, and shares the node's memory.
    Verbs& virtual_function(u32 node, FunctionId function);
    /// Starts another thread of software. `run` does not wait for it.
    void spawn(Software software);
    /// `time` may be kForever.
    static void sleep(Duration time);
    /// Connects both ends with the settings of `connection` or of `stream_setup`. Throws VerbsError.
    void connect(QpNumber on_node_0, QpNumber on_node_1, const ConnectLimits& limits = {});
    /// The same for any two nodes. For iWARP, `first` initiates.
    void connect(QpEnd first, QpEnd second, const ConnectLimits& limits = {});
    /// For iWARP: node 0 initiates, and node 1 listens and accepts. Returns how it ended for each. Threads
    /// take turns, and it consumes every connection event of both nodes meanwhile.
    std::array<ConnectionEvent, kNodes> try_connect(QpNumber on_node_0, QpNumber on_node_1,
                                                    const std::array<StreamSetup, kNodes>& setups);
    std::array<ConnectionEvent, kNodes> try_connect(QpEnd initiator, QpEnd acceptor,
                                                    const std::array<StreamSetup, kNodes>& setups);
    /// Polls until it has `count` completions, or fewer when `timeout` has passed.
    std::vector<Completion> collect(u32 node, CqNumber cq, u32 count, Duration timeout = 10s);

  private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace stormsim
