#pragma once

// Runs mutants through their stimulus until something catches them.

#include "testbenches/jobs/executor.h"
#include "testbenches/mutate/lists.h"
#include "testbenches/mutate/subject.h"
#include "testbenches/report/outcome.h"

namespace stormsim {

enum class Fate : u8 { Untried, Caught, Survived, Error, NotCompiled };

struct Trial {
    const Subject* subject = nullptr;
    const Mutant* mutant = nullptr;
    Fate fate = Fate::Untried;
    std::string stimulus;  ///< That caught it or met an error
    std::string finding;
    std::string equivalence;  ///< The reason, if it is listed as equivalent
};

struct TrialPlan {
    std::vector<MutationStimulus> stimulus;
    std::filesystem::path directory;   ///< Where the stimulus runs
    std::filesystem::path workspace;   ///< For the designs
    std::vector<std::string> options;  ///< For every run
    bool replace = true;  ///< Whether the subject's next mutant takes over from one that does not compile
};

struct TrialResults {
    std::vector<Trial> trials;
    std::vector<std::string> warnings;
    /// If the unmutated design did not pass some stimulus, which ends the campaign.
    Verdict unmutated = Verdict::Pass;
    std::vector<std::string> failures;
};

/// The unmutated design must pass each stimulus before a mutant meets it. With `replace`, the trials are the
/// first mutants of each subject. The results do not depend on how many jobs run at a time.
TrialResults run_trials(const std::vector<Trial>& trials, const TrialPlan& plan, const Executor& executor);

}  // namespace stormsim
