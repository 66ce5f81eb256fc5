#include "rtl_bridge/plugin/design.h"

#include <dlfcn.h>

#include "rtl_bridge/plugin/wiring.h"

namespace stormsim {

Design::Design(const Manifest& described, RtlSettings chosen, const DesignOptions& options)
    : manifest(&described),
      settings(std::move(chosen)),
      plugin(find_or_build(Recipe(described, settings, options.variant), options.cache)),
      has_coverage(options.variant.coverage) {
    // It stays loaded, because Verilator's library leaves thread-local objects behind.
    if (void* library = dlopen(plugin.library.c_str(), RTLD_NOW | RTLD_LOCAL)) {
        make_model = reinterpret_cast<MakePluginModel*>(dlsym(library, "stormsim_make_model"));
    }
    if (make_model == nullptr) {
        // NOLINTNEXTLINE(concurrency-mt-unsafe)
        throw std::runtime_error(std::string("cannot load RTL: ") + dlerror() +
                                 "; remove that file to build it again");
    }
    wire_up(described, settings, std::unique_ptr<PluginModel>(make_model(0, 1))->ports());
}

}  // namespace stormsim
