#pragma once

// Runs storms as RTL: in place of the model, or beside it to check or to time it.

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tlm/storm/cost_table.h"
#include "tlm/storm/storm_core.h"

namespace stormsim {

class StormRtl;
struct RtlSetup;

enum class BridgeMode : u8 {
    InTheLoop,  ///< The RTL supplies behaviour and time
    LockStep,   ///< The model supplies both, and the RTL must behave the same
    Calibrate,  ///< As LockStep, but the RTL supplies time, so that no earlier table affects the new one
};

/// Waves hold this many clock cycles from the start of a run, and after them only an activation that fails.
inline constexpr Cycles kMostWaveCycles{1'000'000};

struct BridgeOptions {
    BridgeMode mode = BridgeMode::LockStep;
    /// The storms that run as RTL. The others run on the model.
    std::vector<StormId> storms{std::begin(kStorms), std::end(kStorms)};
    std::shared_ptr<const CostTable> costs = CostTable::built_in();
    std::optional<std::filesystem::path> microcode;  ///< An ELF file in place of the built-in image
    std::optional<std::filesystem::path> waves;      ///< An FST file to write
    Cycles most_wave_cycles = kMostWaveCycles;
    /// Called once, from inside the activation that fails first.
    std::function<void()> stop;
    /// Another Verilated storm in place of the bundled one.
    std::function<std::unique_ptr<StormRtl>(const RtlSetup&)> make_rtl;
};

/// Totals over all nodes.
struct StormCounts {
    Cycles rtl_cycles;
    u64 activations = 0;  ///< Run on the RTL
    u64 compared = 0;     ///< Zero in the loop
    u64 mismatches = 0;   ///< Activations that differed from the model or failed on the RTL
};

/// An activation that differed from the model, or that the RTL failed to finish properly in any mode.
struct Mismatch {
    Duration time{};
    NodeId node{};
    StormId storm{};
    std::string handler;
    ObjectId object{};
    /// `context.next_psn`, `out[0].SendTurn.packets`, `out.count`, or `outcome` when the RTL failed.
    std::string field;
    std::string model;  ///< The value as text, such as `0x5`
    std::string rtl;
    /// The last inputs of that storm on that node, oldest first. The last one is the activation's own.
    std::vector<std::string> history;
    std::optional<u64> wave_cycle;  ///< The clock cycle at which the activation starts in the waves
};

/// A report of several lines, each ending in a newline.
std::string to_string(const Mismatch& mismatch);

/// The hash of the microcode image that is built into the program.
ImageHash built_in_image_hash();

/// It must outlive every call to the cores that its factory makes.
class Bridge {
  public:
    /// Throws InputError if the microcode file is bad or the waves cannot be written.
    explicit Bridge(BridgeOptions options);
    Bridge(const Bridge&) = delete;
    Bridge& operator=(const Bridge&) = delete;
    /// Completes the waves file.
    ~Bridge();

    [[nodiscard]] StormCoreFactory factory();

    [[nodiscard]] bool runs_as_rtl(StormId storm) const;
    [[nodiscard]] const StormCounts& counts(StormId storm) const;
    [[nodiscard]] const std::optional<Mismatch>& first_mismatch() const;
    /// No mismatch, and the RTL ran at least one activation.
    [[nodiscard]] bool passed() const;

    [[nodiscard]] ImageHash image_hash() const;
    [[nodiscard]] bool costs_match_image() const;
    /// Whether the run outlasted `most_wave_cycles` while writing waves.
    [[nodiscard]] bool waves_cut_short() const;
    /// What Calibrate measured. Tables of several runs can be merged.
    [[nodiscard]] const CostTable& measured_costs() const;

  private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace stormsim
