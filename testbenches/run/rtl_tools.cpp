#include "testbenches/run/rtl_tools.h"

#include <fmt/core.h>

#include <set>

#include "models/base/input_error.h"
#include "models/io/output_file.h"
#include "rtl_bridge/image_kit.h"
#include "rtl_bridge/plugin/bundled.h"
#include "rtl_bridge/plugin/cache_file.h"
#include "rtl_bridge/plugin/toolchain.h"
#include "testbenches/run/rtl_inputs.h"
#include "testbenches/run/run.h"
#include "testbenches/scenario/scenario.h"

namespace stormsim {

Outcome build_rtl(const RunRequest& request, const std::optional<std::string>& copy_to) {
    namespace fs = std::filesystem;
    const RtlInputs inputs(request);
    const Bridge bridge(inputs.options_for(read_optional_scenario(request.scenario).config()));
    std::set<fs::path> libraries;
    for (const RtlChoice& block : inputs.blocks()) {
        for (u32 node = 0; node < bridge.options().chips.size(); ++node) {
            libraries.insert(bridge.design(block.name, NodeId{node}).plugin.library);
        }
    }
    Outcome outcome;
    for (const fs::path& library : libraries) {
        outcome.text += library.string() + '\n';
        if (copy_to && !fs::exists(*copy_to / library.filename())) {
            fs::create_directories(*copy_to);
            publish(library, *copy_to / library.filename());
        }
    }
    return outcome;
}

Outcome lint_rtl(const RunRequest& request) {
    const RtlInputs inputs(request);
    const BridgeOptions options = inputs.options_for(read_optional_scenario(request.scenario).config());
    Outcome outcome;
    std::set<const Manifest*> seen;
    for (const RtlChoice& block : inputs.blocks()) {
        const Manifest& manifest = *block.manifest;
        if (seen.insert(&manifest).second) {
            const std::string warnings = lint(
                Recipe(manifest, settings_for(manifest, options.chips.front(), options.designs.syntax), {}));
            outcome.text +=
                fmt::format("{}: {}\n", manifest.name, warnings.empty() ? "clean" : '\n' + warnings);
            outcome.verdict = warnings.empty() ? outcome.verdict : Verdict::Fail;
        }
    }
    return outcome;
}

Outcome export_rtl(const OutputRequest& output) {
    namespace fs = std::filesystem;
    const fs::path folder = output.folder.value();
    std::map<fs::path, std::string> files = {{"image/storm_symbols.ld", linker_symbols()},
                                             {"image/storm_layout.inc", assembler_layout()},
                                             {"image/handlers.o", handlers_object()}};
    for (const BundledFile& file : bundled_files()) {
        if (!file.name.starts_with("plugin/")) {
            files[file.name.substr(file.name.starts_with("rtl/") ? 4 : 0)] = file.text;
        }
    }
    for (const Manifest& manifest : bundled_manifests()) {
        for (const LayoutPackage& package : packages_for(manifest)) {
            files["packages/" + package.name + ".sv"] = package.text;
        }
    }
    try {
        if (!output.force && fs::exists(folder) && !fs::is_empty(folder)) {
            throw InputError(folder.string() +
                             ": the output folder is not empty; choose another, or add --force");
        }
        for (const auto& [name, text] : files) {
            fs::create_directories(folder / name.parent_path());
            replace_file(folder / name, text);
        }
    } catch (const std::system_error& error) {
        refuse_output(folder, "the output folder", error.code());
    }
    return {.text = fmt::format("Wrote {} files to {}\n", files.size(), folder.string())};
}

}  // namespace stormsim
