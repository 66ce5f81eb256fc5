#include "rtl_bridge/choice.h"

#include <fmt/format.h>

#include <algorithm>

#include "models/base/input_error.h"
#include "models/io/text.h"
#include "rtl_bridge/interfaces.h"
#include "rtl_bridge/plugin/manifest.h"

namespace stormsim {
namespace {

bool is_handler(const RtlChoice& choice) { return !choice.manifest->handler.empty(); }
bool is_storm(const RtlChoice& choice) { return choice.manifest->interface == &storm_interface(); }

std::vector<RtlChoice> offered_by(const Manifest& manifest) {
    if (manifest.interface != &storm_interface()) {
        return {{manifest.name, &manifest}};
    }
    std::vector<RtlChoice> storms;
    for (const StormId storm : manifest.storms) {
        storms.push_back({name_of(storm), &manifest});
    }
    return storms;
}

std::vector<RtlChoice> available(std::span<const Manifest> own) {
    std::vector<RtlChoice> all = offered_by(bundled_manifest("storms"));
    for (const Interface* interface : block_interfaces()) {
        all.push_back({interface->name, &bundled_manifest(interface->name)});
    }
    for (const Manifest& manifest : bundled_manifests()) {
        if (!manifest.handler.empty()) {
            all.push_back({manifest.name, &manifest});
        }
    }
    for (const Manifest& manifest : own) {
        for (const RtlChoice& theirs : offered_by(manifest)) {
            const auto is_replaced = [&](const RtlChoice& other) {
                const bool same = other.name == theirs.name ||
                                  (is_handler(other) && other.manifest->block == manifest.block &&
                                   other.manifest->handler == manifest.handler);
                if (same && !other.manifest->is_bundled()) {
                    manifest.refuse(fmt::format("{} gives RTL for {} too", other.manifest->file.path.string(),
                                                other.name));
                }
                return same;
            };
            const auto place = std::ranges::find_if(all, is_replaced) - all.begin();
            std::erase_if(all, is_replaced);
            all.insert(all.begin() + place, theirs);
        }
    }
    return all;
}

}  // namespace

std::vector<RtlChoice> choose_among(const std::optional<std::string>& list, std::span<const Manifest> own) {
    std::vector<RtlChoice> all = available(own);
    bool takes_all = !list && own.empty();
    bool takes_handlers = false;
    for (const std::string_view item : list ? comma_list(*list) : std::vector<std::string_view>{}) {
        const std::string name = lower_case(item);
        takes_all = takes_all || name == "all";
        takes_handlers = takes_handlers || name == "handlers";
        bool known = name == "all" || name == "handlers";
        std::vector<std::string> names;
        for (RtlChoice& choice : all) {
            names.push_back(choice.name);
            if (name == choice.name || (name == "storms" && is_storm(choice))) {
                choice.named = known = true;
            }
        }
        if (!known) {
            throw InputError(fmt::format("--rtl: {} is not a block; choose from {}, storms, handlers and all",
                                         in_quotes(name), fmt::join(names, ", ")));
        }
    }
    std::vector<RtlChoice> chosen;
    for (RtlChoice& choice : all) {
        const bool is_own = !choice.manifest->is_bundled();
        choice.named = choice.named || (is_own && !list);
        // Gates make another chip of it, so `all` has only those that the user brings.
        if (choice.named || (is_handler(choice) ? takes_handlers || (takes_all && is_own) : takes_all)) {
            chosen.push_back(choice);
        }
    }
    return chosen;
}

std::vector<RtlChoice> choose_rtl(const std::optional<std::string>& list, std::span<const Manifest> own) {
    std::vector<RtlChoice> chosen = choose_among(list, own);
    for (const Manifest& manifest : own) {
        if (std::ranges::count(chosen, &manifest, &RtlChoice::manifest) == 0) {
            manifest.refuse(fmt::format("it is for {}, which --rtl leaves out", manifest.name));
        }
    }
    return chosen;
}

}  // namespace stormsim
