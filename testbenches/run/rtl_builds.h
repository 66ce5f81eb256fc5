#pragma once

#include <set>

#include "models/io/process.h"
#include "testbenches/run/rtl_inputs.h"

namespace stormsim {

/// The RTL of a command that runs many jobs. It is checked against their chips and built before they start.
/// `blocks` is a job's --rtl, and may leave out some of the manifests.
class RtlBuilds {
  public:
    /// Reads the manifests. Throws InputError.
    RtlBuilds(const std::vector<std::string>& manifests, const std::optional<std::string>& cache_dir);

    [[nodiscard]] const std::vector<Manifest>& manifests() const { return inputs_.manifests(); }
    [[nodiscard]] std::vector<InputFile> files() const { return inputs_.files(); }
    /// The blocks of the manifests; empty if there are none.
    [[nodiscard]] std::string own_blocks() const;
    /// The scenario keys that reach the RTL, without `nodes.N.`.
    [[nodiscard]] std::set<std::string> keys_of(const std::string& blocks) const;

    /// Throws InputError if the RTL cannot have the chips' settings.
    void need(const std::string& blocks, const SystemConfig& config);
    /// Throws InputError for a manifest that no job needs.
    void refuse_unused() const;
    /// Builds what the cache lacks. Throws InputError.
    void build(PluginVariant variant);
    /// Of each manifest with all its sources, by name. Known once they are built.
    [[nodiscard]] std::map<std::string, std::string> hashes() const;

    /// --rtl and what goes with it. Paths are `absolute`, or as they were typed.
    [[nodiscard]] std::vector<std::string> arguments(const std::string& blocks, bool absolute = false) const;
    /// The job's result, or an error if it read other RTL than was built.
    [[nodiscard]] JobResult vetted(const std::string& blocks, JobResult job) const;

    /// Builds at once what one job needs to record waves.
    void build_waves(const std::string& blocks, const SystemConfig& config) const;

  private:
    [[nodiscard]] std::vector<const Manifest*> used_by(const std::string& blocks) const;

    RtlInputs inputs_;
    DesignOptions options_;
    std::vector<std::pair<const Manifest*, RtlSettings>> needed_;
    std::map<const Manifest*, std::string> design_hashes_;
};

/// `nodes.1.hmc.ways` gives `hmc.ways`.
std::string without_node(const std::string& key);

}  // namespace stormsim
