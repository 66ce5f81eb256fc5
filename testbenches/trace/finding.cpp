#include "testbenches/trace/finding.h"

#include <fmt/core.h>

#include <deque>

#include "models/context/catalogue.h"
#include "testbenches/trace/fields.h"
#include "testbenches/trace/reader.h"

namespace stormsim {

Finding Finding::about(const Record& record, FieldDifference difference) {
    Finding finding{.line = record.line,
                    .time = record.time,
                    .node = record.node,
                    .channel = record.channel,
                    .purpose = record.purpose,
                    .qp = record.qp,
                    .cq = record.cq,
                    .difference = std::move(difference)};
    if (!record.input.empty()) {
        const MessageHeader header = record.message().header;
        finding.handler = handler_name(storm_of(record.channel), header.object.type, header.kind);
    }
    return finding;
}

Finding Finding::of_contradiction(const Record& record) {
    Finding finding = about(record, record.contradiction.value());
    finding.within_record = true;
    return finding;
}

std::string Finding::object() const {
    return qp ? fmt::format("qp {}", raw(*qp)) : cq ? fmt::format("cq {}", raw(*cq)) : "";
}

void add_history(Finding& finding, const std::filesystem::path& trace) {
    constexpr std::size_t kLength = 8;
    TraceReader reader(trace);
    reader.select(is_storm(finding.channel) ? Channels().set(raw(finding.channel)) : kEdgeChannels,
                  finding.node);
    std::deque<Record> last;
    for (Record record; reader.line() < finding.line && reader.next(record) && record.line <= finding.line;) {
        if (record.qp == finding.qp && (finding.qp || record.cq == finding.cq)) {
            last.push_back(std::move(record));
            if (last.size() > kLength) {
                last.pop_front();
            }
        }
    }
    for (const Record& record : last) {
        finding.history.push_back(listing_line(record));
    }
}

std::string to_string(const Finding& finding, const char* expected, const char* actual) {
    std::string text = fmt::format("{} at {:.3f} ns in {} of node {}\n",
                                   finding.race.empty() ? "Divergence" : "Race with " + finding.race,
                                   in_nanoseconds(finding.time), name_of(finding.channel), raw(finding.node));
    const auto row = [&](const char* name, const std::string& value) {
        text += value.empty() ? "" : fmt::format("  {:8} {}\n", name, value);
    };
    row("line", fmt::format("{}{}", finding.has_record ? "" : "near ", finding.line));
    row("handler", finding.handler);
    row("object", finding.object());
    row("field", finding.difference.field);
    row(expected, finding.difference.expected);
    row(finding.within_record ? "its data" : actual, finding.difference.actual);
    if (!finding.history.empty()) {
        text += "  its last records, up to that line:\n";
    }
    for (const std::string& line : finding.history) {
        text += fmt::format("    {}\n", line);
    }
    return text;
}

std::string listing_line(const Record& record) {
    return fmt::format("{:>7}  {:>13.3f} ns  node {}  {:10}  {}", record.line, in_nanoseconds(record.time),
                       raw(record.node), name_of(record.channel), describe(record));
}

}  // namespace stormsim
