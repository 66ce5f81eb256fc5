#include "testbenches/report/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace stormsim {

std::string with_commas(u64 count) {
    std::string text = std::to_string(count);
    for (std::size_t at = text.size(); at > 3; at -= 3) {
        text.insert(at - 3, 1, ',');
    }
    return text;
}

std::string counted(u64 count, std::string_view noun) {
    return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string rounded(double value) {
    const int decimals = value > 0 ? 3 - static_cast<int>(std::floor(std::log10(value))) : 0;
    return fmt::format("{:.{}f}", value, std::max(decimals, 0));
}

std::string rounded(Duration time) {
    double value = in_nanoseconds(time);
    for (const char* unit : {" ns", " us", " ms"}) {
        if (value < 1000) {
            return rounded(value) + unit;
        }
        value /= 1000;
    }
    return rounded(value) + " s";
}

std::string columns(const std::vector<Row>& rows, std::string_view alignment, std::string_view indent) {
    std::vector<std::size_t> widths(alignment.size());
    for (const Row& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            widths.at(column) = std::max(widths.at(column), row[column].size());
        }
    }
    std::string text;
    for (const Row& row : rows) {
        std::string line(indent);
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string padding(widths[column] - row[column].size(), ' ');
            line += (alignment[column] == '>' ? padding + row[column] : row[column] + padding) + "  ";
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
    return text;
}

}  // namespace stormsim
