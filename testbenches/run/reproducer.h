#pragma once

// The one activation at which a storm or a handler failed, as a trace.

#include "rtl_bridge/choice.h"
#include "rtl_bridge/mismatch.h"
#include "testbenches/run/request.h"
#include "testbenches/trace/record.h"

namespace stormsim {

class Scenario;

inline constexpr const char* kReproducerName = "reproducer.jsonl";

/// It has the model's outputs, so it passes once the RTL is mended. Throws InputError if the model has none.
std::string reproducer_trace(const Mismatch& mismatch, TraceHeader header, const Scenario& scenario);

/// Replays it on `block` alone, since other blocks would fail for having nothing to compare.
std::string reproducer_command(const RunRequest& request, const RtlChoice& block);

}  // namespace stormsim
