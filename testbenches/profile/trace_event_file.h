#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <string_view>

#include "tlm/probe/probes.h"

namespace stormsim {

/// Streams events in Chrome's trace event format. Names must need no escaping, and `args` is the members of
/// a JSON object. What lies before the start is left out or clipped, and so is all that follows the limit.
class TraceEventFile {
  public:
    static constexpr u32 kVersion = 1;

    /// Throws InputError if the file cannot be created. Nothing is written until `start_at`, but for names.
    TraceEventFile(std::filesystem::path path, u64 most_events);

    void start_at(Duration time) { start_ = time; }
    /// Whether an event that ends then would be written.
    [[nodiscard]] bool takes(Duration end) const { return end >= start_ && !cut_at_; }
    [[nodiscard]] u64 events() const { return events_; }
    /// The time of the first event that found the file full.
    [[nodiscard]] std::optional<Duration> cut_at() const { return cut_at_; }

    void name_process(u32 process, std::string_view name);
    /// Tracks are sorted by their numbers, which must differ among all processes.
    void name_track(u32 process, u32 track, std::string_view name);

    /// Slices of one track must not overlap.
    void slice(u32 process, u32 track, TimeSpan span, std::string_view name, std::string_view args);
    /// These may overlap. Viewers stack those of one name.
    void async_slice(u32 process, TimeSpan span, std::string_view name, std::string_view args);
    void counter(u32 process, Duration time, std::string_view name, std::string_view unit, u64 value);

    /// Throws std::system_error if anything could not be written.
    void close();

  private:
    bool admit(TimeSpan& span, u32 events);
    void write(std::string_view event);

    std::filesystem::path path_;
    std::ofstream file_;
    u64 most_events_;
    u64 events_ = 0;
    const char* separator_ = "\n";
    Duration start_ = Duration::max();
    std::optional<Duration> cut_at_;
};

}  // namespace stormsim
