#pragma once

#include "testbenches/trace/context_memory.h"
#include "testbenches/trace/json_values.h"

namespace stormsim::trace_json {

// These throw as the functions of json_values.h do. The record has its time, node and channel.

void parse_edge(Object line, Record& record);
void parse_activation(Object line, ContextMemory& contexts, Record& record);
/// Under another layout only the object is understood.
void parse_foreign_activation(Object line, Record& record);

TraceHeader parse_header(Object line);

}  // namespace stormsim::trace_json
