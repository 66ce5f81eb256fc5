#pragma once

#include <optional>

#include "rtl_bridge/plugin/manifest.h"
#include "testbenches/mutate/mutant.h"

namespace stormsim {

struct MutateRequest;

/// One design that is mutated: a manifest's RTL, or a microcode image.
struct Subject {
    std::string name;
    std::string family;  ///< Which stimulus suits it: a block, `storms`, `handlers` or `microcode`
    bool is_bundled = true;
    std::optional<Manifest> manifest;
    std::string image;
    std::vector<std::string> options;  ///< For each of its runs
    std::vector<Mutant> mutants;       ///< All that are possible, in the order in which they are drawn

    /// Writes the design into `folder`, with the mutant if there is one. Returns the options that run it.
    [[nodiscard]] std::vector<std::string> write(const Mutant* mutant,
                                                 const std::filesystem::path& folder) const;
    [[nodiscard]] std::string hash() const;
};

/// The user's designs, or else all the bundled ones. RTL is built in `build_cache`. Throws InputError.
std::vector<Subject> choose_subjects(const MutateRequest& request, const std::filesystem::path& build_cache,
                                     std::vector<InputFile>& inputs);

}  // namespace stormsim
