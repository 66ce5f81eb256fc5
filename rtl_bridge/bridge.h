#pragma once

// Runs blocks as RTL: in place of the model, or beside it to check or to time it.

#include <filesystem>
#include <functional>
#include <memory>

#include "rtl_bridge/choice.h"
#include "rtl_bridge/microcode_image.h"
#include "rtl_bridge/plugin/design.h"
#include "rtl_bridge/pressure_config.h"
#include "rtl_bridge/tally.h"
#include "tlm/boundary/boundary.h"
#include "tlm/storm/storm_core.h"

namespace stormsim {

class StormRtl;
struct WaveFile;

enum class BridgeMode : u8 {
    InTheLoop,  ///< The RTL supplies behaviour and time
    LockStep,   ///< The model supplies both, and the RTL must behave the same
    Calibrate,  ///< As LockStep, but the RTL supplies time, so that no earlier table affects the new one
};

struct BridgeOptions {
    BridgeMode mode = BridgeMode::LockStep;
    /// What runs as RTL. The rest runs on the model.
    std::vector<RtlChoice> blocks = choose_rtl("storms");
    std::vector<ChipConfig> chips = {ChipConfig{}};  ///< By node
    PressureConfig pressure;
    u64 seed = 1;
    DesignOptions designs;
    std::shared_ptr<const CostTable> costs = CostTable::built_in();
    std::optional<MicrocodeImage> microcode;  ///< In place of the built-in image
    /// Asked for each instance as it is made, the storms first. It needs the variant that has waves.
    std::function<std::optional<WaveFile>(const std::string& instance)> waves;
    /// Called once, from inside the transaction that fails first.
    std::function<void()> stop;
};

/// What one instance of a design has covered.
struct InstanceCoverage {
    const Manifest* manifest;
    std::string text;          ///< As in Verilator's coverage.dat
    std::string before_reset;  ///< The same, of what only its initial state caused
};

/// The hash of the microcode image that is built into the program.
ImageHash built_in_image_hash();

/// It must outlive every call to the cores and boundaries that its factories make.
class Bridge {
  public:
    /// Builds what the cache lacks. Throws InputError if the RTL does not fit the chips.
    explicit Bridge(BridgeOptions options);
    Bridge(const Bridge&) = delete;
    Bridge& operator=(const Bridge&) = delete;
    /// Completes the waves.
    ~Bridge();

    /// Both throw InputError if the waves cannot be written.
    [[nodiscard]] StormCoreFactory factory();
    [[nodiscard]] BoundaryFactory boundaries(NodeId node, std::function<Duration()> now);

    /// Runs the final blocks of the RTL, at the end of a run.
    void finish(Duration time);
    /// Ends the RTL, and throws std::system_error if its waves are not whole. Only the destructor may follow.
    void close();

    [[nodiscard]] const BridgeOptions& options() const;
    /// These three take the name of one of `options().blocks`.
    [[nodiscard]] const Design& design(std::string_view block, NodeId node = {}) const;
    [[nodiscard]] RtlTally& tally(std::string_view block);
    /// A core keeps nothing between activations, so one instance serves every core of every storm on every
    /// node. So does one of each hard-wired handler.
    [[nodiscard]] StormRtl& storm(std::string_view block);

    [[nodiscard]] const std::optional<Mismatch>& first_mismatch() const;
    /// No mismatch, and some RTL had work to do.
    [[nodiscard]] bool passed() const;
    /// Whether an instance ran past the end of its waves.
    [[nodiscard]] bool waves_cut_short() const;
    [[nodiscard]] std::vector<InstanceCoverage> coverage();

    [[nodiscard]] ImageHash image_hash() const;
    /// What Calibrate measured. Tables of several runs can be merged.
    [[nodiscard]] const CostTable& measured_costs() const;

  private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace stormsim
