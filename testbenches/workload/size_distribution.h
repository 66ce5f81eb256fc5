#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "models/base/units.h"

namespace stormsim {

/// A distribution of message sizes, in the format of HPCC's traffic generator: each line has a size in
/// bytes and the share of messages up to that size, ending at 1 or 100. Between lines it is linear.
class SizeDistribution {
  public:
    static constexpr Bytes kLargestFile = 4_MiB;

    /// Every message has this size.
    explicit SizeDistribution(Bytes size);

    /// These throw InputError, which names the file and the line.
    static SizeDistribution read(const std::filesystem::path& file);
    static SizeDistribution parse(std::string_view text, std::string_view file_name);

    /// The size that `fraction` of the messages lie below, to the nearest byte. `fraction` is in [0, 1).
    [[nodiscard]] u32 quantile(double fraction) const;
    /// The size of one message of a run. It depends on nothing else, so both ends know it.
    [[nodiscard]] u32 size_of(u64 seed, u64 message) const;

    [[nodiscard]] double mean() const;
    [[nodiscard]] u32 largest() const;
    [[nodiscard]] bool is_fixed() const { return points_.front().bytes == points_.back().bytes; }

  private:
    struct Point {
        double bytes;
        double share;
    };

    explicit SizeDistribution(std::vector<Point> points) : points_(std::move(points)) {}

    std::vector<Point> points_;  ///< Shares run from 0 to 1
};

}  // namespace stormsim
