#pragma once

#include <vector>

#include "rtl_bridge/bridge.h"
#include "testbenches/run/request.h"

namespace stormsim {

struct SystemConfig;

/// The RTL and the microcode that a command line names, read and checked.
class RtlInputs {
  public:
    /// Throws InputError.
    explicit RtlInputs(const RunRequest& request);
    RtlInputs(const RtlInputs&) = delete;
    RtlInputs& operator=(const RtlInputs&) = delete;

    /// Empty for a run on the model alone.
    [[nodiscard]] const std::vector<RtlChoice>& blocks() const { return options_.blocks; }
    [[nodiscard]] const std::vector<Manifest>& manifests() const { return manifests_; }
    /// Manifests, their sources and the microcode.
    [[nodiscard]] std::vector<InputFile> files() const;
    /// By role, as in result.json.
    [[nodiscard]] std::map<std::string, std::string> hashes() const;

    /// They refer to this object.
    [[nodiscard]] BridgeOptions options_for(const SystemConfig& config) const;

  private:
    std::vector<Manifest> manifests_;
    std::optional<InputFile> microcode_;
    BridgeOptions options_;
};

/// Throws InputError if the RTL cannot serve the scenario's protocol.
void require_protocol(const Manifest& manifest, const SystemConfig& config);

/// Builds what a run will need, without running it. Throws InputError if the RTL does not fit the chips.
void prepare_rtl(const RunRequest& request, const SystemConfig& config);

}  // namespace stormsim
