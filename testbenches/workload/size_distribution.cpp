#include "testbenches/workload/size_distribution.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <system_error>

#include "models/base/input_error.h"
#include "models/base/random.h"
#include "models/base/whole_file.h"
#include "testbenches/workload/workload_config.h"

namespace stormsim {
namespace {

/// Removes and returns the text before the next line end, which is LF, CRLF or CR.
std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : lesser<size_t>(text.size(), 1));
    return line;
}

/// At most three, which is one too many.
std::vector<std::string_view> fields_of(std::string_view line) {
    constexpr std::string_view kSeparators = " \t,";
    line = line.substr(0, std::min(line.find('#'), line.find("//")));
    std::vector<std::string_view> fields;
    for (size_t start = line.find_first_not_of(kSeparators);
         start != std::string_view::npos && fields.size() < 3;
         start = line.find_first_not_of(kSeparators, start + fields.back().size())) {
        fields.push_back(line.substr(start, line.find_first_of(kSeparators, start) - start));
    }
    return fields;
}

double number_in(std::string_view field, const std::string& place) {
    double value = 0;
    const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
    if (error != std::errc{} || end != field.data() + field.size() || !std::isfinite(value) || value < 0) {
        std::string shown(field.substr(0, 40));
        std::ranges::replace_if(
            shown, [](char c) { return c < ' ' || c > '~'; }, '?');
        throw InputError(fmt::format("{}: \"{}\" is not a plain number of zero or more", place, shown));
    }
    return value;
}

}  // namespace

SizeDistribution::SizeDistribution(Bytes size)
    : points_{{static_cast<double>(size.count()), 0}, {static_cast<double>(size.count()), 1}} {}

SizeDistribution SizeDistribution::read(const std::filesystem::path& file) {
    return parse(read_whole_file(file, kLargestFile), file.string());
}

SizeDistribution SizeDistribution::parse(std::string_view text, std::string_view file_name) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
        throw InputError(fmt::format("{}: the file is UTF-16; save it as UTF-8", file_name));
    }
    if (text.starts_with("\xef\xbb\xbf")) {
        text.remove_prefix(3);
    }

    std::vector<Point> points;
    std::string place;
    for (u32 line = 1; !text.empty(); ++line) {
        const std::vector<std::string_view> fields = fields_of(take_line(text));
        if (fields.empty()) {
            continue;
        }
        place = fmt::format("{}:{}", file_name, line);
        if (fields.size() != 2) {
            throw InputError(place + ": expected two numbers, a size in bytes and a cumulative share");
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
