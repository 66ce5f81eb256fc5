#include "testbenches/replay/trace_filter.h"
#include "testbenches/trace/finding.h"
#include "testbenches/trace/writer.h"

namespace stormsim {

Outcome show_trace(const TraceFilterRequest& request, bool json, int output) {
    FilteredTrace trace(request);
    Record record;
    if (json) {
        TraceWriter writer(LineWriter(output), trace.header());
        while (trace.next(record)) {
            writer.write(record);
        }
        writer.close(trace.conclude());
        return {};
    }
    LineWriter listing(output);
    bool is_empty = true;
    for (; trace.next(record); is_empty = false) {
        listing.write(listing_line(record) + '\n');
    }
    listing.close();
    if (trace.conclude() && is_empty) {
        std::fputs("stormsim: note: no record matches\n", stderr);
    }
    return {};
}

}  // namespace stormsim
