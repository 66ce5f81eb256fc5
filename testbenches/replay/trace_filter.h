#pragma once

#include <set>

#include "testbenches/replay/requests.h"
#include "testbenches/trace/reader.h"

namespace stormsim {

/// The records of a trace that the user's options leave.
class FilteredTrace {
  public:
    explicit FilteredTrace(const TraceFilterRequest& request);

    /// With only the nodes and channels that are left.
    [[nodiscard]] const TraceHeader& header() const { return header_; }
    [[nodiscard]] const TraceReader& reader() const { return reader_; }
    bool next(Record& record);
    /// Nothing if the trace was cut off, which it then says on standard error.
    [[nodiscard]] std::optional<TraceEnd> conclude() const;

  private:
    std::string file_;
    TraceReader reader_;
    TraceHeader header_;
    std::set<u64> qps_;
    Duration from_{};
    Duration to_ = Duration::max();
};

}  // namespace stormsim
