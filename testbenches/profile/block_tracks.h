#pragma once

#include <string>
#include <vector>

#include "testbenches/profile/trace_event_file.h"

namespace stormsim {

/// The tracks of one block. Each slice goes to the first that is free, so that none overlap.
class BlockTracks {
  public:
    static constexpr u32 kTrackNumbers = 1000;  ///< That a block may use, from its first

    /// Tracks are numbered in their names unless `most` is one. Slices that find none free become async.
    BlockTracks(TraceEventFile& file, u32 process, u32 first_track, std::string name, u32 most);

    void add(TimeSpan span, std::string_view name, std::string_view args);

  private:
    void open_track();

    TraceEventFile& file_;
    u32 process_;
    u32 first_track_;
    std::string name_;
    u32 most_;
    std::vector<Duration> free_at_;
};

}  // namespace stormsim
