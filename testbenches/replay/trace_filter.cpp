#include "testbenches/replay/trace_filter.h"

#include <fmt/core.h>

#include "models/io/text.h"
#include "testbenches/replay/option_values.h"
#include "testbenches/replay/replay.h"

namespace stormsim {

FilteredTrace::FilteredTrace(const TraceFilterRequest& request)
    : file_(request.file), reader_(request.file), header_(reader_.header()) {
    header_.nodes = chosen_nodes(header_, request.node);
    if (request.blocks && (header_.channels &= parse_channels(*request.blocks, "--block")).none()) {
        throw InputError(
            fmt::format("--block: {} holds only {}", file_, to_string(reader_.header().channels)));
    }
    reader_.select(header_.channels, request.node ? std::optional(header_.nodes[0]) : std::nullopt);
    if (request.qps) {
        for (const std::string_view qp : comma_list(*request.qps)) {
            qps_.insert(parse_count_option("--qp", std::string(qp)));
        }
    }
    from_ = request.from ? parse_time_option("--from", *request.from) : from_;
    to_ = request.to ? parse_time_option("--to", *request.to) : to_;
    if (to_ < from_) {
        throw InputError("--to is earlier than --from");
    }
}

bool FilteredTrace::next(Record& record) {
    while (reader_.next(record)) {
        if (from_ <= record.time && record.time <= to_ &&
            (qps_.empty() || (record.qp && qps_.contains(raw(*record.qp))))) {
            return true;
        }
    }
    return false;
}

std::optional<TraceEnd> FilteredTrace::conclude() const {
    std::optional<TraceEnd> end = reader_.end();
    if (!end) {
        fmt::print(stderr, "stormsim: note: {} is cut off after line {}\n", file_, reader_.line());
    } else if (to_ < end->time) {
        end = {to_};
    }
    return end;
}

}  // namespace stormsim
