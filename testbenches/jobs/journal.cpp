#include "testbenches/jobs/journal.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <fstream>

#include "models/base/input_error.h"
#include "models/io/input_file.h"
#include "models/io/text.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/report/format.h"

// A line is `CHECKSUM JOB RECORD`. In the record, newlines and backslashes are escaped.

namespace stormsim {
namespace {

constexpr std::size_t kChecksumDigits = 8;

std::string checksum_of(std::string_view text) { return sha256(text).substr(0, kChecksumDigits) + ' '; }

std::string on_one_line(std::string_view record) {
    std::string line;
    for (std::size_t at = 0; (at = record.find_first_of("\\\n")) != std::string_view::npos;) {
        line.append(record.substr(0, at)).append(record[at] == '\n' ? "\\n" : "\\\\");
        record.remove_prefix(at + 1);
    }
    return line.append(record);
}

std::string from_one_line(std::string_view line) {
    std::string record;
    for (std::size_t at = 0; (at = line.find('\\')) != std::string_view::npos;) {
        record.append(line.substr(0, at)).push_back(line.at(at + 1) == 'n' ? '\n' : '\\');
        line.remove_prefix(at + 2);
    }
    return record.append(line);
}

}  // namespace

Journal::Journal(const std::filesystem::path& path, Mode mode)
    : file_(path, mode == Mode::Read ? O_RDONLY : O_RDWR | O_CREAT | O_APPEND) {
    // Over NFS, only the lock of a file that is open for writing reaches other machines.
    if (mode == Mode::Append && !file_.try_lock()) {
        throw InputError(fmt::format("{}: another command is writing to this file", path.string()));
    }
    std::ifstream lines(path, std::ios::binary);
    lines.exceptions(std::ios::badbit);
    u64 damaged = 0;
    for (std::string line; std::getline(lines, line) && !lines.eof(); end_ += line.size() + 1) {
        const std::string_view rest = std::string_view(line).substr(lesser(line.size(), kChecksumDigits + 1));
        if (line.starts_with(checksum_of(rest))) {
            u64 job = 0;
            const u64 start = std::from_chars(rest.begin(), rest.end(), job).ptr + 1 - line.data();
            places_[job] = {end_ + start, line.size() - lesser<u64>(start, line.size())};
        } else {
            damaged += trimmed(line).empty() ? 0 : 1;
        }
    }
    damaged += file_.size() > end_ ? 1 : 0;
    if (damaged > 0) {
        tell_user(fmt::format(
            "note: {}: {} cut off or changed, even if only in the line end; such a run counts as not done",
            path.string(), counted(damaged, "line")));
    }
    if (mode == Mode::Append && file_.size() != end_) {
        file_.truncate(end_);
    }
}

void Journal::append(u64 job, std::string_view record) {
    const std::string escaped = on_one_line(record);
    const std::string rest = fmt::format("{} {}", job, escaped);
    const std::string line = checksum_of(rest) + rest + '\n';
    file_.append(line);
    end_ += line.size();
    places_[job] = {end_ - 1 - escaped.size(), escaped.size()};
}

std::string Journal::read(u64 job) const {
    const Place place = places_.at(job);
    return from_one_line(file_.read(place.offset, place.length));
}

std::vector<u64> Journal::jobs() const {
    std::vector<u64> jobs;
    for (const auto& [job, place] : places_) {
        jobs.push_back(job);
    }
    return jobs;
}

}  // namespace stormsim
