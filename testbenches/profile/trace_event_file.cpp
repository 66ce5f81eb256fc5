#include "testbenches/profile/trace_event_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "models/base/input_error.h"

namespace stormsim {
namespace {

std::string microseconds_text(Duration time) {
    return fmt::format("{}.{:06}", time.count() / 1'000'000, time.count() % 1'000'000);
}

/// Perfetto rounds a slice's start and its length to nanoseconds apart, and drops a slice that then overlaps
/// the one before. This is the longest length that cannot end later than the true end, rounded.
Duration length_that_fits(TimeSpan span) {
    const i64 start = (span.start.count() + 500) / 1000;
    const i64 end = (span.end.count() + 499) / 1000;
    return std::clamp(Duration((end - start) * 1000 + 499), Duration{}, span.end - span.start);
}

}  // namespace

TraceEventFile::TraceEventFile(std::filesystem::path path, u64 most_events)
    : path_(std::move(path)), file_(path_, std::ios::binary), most_events_(most_events) {
    if (!file_) {
        throw InputError(fmt::format("{}: cannot create the file: {}", path_.string(),
                                     std::generic_category().message(errno)));
    }
    file_ << R"({"traceEvents":[)";
}

void TraceEventFile::write(std::string_view event) { file_ << std::exchange(separator_, ",\n") << event; }

bool TraceEventFile::admit(TimeSpan& span, u32 events) {
    if (!takes(span.end)) {
        return false;
    }
    if (events_ + events > most_events_) {
        cut_at_ = span.end;
        return false;
    }
    events_ += events;
    span.start = std::max(span.start, start_);
    return true;
}

void TraceEventFile::name_process(u32 process, std::string_view name) {
    write(
        fmt::format(R"({{"ph":"M","pid":{},"name":"process_name","args":{{"name":"{}"}}}})", process, name));
    write(fmt::format(R"({{"ph":"M","pid":{0},"name":"process_sort_index","args":{{"sort_index":{0}}}}})",
                      process));
}

void TraceEventFile::name_track(u32 process, u32 track, std::string_view name) {
    write(fmt::format(R"({{"ph":"M","pid":{},"tid":{},"name":"thread_name","args":{{"name":"{}"}}}})",
                      process, track, name));
    write(fmt::format(
        R"({{"ph":"M","pid":{0},"tid":{1},"name":"thread_sort_index","args":{{"sort_index":{1}}}}})", process,
        track));
}

void TraceEventFile::slice(u32 process, u32 track, TimeSpan span, std::string_view name,
                           std::string_view args) {
    if (!admit(span, 1)) {
        return;
    }
    const Duration length = length_that_fits(span);
    const Duration trimmed = span.end - span.start - length;
    write(fmt::format(
        R"({{"ph":"X","pid":{},"tid":{},"ts":{},"dur":{},"name":"{}","args":{{{}{}}}}})", process, track,
        microseconds_text(span.start), microseconds_text(length), name, args,
        trimmed == 0ns ? "" : fmt::format(R"({}"trimmed_ps":{})", args.empty() ? "" : ",", trimmed.count())));
}

void TraceEventFile::async_slice(u32 process, TimeSpan span, std::string_view name, std::string_view args) {
    if (!admit(span, 2)) {
        return;
    }
    const std::string both = fmt::format(R"("pid":{},"cat":"stormsim","id2":{{"local":"{:#x}"}},"name":"{}")",
                                         process, events_, name);
    write(fmt::format(R"({{"ph":"b","ts":{},{},"args":{{{}}}}})", microseconds_text(span.start), both, args));
    write(fmt::format(R"({{"ph":"e","ts":{},{}}})", microseconds_text(span.end), both));
}

void TraceEventFile::counter(u32 process, Duration time, std::string_view name, std::string_view unit,
                             u64 value) {
    if (TimeSpan span{time, time}; admit(span, 1)) {
        write(fmt::format(R"({{"ph":"C","pid":{},"ts":{},"name":"{}","args":{{"{}":{}}}}})", process,
                          microseconds_text(time), name, unit, value));
    }
}

void TraceEventFile::close() {
    file_ << fmt::format("\n],\"displayTimeUnit\":\"ns\",\"otherData\":{{\"version\":{},\"cut\":{}}}}}\n",
                         kVersion, cut_at_.has_value());
    file_.close();
    if (!file_) {
        throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
    }
}

}  // namespace stormsim
