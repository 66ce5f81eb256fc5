#include "testbenches/replay/recorder.h"

#include "tlm/kernel/time.h"

namespace stormsim {
namespace {

bool continues(const Record& earlier, const Record& later) {
    return earlier.channel == Channel::HostWrite && later.channel == Channel::HostWrite &&
           earlier.node == later.node && earlier.time == later.time &&
           earlier.address + earlier.data.size() == later.address &&
           earlier.data.size() + later.data.size() <= kMostRecordData.count();
}

}  // namespace

Recorder::Recorder(const std::filesystem::path& path, TraceHeader header)
    : header_(std::move(header)),
      writer_(LineWriter(path), header_),
      tap_(header_.channels, [this](Record&& record) { add(std::move(record)); }) {}

void Recorder::add(Record record) {
    if (failure_ || !header_.has(record.node) || !header_.has(record.channel)) {
        return;
    }
    // A driver writes a page list an entry at a time.
    if (const auto last = ahead_.upper_bound(record.time);
        last != ahead_.begin() && continues(std::prev(last)->second, record)) {
        std::ranges::copy(record.data, std::back_inserter(std::prev(last)->second.data));
        return;
    }
    ahead_.emplace(record.time, std::move(record));
    try {
        write_until(now() - Duration(1));
    } catch (const std::exception&) {
        failure_ = std::current_exception();
    }
}

void Recorder::write_until(Duration time) {
    for (; !ahead_.empty() && ahead_.begin()->first <= time; ahead_.erase(ahead_.begin())) {
        writer_.write(ahead_.begin()->second);
    }
}

void Recorder::close(bool finished) {
    if (failure_) {
        std::rethrow_exception(failure_);
    }
    write_until(now());
    writer_.close(TraceEnd{now(), finished});
}

}  // namespace stormsim
