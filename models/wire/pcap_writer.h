#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "models/base/units.h"

struct pcap_dumper;

namespace stormsim {

/// Writes Ethernet frames to a pcap file with nanosecond stamps, sorted by time. Frames may be given out
/// of order, and wait in memory until `flush_until` says that no earlier one can follow.
class PcapWriter {
  public:
    /// Throws InputError if the file cannot be created.
    explicit PcapWriter(std::filesystem::path path);
    PcapWriter(const PcapWriter&) = delete;
    PcapWriter& operator=(const PcapWriter&) = delete;
    /// Writes what is left, but only `close` reports a failure.
    ~PcapWriter();

    void write(Duration time, std::span<const u8> frame);
    /// Writes out the frames older than `now`. No later `write` may be older than that.
    void flush_until(Duration now);
    /// Throws std::system_error if any frame could not be written.
    void close();

  private:
    void dump(Duration time, std::span<const u8> frame);
    void note_failure();

    std::filesystem::path path_;
    std::unique_ptr<pcap_dumper, void (*)(pcap_dumper*)> file_;
    std::multimap<Duration, std::vector<u8>> waiting_;
    Duration flushed_until_{};
    int first_errno_ = 0;
};

}  // namespace stormsim
