#include "testbenches/workload/flow_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/input_error.h"
#include "models/io/text_lines.h"

namespace stormsim {
namespace {

constexpr double kLargestFlow = 0x1p48;
constexpr double kLargestId = 0xffff'ffff;
constexpr double kLargestPort = 65535;
constexpr double kLatestSeconds = 100'000;
constexpr double kPicoseconds = 1e12;

class FlowParser {
  public:
    FlowParser(std::string_view text, std::string_view file_name, FlowFormat format)
        : rest_(utf8_text(text, file_name)), name_(file_name), file_{.format = format} {}

    FlowFile parse() && {
        if (!next_line()) {
            throw InputError(fmt::format("{}: the file is empty", name_));
        }
        if (file_.format == FlowFormat::Htsim || (file_.format == FlowFormat::Auto && is_htsim_header())) {
            file_.format = FlowFormat::Htsim;
            read_connection_matrix();
        } else {
            read_columns();
        }
        std::ranges::sort(file_.flows, {},
                          [](const ListedFlow& flow) { return std::pair(flow.start, flow.line); });
        return std::move(file_);
    }

  private:
    [[nodiscard]] std::string place() const { return fmt::format("{}:{}", name_, line_); }
    [[noreturn]] void refuse(std::string_view cause) const {
        throw InputError(fmt::format("{}: {}", place(), cause));
    }

    /// Moves to the next line that has anything.
    bool next_line() {
        constexpr std::size_t kMostFields = 16;
        for (fields_.clear(); fields_.empty() && !rest_.empty(); ++line_) {
            text_ = take_line(rest_);
            // Where blanks part the columns, a comma between digits is a decimal point, and must not add one.
            fields_ = fields_of(text_, " \t;\"", kMostFields);
            if (fields_.size() < 4 || fields_[0].ends_with(',') || fields_[1] == ",") {
                fields_ = fields_of(text_, " \t;\",", kMostFields);
            }
        }
        return !fields_.empty();
    }

    [[nodiscard]] double number(std::string_view field) const {
        const std::optional<double> value = plain_number(field);
        return value ? *value : number_in(field, place());
    }

    [[nodiscard]] u64 whole(std::string_view field, const char* what, double most) const {
        const double value = number(field);
        if (value != std::floor(value) || value > most) {
            refuse(fmt::format("{} must be a whole number of at most {:.0f}, not {}", what, most, value));
        }
        return static_cast<u64>(value);
    }

    [[nodiscard]] u32 host(std::string_view field) const {
        return static_cast<u32>(whole(field, "a host", kLargestId));
    }

    [[nodiscard]] Duration time(std::string_view field, double picoseconds_each) const {
        const double picoseconds = number(field) * picoseconds_each;
        if (picoseconds > kLatestSeconds * kPicoseconds) {
            refuse(fmt::format("the time is above the limit of {:.0f} s", kLatestSeconds));
        }
        return Duration(std::llround(picoseconds));
    }

    void declare(std::string_view count) {
        declared_ = whole(count, "the number of flows", kLargestFlow);
        if (declared_ == 0) {
            refuse("the file declares no flows");
        }
    }

    void add(const ListedFlow& flow) {
        if (flow.source == flow.destination) {
            refuse(fmt::format("the flow leads from host {} to itself", flow.source));
        }
        if (file_.flows.size() == FlowFile::kMostFlows) {
            refuse(fmt::format("there are more flows than the limit of {}", FlowFile::kMostFlows));
        }
        file_.flows.push_back(flow);
    }

    /// The count rules. But the generators write it over an estimate, and a longer one leaves its last digit.
    void check_count(u64 unread) {
        const u64 listed = file_.flows.size();
        if (listed < declared_ &&
            (listed == 0 || declared_ / 10 != listed || file_.format == FlowFormat::Htsim)) {
            throw InputError(
                fmt::format("{}: the file declares {} flows, but ends after {}", name_, declared_, listed));
        }
        if (listed < declared_) {
            file_.warnings.push_back(
                fmt::format("workload.flow_file declares {} flows and lists {}; the last digit is taken as "
                            "left over by its generator",
                            declared_, listed));
        } else if (unread > 0) {
            file_.warnings.push_back(
                fmt::format("workload.flow_file declares {} flows, so the {} that follow them are not run",
                            declared_, unread));
        }
    }

    // The dialects of ns-3.

    [[nodiscard]] bool is_row() const {
        return (fields_.size() == 5 || fields_.size() == 6) &&
               std::ranges::all_of(fields_,
                                   [](std::string_view field) { return plain_number(field).has_value(); });
    }

    /// Two dialects have six columns: port, size and start, or packets, start and stop.
    [[nodiscard]] FlowFormat dialect() const {
        FlowParser ahead(*this);
        bool may_be_hpcc = true;
        bool may_stop = true;
        bool has_point = false;
        for (u64 row = 0; row < declared_ && ahead.next_line() && ahead.is_row(); ++row) {
            if (ahead.fields_.size() == 5) {
                return row == 0 ? FlowFormat::Conweave : may_be_hpcc ? FlowFormat::Hpcc : FlowFormat::Ns3Rdma;
            }
            const double fifth = ahead.number(ahead.fields_[4]);
            may_be_hpcc =
                may_be_hpcc && ahead.number(ahead.fields_[3]) <= kLargestPort && fifth == std::floor(fifth);
            may_stop = may_stop && fifth < ahead.number(ahead.fields_[5]);
            has_point = has_point || ahead.fields_[4].find('.') != std::string_view::npos;
            if (!may_stop || !may_be_hpcc) {
                return may_stop || (has_point && !may_be_hpcc) ? FlowFormat::Ns3Rdma : FlowFormat::Hpcc;
            }
        }
        if (!has_point && FlowParser(*this).starts_with_row()) {
            throw InputError(
                fmt::format("{}: the last three columns could be HPCC's port, size and start, or ns3-rdma's "
                            "packets, start and "
                            "stop; set workload.flow_format to hpcc or ns3_rdma",
                            name_));
        }
        return has_point ? FlowFormat::Ns3Rdma : FlowFormat::Auto;
    }

    bool starts_with_row() { return next_line() && is_row(); }

    [[nodiscard]] ListedFlow row() const {
        constexpr const char* kColumns[] = {
            "five or six numbers", "HPCC's six numbers: source, destination, priority, port, bytes and start",
            "ConWeave's five numbers: source, destination, priority, bytes and start",
            "ns3-rdma's six numbers: source, destination, priority, packets, start and stop"};
        const FlowFormat format = file_.format;
        for (const std::string_view field : fields_) {
            static_cast<void>(number(field));
        }
        if (has_empty_cell(text_)) {
            refuse("a cell is empty");
        }
        if (format == FlowFormat::Auto || fields_.size() != (format == FlowFormat::Conweave ? 5U : 6U)) {
            refuse(fmt::format("expected {}", kColumns[raw(format)]));
        }
        const std::size_t size = format == FlowFormat::Hpcc ? 4 : 3;
        ListedFlow flow{.line = line_,
                        .source = host(fields_[0]),
                        .destination = host(fields_[1]),
                        .priority = static_cast<u8>(whole(fields_[2], "the priority", 7)),
                        .size = whole(fields_[size], "the size", kLargestFlow),
                        .start = time(fields_[size + 1], kPicoseconds)};
        if (format == FlowFormat::Ns3Rdma) {
            flow.stop = time(fields_[5], kPicoseconds);
            if (*flow.stop <= flow.start) {
                refuse("the flow stops before it has started");
            }
        }
        return flow;
    }

    void read_columns() {
        if (fields_.size() != 1) {
            refuse("expected the number of flows alone, or htsim's \"Nodes N\"");
        }
        declare(fields_[0]);
        if (file_.format == FlowFormat::Auto) {
            file_.format = dialect();
        }
        while (file_.flows.size() < declared_ && next_line()) {
            add(row());
        }
        u64 unread = 0;
        while (starts_with_row()) {
            ++unread;
        }
        check_count(unread);
    }

    // htsim's connection matrices.

    [[nodiscard]] bool is_htsim_header() const {
        return fields_.size() == 2 && (fields_[0] == "Nodes" || fields_[0] == "Connections" ||
                                       fields_[0] == "Triggers" || fields_[0] == "Failures");
    }

    [[nodiscard]] ListedFlow connection() const {
        const std::size_t arrow = fields_[0].find("->");
        if (arrow == std::string_view::npos || fields_.size() % 2 == 0) {
            refuse("expected a connection, such as \"3->0 start 0 size 1000\"");
        }
        ListedFlow flow{.line = line_,
                        .source = host(fields_[0].substr(0, arrow)),
                        .destination = host(fields_[0].substr(arrow + 2))};
        for (std::size_t at = 1; at < fields_.size(); at += 2) {
            if (fields_[at] == "start") {
                flow.start = time(fields_[at + 1], 1);
            } else if (fields_[at] == "size") {
                flow.size = whole(fields_[at + 1], "the size", kLargestFlow);
            } else if (fields_[at] != "id") {
                refuse(
                    "a connection can have an id, a start and a size; triggers and priorities are not "
                    "modelled");
            }
        }
        return flow;
    }

    void read_connection_matrix() {
        for (; is_htsim_header(); next_line()) {
            if (fields_[0] == "Connections") {
                declare(fields_[1]);
            } else if (fields_[0] != "Nodes" && number(fields_[1]) > 0) {
                refuse("triggers and failures are not modelled");
            }
        }
        if (declared_ == 0) {
            refuse("expected \"Connections N\"");
        }
        for (; file_.flows.size() < declared_ && !fields_.empty(); next_line()) {
            add(connection());
        }
        u64 unread = 0;
        for (; !fields_.empty() && fields_[0].find("->") != std::string_view::npos; next_line()) {
            ++unread;
        }
        check_count(unread);
        if (const Duration last = std::ranges::max(file_.flows, {}, &ListedFlow::start).start;
            last > 0ns && last < 1us) {
            file_.warnings.emplace_back(
                "the starts in workload.flow_file are read as picoseconds, as htsim's generators write them, "
                "so all "
                "flows start within a microsecond");
        }
    }

    std::string_view rest_;
    std::string_view name_;
    FlowFile file_;
    u32 line_ = 0;
    std::string_view text_;
    std::vector<std::string_view> fields_;
    u64 declared_ = 0;
};

}  // namespace

FlowFile FlowFile::parse(std::string_view text, std::string_view file_name, FlowFormat format) {
    return FlowParser(text, file_name, format).parse();
}

}  // namespace stormsim
