#include "testbenches/jobs/slurm_spool.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "models/io/file.h"

namespace stormsim {
namespace {

namespace fs = std::filesystem;

/// Its arguments are the spool and the round. No text of a user's is ever part of it.
constexpr const char* kTaskScript = R"(#!/bin/sh
task=$2.$SLURM_ARRAY_TASK_ID
exec "$1/stormsim" slurm-task "$1" "$task" >"$1/tasks/$task.log" 2>&1
)";

/// Empty if the file cannot be read, as while it has not yet reached this machine.
std::string text_if_any(const fs::path& path) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
}

// Texts are stored as LENGTH:BYTES, because arguments and output need not be UTF-8.
std::string counted(const std::string& text) { return fmt::format("{}:{}\n", text.size(), text); }

std::string read_counted(std::istream& stream) {
    std::size_t size = 0;
    stream >> size;
    std::string text(size, '\0');
    stream.ignore().read(text.data(), static_cast<std::streamsize>(size));
    return text;
}

}  // namespace

Spool Spool::create(const Batch& batch) {
    fs::create_directories(batch.scratch);
    Spool spool(make_unique_folder(fs::absolute(batch.scratch) / "slurm-"));
    fs::create_directory(spool.folder_ / "tasks");
    fs::create_directory(spool.folder_ / "results");
    fs::copy_file(kThisProgram, spool.folder_ / "stormsim");
    fs::create_symlink(batch.program == kThisProgram ? "stormsim" : batch.program, spool.program());
    store_file(spool.script(), kTaskScript);
    spool.renew_lease();
    return spool;
}

void Spool::put_slice(const std::string& task, const Slice& slice) const {
    std::string text = counted(slice.directory) +
                       fmt::format("{} {}\n", slice.timeout ? slice.timeout->count() : 0, slice.jobs.size());
    for (const auto& [job, arguments] : slice.jobs) {
        text += fmt::format("{} {}\n", job, arguments.size());
        for (const std::string& argument : arguments) {
            text += counted(argument);
        }
    }
    store_file(folder_ / "tasks" / task, text);
}

Slice Spool::slice(const std::string& task) const {
    std::istringstream text(File(folder_ / "tasks" / task, O_RDONLY).contents());
    text.exceptions(std::ios::failbit);
    Slice slice{.directory = read_counted(text)};
    u64 timeout = 0;
    std::size_t count = 0;
    text >> timeout >> count;
    slice.timeout = timeout != 0 ? Timeout(timeout) : std::nullopt;
    slice.jobs.resize(count);
    for (auto& [job, arguments] : slice.jobs) {
        for (text >> job >> count; arguments.size() < count;) {
            arguments.push_back(read_counted(text));
        }
    }
    return slice;
}

void Spool::put_result(const std::string& task, u64 job, const JobResult& result) const {
    const fs::path staged = folder_ / "tasks" / (task + ".staged");
    store_file(staged, fmt::format("{} {} {} {}\n{}{}", job, static_cast<int>(result.end), result.code,
                                   result.wall_seconds, counted(result.out), counted(result.err)));
    fs::rename(staged, folder_ / "results" / fmt::format("{}.{}", task, job));
}

void Spool::take_results(const std::function<void(u64 job, const JobResult&)>& take) const {
    // Listed, and not asked for by name, because NFS remembers for a while that a name did not exist.
    std::error_code unreadable;
    const std::vector<fs::path> files(fs::directory_iterator(folder_ / "results", unreadable), {});
    for (const fs::path& file : files) {
        std::istringstream text(text_if_any(file));
        u64 job = 0;
        int end = 0;
        JobResult result;
        text >> job >> end >> result.code >> result.wall_seconds;
        result.end = static_cast<JobResult::End>(end);
        result.out = read_counted(text);
        result.err = read_counted(text);
        if (text) {
            take(job, result);
            fs::remove(file);
        }
    }
}

void Spool::put_end(const std::string& task) const { store_file(folder_ / "tasks" / (task + ".end"), ""); }

bool Spool::has_ended(const std::string& task) const {
    return fs::exists(folder_ / "tasks" / (task + ".end"));
}

std::string Spool::log(const std::string& task) const {
    return text_if_any(folder_ / "tasks" / (task + ".log"));
}

void Spool::renew_lease() const { store_file(folder_ / "lease", "held\n"); }

bool Spool::is_leased() const {
    // Opening the file makes NFS fetch its time afresh.
    const std::ifstream lease(folder_ / "lease");
    std::error_code gone;
    const fs::file_time_type renewed = fs::last_write_time(folder_ / "lease", gone);
    return !gone && fs::file_time_type::clock::now() - renewed < kLease;
}

}  // namespace stormsim
