#pragma once

#include <exception>
#include <map>

#include "testbenches/replay/chip_tap.h"
#include "testbenches/trace/writer.h"

namespace stormsim {

/// Writes the trace of a simulation, in order of time.
class Recorder {
  public:
    Recorder(const std::filesystem::path& path, TraceHeader header);

    /// To be attached to the chips, and to wrap their cores.
    ChipTap& tap() { return tap_; }
    void add(Record record);
    /// Records no more of that node.
    void leave(NodeId node) { std::erase(header_.nodes, node); }
    /// Throws what writing has thrown, which cannot pass through the simulation.
    void close(bool finished);

  private:
    void write_until(Duration time);

    TraceHeader header_;
    TraceWriter writer_;
    ChipTap tap_;
    std::multimap<Duration, Record> ahead_;
    std::exception_ptr failure_;
};

}  // namespace stormsim
