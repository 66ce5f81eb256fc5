#pragma once

#include <filesystem>
#include <memory>

#include "testbenches/trace/record.h"

namespace stormsim {

/// Reads a trace from start to end. Its memory grows with the objects that the storms' records name, and not
/// with the length. It throws InputError with the file, the line and the cause.
class TraceReader {
  public:
    explicit TraceReader(const std::filesystem::path& path);
    ~TraceReader();
    TraceReader(const TraceReader&) = delete;
    TraceReader& operator=(const TraceReader&) = delete;

    /// Whether a file is named or starts like a trace, and so is no scenario.
    static bool looks_like_trace(const std::filesystem::path& path);

    [[nodiscard]] const TraceHeader& header() const;
    /// Whether the storms' records are of another layout than this program's.
    [[nodiscard]] bool is_foreign() const;

    /// Makes `next` pass over other records, which is faster than reading them.
    void select(Channels channels, std::optional<NodeId> node = std::nullopt);

    /// False at the end. Records of a node or channel that the header does not list are passed over.
    bool next(Record& record);

    // These hold once `next` has returned false.

    /// Nothing if the trace was cut off.
    [[nodiscard]] const std::optional<TraceEnd>& end() const;
    [[nodiscard]] u64 unlisted_records() const;

    /// The last whole line that was read.
    [[nodiscard]] u64 line() const;
    [[nodiscard]] double fraction() const;

  private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace stormsim
