#include "testbenches/run/rtl_builds.h"

#include <fmt/format.h>

#include <algorithm>

#include "testbenches/report/json_text.h"
#include "testbenches/system/system_config.h"

namespace stormsim {

RtlBuilds::RtlBuilds(const std::vector<std::string>& manifests, const std::optional<std::string>& cache_dir)
    : inputs_({.rtl_manifests = manifests, .cache_dir = cache_dir}),
      options_(inputs_.options_for({}).designs) {}

std::string RtlBuilds::own_blocks() const {
    std::vector<std::string> names;
    std::ranges::transform(inputs_.blocks(), std::back_inserter(names), &RtlChoice::name);
    return fmt::format("{}", fmt::join(names, ","));
}

std::vector<const Manifest*> RtlBuilds::used_by(const std::string& blocks) const {
    std::vector<const Manifest*> used;
    for (const RtlChoice& choice : choose_among(blocks, manifests())) {
        if (std::ranges::count(used, choice.manifest) == 0) {
            used.push_back(choice.manifest);
        }
    }
    return used;
}

std::set<std::string> RtlBuilds::keys_of(const std::string& blocks) const {
    std::set<std::string> keys;
    for (const Manifest* manifest : used_by(blocks)) {
        keys.insert(manifest->interface->settings.begin(), manifest->interface->settings.end());
    }
    return keys;
}

void RtlBuilds::need(const std::string& blocks, const SystemConfig& config) {
    for (const Manifest* manifest : used_by(blocks)) {
        require_protocol(*manifest, config);
        for (const NodeConfig& node : config.nodes) {
            const std::pair next(manifest, settings_for(*manifest, node.chip, options_.syntax));
            if (std::ranges::find(needed_, next) == needed_.end()) {
                needed_.push_back(next);
            }
        }
    }
}

void RtlBuilds::refuse_unused() const {
    for (const Manifest& manifest : manifests()) {
        if (std::ranges::none_of(needed_, [&](const auto& each) { return each.first == &manifest; })) {
            manifest.refuse(fmt::format("it is for {}, which no run has as RTL", manifest.name));
        }
    }
}

void RtlBuilds::build(PluginVariant variant) {
    DesignOptions options = options_;
    options.variant = variant;
    for (const auto& [manifest, settings] : needed_) {
        const Design design(*manifest, settings, options);
        if (!manifest->is_bundled()) {
            design_hashes_[manifest] = design.plugin.sha256;
        }
    }
}

void RtlBuilds::build_waves(const std::string& blocks, const SystemConfig& config) const {
    for (const Manifest* manifest : used_by(blocks)) {
        for (const NodeConfig& node : config.nodes) {
            find_or_build(
                Recipe(*manifest, settings_for(*manifest, node.chip, options_.syntax), {.waves = true}),
                options_.cache);
        }
    }
}

std::map<std::string, std::string> RtlBuilds::hashes() const {
    std::map<std::string, std::string> hashes;
    for (const auto& [manifest, hash] : design_hashes_) {
        hashes[manifest->name] = sha256(manifest->file.hash() + hash);
    }
    return hashes;
}

std::vector<std::string> RtlBuilds::arguments(const std::string& blocks, bool absolute) const {
    std::vector<std::string> words = {"--rtl", blocks};
    const auto add_path = [&](const char* option, const std::filesystem::path& path) {
        words.insert(words.end(), {option, absolute                         ? std::filesystem::absolute(path)
                                           : path.native().starts_with('-') ? "." / path
                                                                            : path});
    };
    for (const Manifest* manifest : used_by(blocks)) {
        if (!manifest->is_bundled()) {
            add_path("--rtl-manifest", manifest->file.path);
        }
    }
    if (options_.cache) {
        add_path("--cache-dir", *options_.cache);
    }
    return words;
}

JobResult RtlBuilds::vetted(const std::string& blocks, JobResult job) const {
    if (design_hashes_.empty() || job.end != JobResult::End::Exited || job.code == kBadInput ||
        job.code >= raw(Verdict::Error)) {
        return job;
    }
    // A result has the hashes of the manifests and designs that its run read.
    for (const Manifest* manifest : used_by(blocks)) {
        if (!manifest->is_bundled() && (job.out.find(design_hashes_.at(manifest)) == std::string::npos ||
                                        job.out.find(manifest->file.hash()) == std::string::npos)) {
            job.code = raw(Verdict::Error);
            job.out =
                error_json(fmt::format("the RTL for {} has changed since the command began", manifest->name));
        }
    }
    return job;
}

std::string without_node(const std::string& key) {
    constexpr std::string_view kNodesPrefix = "nodes.";
    return key.substr(key.starts_with(kNodesPrefix) ? key.find('.', kNodesPrefix.size()) + 1 : 0);
}

}  // namespace stormsim
