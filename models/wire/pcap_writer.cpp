#include "models/wire/pcap_writer.h"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include <cerrno>
#include <system_error>

#include "models/base/input_error.h"

namespace stormsim {
namespace {

constexpr int kSnapshotBytes = 65535;

pcap_dumper* create(const std::filesystem::path& path) {
    const std::unique_ptr<pcap_t, void (*)(pcap_t*)> format(
        pcap_open_dead_with_tstamp_precision(DLT_EN10MB, kSnapshotBytes, PCAP_TSTAMP_PRECISION_NANO),
        pcap_close);
    if (!format) {
        throw std::bad_alloc();
    }
    pcap_dumper* const file = pcap_dump_open(format.get(), path.c_str());
    if (file == nullptr) {
        // The library's message is the path and the cause.
        throw InputError(fmt::format("cannot create {}", pcap_geterr(format.get())));
    }
    return file;
}

}  // namespace

PcapWriter::PcapWriter(std::filesystem::path path)
    : path_(std::move(path)), file_(create(path_), pcap_dump_close) {}

PcapWriter::~PcapWriter() { flush_until(Duration::max()); }

void PcapWriter::write(Duration time, std::span<const u8> frame) {
    if (time < flushed_until_ || !file_) {
        throw std::logic_error("a frame came after its part of the capture was written");
    }
    waiting_.emplace(time, std::vector<u8>(frame.begin(), frame.end()));
}

void PcapWriter::flush_until(Duration now) {
    flushed_until_ = std::max(flushed_until_, now);
    for (auto next = waiting_.begin(); next != waiting_.end() && next->first < now;
         next = waiting_.erase(next)) {
        dump(next->first, next->second);
    }
}

void PcapWriter::close() {
    if (!file_) {
        return;
    }
    flush_until(Duration::max());
    if (pcap_dump_flush(file_.get()) != 0) {
        note_failure();
    }
    file_.reset();
    if (first_errno_ != 0) {
        throw std::system_error(first_errno_, std::generic_category(), "cannot write " + path_.string());
    }
}

void PcapWriter::dump(Duration time, std::span<const u8> frame) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
    const auto nanoseconds = std::chrono::floor<std::chrono::nanoseconds>(time - seconds);
    const auto bytes = static_cast<u32>(frame.size());
    const pcap_pkthdr header{
        .ts = {.tv_sec = seconds.count(), .tv_usec = nanoseconds.count()}, .caplen = bytes, .len = bytes};
    pcap_dump(static_cast<u_char*>(static_cast<void*>(file_.get())), &header, frame.data());
    if (std::ferror(pcap_dump_file(file_.get())) != 0) {
        note_failure();
    }
}

void PcapWriter::note_failure() {
    if (first_errno_ == 0) {
        first_errno_ = errno;
    }
}

}  // namespace stormsim
