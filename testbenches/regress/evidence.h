#pragma once

// Traces and waves cost time and disk, so only failures get them, from a second run.

#include "testbenches/jobs/job_folder.h"
#include "testbenches/regress/selection.h"
#include "testbenches/regress/tally.h"

namespace stormsim {

inline constexpr const char* kEvidenceFolder = "failures";

/// Empty if the second run failed as the first did.
std::string remark_on(const CaseRecord& first, const CaseRecord& second);

/// Gives the first `per_signature` failures of each group a folder, up to a limit for them all, and notes it
/// in their records. Returns false if a signal interrupted it.
[[nodiscard]] bool keep_evidence(const Selection& selection, const SuiteTally& tally, u64 per_signature,
                                 const Executor& executor, JobFolder& folder);

}  // namespace stormsim
