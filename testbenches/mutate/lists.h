#pragma once

// The two files that steer a campaign: its stimulus, and the mutants that are known to change nothing.

#include <span>

#include "models/io/input_file.h"
#include "rtl_bridge/plugin/bundled.h"
#include "testbenches/mutate/mutant.h"

namespace stormsim {

/// One command of this program.
struct MutationStimulus {
    std::string place;
    std::vector<std::string> blocks;  ///< Names or families of subjects
    std::vector<std::string> words;
    bool bundled_only = false;

    [[nodiscard]] std::string text() const;
};

struct EquivalentMutant {
    std::string place;
    MutantName name;
    std::string reason;
};

/// Both throw InputError.
std::vector<MutationStimulus> read_mutation_stimulus(const InputFile& file);
std::vector<EquivalentMutant> read_equivalent_mutants(const InputFile& file);

/// The built-in lists and the files that they name, below vectors/. Defined by the build.
std::span<const BundledFile> mutation_files();

}  // namespace stormsim
