#pragma once

#include "testbenches/accuracy/readings.h"

namespace stormsim::accuracy {

/// The generated parts of docs/accuracy.md in Markdown, by the names of their markers.
std::map<std::string, std::string> page_tables(const Readings& readings);

}  // namespace stormsim::accuracy
