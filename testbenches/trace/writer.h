#pragma once

#include <string>

#include "testbenches/trace/context_memory.h"
#include "testbenches/trace/line_file.h"

namespace stormsim {

/// Throws std::system_error when it cannot write.
class TraceWriter {
  public:
    TraceWriter(LineWriter file, const TraceHeader& header);

    void write(const Record& record);
    /// Without an end, the file is a trace that was cut off.
    void close(const std::optional<TraceEnd>& end);

    [[nodiscard]] u64 records() const { return records_; }

  private:
    void add_edge(const Record& record);
    void add_activation(const Record& record);

    LineWriter file_;
    ContextMemory contexts_;
    std::string line_;
    u64 records_ = 0;
};

/// The first line of a trace, without its line feed.
std::string header_line(const TraceHeader& header);

}  // namespace stormsim
