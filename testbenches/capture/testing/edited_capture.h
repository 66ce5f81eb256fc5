#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "models/base/integers.h"

namespace stormsim {

/// An Ethernet capture for a test to change. Frames count from 1.
class EditedCapture {
  public:
    enum class Mend : u8 { Nothing, Checksum, CrcAndChecksum };

    explicit EditedCapture(const std::filesystem::path& path);

    /// `at` counts in the TCP payload, which must be one FPDU if its CRC is to be mended.
    void overwrite(u32 frame, u32 at, std::span<const u8> bytes, Mend mend);
    void cut_segments(u32 most_bytes);
    /// As receive offload does.
    void merge_segments();
    /// Of each run of data, every second segment comes late.
    void reorder();
    /// Padding, and four bytes in place of an FCS.
    void add_trailers();
    void leave_checksums_to_nic();
    /// As `tcpdump -i any` shows what passes a bridge.
    void cook_twice();

    /// Big-endian, with nanoseconds.
    [[nodiscard]] std::string pcap() const;
    /// With an interface for each, whose frames take turns.
    static std::string pcapng(const std::vector<EditedCapture>& captures);

    std::vector<std::vector<u8>> frames;
    u32 link_type = 1;
    u32 snap_length = 65536;
};

}  // namespace stormsim
