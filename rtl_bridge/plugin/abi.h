#pragma once

// What a plug-in offers. It is compiled on both sides, so it uses only built-in types.

namespace stormsim {

struct PluginPort {
    const char* name;
    unsigned char* bytes;  ///< Least significant first. Bits above the width must stay zero
    unsigned bits;
    bool is_input;
};

/// One instance of a Verilated design.
class PluginModel {
  public:
    virtual ~PluginModel() = default;

    /// Ends with one that has no name.
    virtual const PluginPort* ports() = 0;
    /// Evaluates the design with its clock at `level`. True if it has printed something or asked to stop.
    virtual bool eval(unsigned char* clock, unsigned char level) = 0;
    /// Runs up to `most` whole cycles, and returns how many. It stops, with the clock low, where one of the
    /// `watched` bytes is not zero, and also where `eval` would return true. The list ends with null.
    virtual unsigned coast(unsigned char* clock, const unsigned char* const* watched, unsigned most) = 0;
    /// Runs the design's final blocks.
    virtual void finish() = 0;
    /// Both forget what they return. The text lasts until the next call.
    virtual bool take_stop() = 0;
    virtual const char* take_console() = 0;
    virtual void check_assertions(bool on) = 0;

    /// These do nothing unless the plug-in was built for them. Time counts in steps of 100 ps.
    virtual void open_waves(const char* path) = 0;
    virtual void dump_waves(unsigned long long time) = 0;  // NOLINT(google-runtime-int)
    virtual void write_coverage(const char* path) = 0;
};

/// The type of the symbol `stormsim_make_model`. `initial_state` is as for Verilator's randReset.
using MakePluginModel = PluginModel*(int initial_state, int seed);

}  // namespace stormsim
