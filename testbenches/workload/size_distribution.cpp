#include "testbenches/workload/size_distribution.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/input_error.h"
#include "models/base/random.h"
#include "models/base/whole_file.h"
#include "models/io/text_lines.h"
#include "testbenches/workload/workload_config.h"

namespace stormsim {

SizeDistribution::SizeDistribution(Bytes size)
    : points_{{static_cast<double>(size.count()), 0}, {static_cast<double>(size.count()), 1}} {}

SizeDistribution SizeDistribution::read(const std::filesystem::path& file) {
    return parse(read_whole_file(file, kLargestFile), file.string());
}

SizeDistribution SizeDistribution::parse(std::string_view text, std::string_view file_name) {
    text = utf8_text(text, file_name);
    std::vector<Point> points;
    std::string place;
    for (u32 line = 1; !text.empty(); ++line) {
        const std::vector<std::string_view> fields = fields_of(take_line(text), " \t,;\"", 3);
        if (fields.empty()) {
            continue;
        }
        place = fmt::format("{}:{}", file_name, line);
        if (fields.size() != 2) {
            throw InputError(place +
                             ": expected two numbers, a size in bytes and a cumulative share, with no comma "
                             "within either");
        }
        const Point point{number_in(fields[0], place), number_in(fields[1], place)};
        if (point.bytes > static_cast<double>(kLargestMessage.count())) {
            throw InputError(place + ": the size is above the largest message, 1 GiB");
        }
        if (!points.empty() && point.bytes < points.back().bytes) {
            throw InputError(place + ": the size is below the one before; sizes must rise");
        }
        if (!points.empty() && point.share < points.back().share) {
            throw InputError(place + ": the share is below the one before; shares are cumulative");
        }
        points.push_back(point);
    }
    if (points.empty()) {
        throw InputError(fmt::format("{}: the size distribution has no points", file_name));
    }

    // A column that was summed in floating point misses its end by a rounding error.
    const double whole = points.back().share;
    if (std::abs(whole - 1) > 1e-6 && std::abs(whole - 100) > 1e-4) {
        throw InputError(fmt::format("{}: the last share is {}, but must be 1 or 100", place, whole));
    }
    for (Point& point : points) {
        point.share /= whole;
    }
    if (points.front().share > 0) {
        points.insert(points.begin(), {points.front().bytes, 0});
    }
    return SizeDistribution(std::move(points));
}

u32 SizeDistribution::quantile(double fraction) const {
    const auto upper = std::ranges::upper_bound(points_, fraction, {}, &Point::share);
    const Point& lower = *(upper - 1);
    const double along = (fraction - lower.share) / (upper->share - lower.share);
    const auto size = static_cast<u32>(std::lround(lower.bytes + along * (upper->bytes - lower.bytes)));
    // Files begin with "0 0", and their generator draws no empty messages from that.
    return upper->bytes >= 1 ? std::max(size, 1U) : size;
}

u32 SizeDistribution::size_of(u64 seed, u64 message) const {
    return is_fixed() ? largest() : quantile(Random(seed, Random::Stream::MessageSize, message).fraction());
}

double SizeDistribution::mean() const {
    double sum = 0;
    for (size_t i = 1; i < points_.size(); ++i) {
        sum += (points_[i].share - points_[i - 1].share) * (points_[i].bytes + points_[i - 1].bytes) / 2;
    }
    return sum;
}

u32 SizeDistribution::largest() const { return static_cast<u32>(std::lround(points_.back().bytes)); }

}  // namespace stormsim
