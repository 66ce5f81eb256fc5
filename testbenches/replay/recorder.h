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

    /// Has a run or a replay with these options recorded: its chips' edges, and their cores.
    template <class Options>
    void attach_to(Options& options) {
        options.attachments.push_back(&tap_);
        options.make_core = tap_.watching(options.make_core);
    }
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
