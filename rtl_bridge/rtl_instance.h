#pragma once

// One instance of a design, clocked a cycle at a time.

#include <filesystem>

#include "rtl_bridge/channel_ends.h"
#include "rtl_bridge/mismatch.h"
#include "rtl_bridge/plugin/design.h"
#include "rtl_bridge/pressure_config.h"

namespace stormsim {

/// The waves of one instance hold these of its cycles, at one a nanosecond.
struct WaveFile {
    std::filesystem::path path;
    Cycles from, to;
};

struct InstanceOptions {
    std::string name;
    PressureConfig pressure;
    u64 seed = 1;
    std::optional<WaveFile> waves;
};

class RtlInstance {
  public:
    using Receiver = Boundary::Receiver;

    /// It must be reset before anything else. Throws InputError if the waves cannot be written.
    RtlInstance(const Design& design, InstanceOptions options);
    RtlInstance(const RtlInstance&) = delete;
    RtlInstance& operator=(const RtlInstance&) = delete;

    /// Drops what waits, and holds reset for some cycles. `preload` may `send`, and the RTL takes that while
    /// it is still in reset.
    void reset(const std::function<bool()>& preload = {});

    void send(ChannelNumber input, const Transaction& transaction);
    void grant(ChannelNumber output);
    [[nodiscard]] u32 waiting(ChannelNumber channel) const;
    ChannelMonitor& monitor(ChannelNumber output) { return *monitor_of_.at(output); }
    void label_waves(NodeId node, Duration time);
    /// That of the last label.
    [[nodiscard]] NodeId node() const { return node_; }

    /// One cycle, unless the RTL is quiet or has failed. Outputs are handed over after the edge.
    bool tick(const Receiver& receive) { return !failure_ && cycle(receive, false); }
    /// One cycle, quiet or not. False if the RTL has failed.
    bool force_tick(const Receiver& receive) { return !failure_ && cycle(receive, true) && !failure_; }

    /// Passes quickly over up to `most` cycles in which no channel is valid, and returns how many.
    u64 coast(u64 most);

    /// Runs the design's final blocks, which may fail it.
    void finish();
    /// Ends the instance, and throws std::system_error if its waves are not whole.
    void close();

    /// It stands until `take_failure`.
    [[nodiscard]] bool failed() const { return failure_.has_value(); }
    std::optional<Difference> take_failure() { return std::exchange(failure_, std::nullopt); }
    void fail(std::string cause);

    [[nodiscard]] const Design& design() const { return design_; }
    [[nodiscard]] const InstanceOptions& options() const { return options_; }
    /// Stalls are a function of this, so the same inputs after another reset meet the same stalls.
    [[nodiscard]] u64 cycles_since_reset() const { return since_reset_; }
    [[nodiscard]] u64 beats_taken() const { return beats_taken_; }
    [[nodiscard]] RtlPlace place() const { return {options_.name, Cycles(cycles_)}; }

    [[nodiscard]] bool records(Cycles cycle) const;
    [[nodiscard]] bool outran_waves() const {
        return waves_extended_ || (options_.waves && Cycles(cycles_) > options_.waves->to);
    }
    /// Records every cycle from now on, whatever the end of the waves was to be.
    void extend_waves();
    /// In the format of Verilator's coverage.dat; empty unless the design was built for it.
    std::string coverage();
    [[nodiscard]] const std::string& coverage_before_reset() const { return coverage_before_reset_; }

  private:
    bool cycle(const Receiver& receive, bool even_if_quiet);
    bool drive();
    [[nodiscard]] bool stalls(const ChannelEnd& channel) const;
    [[nodiscard]] bool is_quiet() const;
    void evaluate(u8 clock);
    void record(u64 step);
    void read_console();
    void time_out();

    const Design& design_;
    InstanceOptions options_;
    std::unique_ptr<PluginModel> model_;
    PortWiring wiring_;
    std::vector<ChannelDriver> drivers_;
    std::vector<ChannelMonitor> monitors_;
    std::vector<ChannelDriver*> driver_of_;  ///< By channel; null for the other direction
    std::vector<ChannelMonitor*> monitor_of_;
    std::vector<const u8*> output_valids_;

    NodeId node_{};
    u64 cycles_ = 0;
    u64 since_reset_ = 0;
    u64 beats_taken_ = 0;
    u64 deadline_ = 0;     ///< Of the watchdog, since reset
    u64 last_change_ = 0;  ///< When a beat last moved or was queued, since reset
    u32 inputs_waiting_ = 0;
    bool readiness_changed_ = true;
    bool waves_extended_ = false;
    std::error_code wave_error_;
    std::optional<Difference> failure_;
    std::string coverage_before_reset_;
};

}  // namespace stormsim
