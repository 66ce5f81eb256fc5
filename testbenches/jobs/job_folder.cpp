#include "testbenches/jobs/job_folder.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/base/input_error.h"
#include "models/io/output_file.h"
#include "testbenches/report/earlier_outputs.h"
#include "testbenches/report/output_folder.h"

namespace stormsim {
namespace {

namespace fs = std::filesystem;

constexpr const char* kWork = "stormsim.work";
constexpr const char* kResultFile = "result.json";
constexpr const char* kHostFile = "host.json";

bool is_among(const std::vector<std::string>& names, const std::string& name) {
    return std::find(names.begin(), names.end(), name) != names.end();
}

bool same_contents(const fs::path& one, const fs::path& other) {
    if (!fs::is_regular_file(other) || fs::file_size(one) != fs::file_size(other)) {
        return false;
    }
    constexpr u64 kPiece = 65536;
    const File first(one, O_RDONLY);
    const File second(other, O_RDONLY);
    for (u64 at = 0; at < first.size(); at += kPiece) {
        if (first.read(at, kPiece) != second.read(at, kPiece)) {
            return false;
        }
    }
    return true;
}

}  // namespace

JobFolder::JobFolder(const OutputRequest& output, JobManifest manifest, std::vector<InputFile> inputs,
                     const std::map<std::string, std::string>& copies)
    : temporary_(!output.folder),
      path_(temporary_ ? make_unique_folder(fs::temp_directory_path() / "stormsim-")
                       : fs::path(*output.folder)),
      work_(fs::absolute(path_ / kWork)),
      manifest_(std::move(manifest)),
      inputs_(std::move(inputs)) {
    for (const auto& [name, contents] : copies) {
        manifest_.facts["SHA-256 of " + name] = sha256(contents);
        manifest_.outputs.push_back(name);
    }
    manifest_.outputs.insert(manifest_.outputs.end(), {kHostFile, kResultFile, kJournal, JobManifest::kFile});
    try {
        open(output.force, copies);
    } catch (const std::system_error& error) {
        refuse_output(path_, "the output folder", error.code());
    }
}

JobFolder::~JobFolder() {
    std::error_code ignored;
    // What a cluster has left in the scratch folder is for the next command.
    if (temporary_ || !fs::exists(scratch(), ignored) || fs::exists(path_ / kResultFile, ignored)) {
        fs::remove_all(temporary_ ? path_ : work_, ignored);
    }
}

void JobFolder::open(bool force, const std::map<std::string, std::string>& copies) {
    fs::create_directories(path_);
    if (!lock_.emplace(path_, O_RDONLY | O_DIRECTORY).try_lock()) {
        throw InputError(fmt::format("{}: another run is writing to this output folder", path_.string()));
    }
    const bool resuming = resumes(force);
    const std::vector<std::string> earlier = earlier_outputs();
    check_outputs(earlier, copies);
    if (!resuming) {
        // In this order, a kill leaves no result without its journal, and no journal without its manifest.
        for (const char* name : {kResultFile, kJournal, kWork}) {
            fs::remove_all(path_ / name);
        }
        set_aside_report_page(path_);
        for (const std::string& name : earlier) {
            if (name != JobManifest::kFile && input_within(name) == nullptr) {
                fs::remove_all(path_ / name);
            }
        }
    }
    fs::create_directories(private_copies());
    replace(JobManifest::kFile, manifest_.text());
    journal_.emplace(path_ / kJournal, Journal::Mode::Append);
    for (const auto& [name, contents] : copies) {
        replace(name, contents);
        replace(private_copies() / name, contents);
    }
}

bool JobFolder::resumes(bool force) const {
    std::optional<JobManifest> earlier;
    try {
        earlier = JobManifest::read(path_);
    } catch (const InputError& error) {
        if (!force) {
            throw InputError(fmt::format("{}; choose another output folder, or add --force", error.what()));
        }
    }
    const std::string differences = earlier ? manifest_.differences_from(*earlier) : "";
    if (!force && !differences.empty()) {
        throw InputError(fmt::format(
            "{}: the output folder holds a different {}; choose another, or add --force to discard it{}",
            path_.string(), earlier->command == manifest_.command ? manifest_.command : "job", differences));
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
        if (!force && !earlier && entry.path().filename() != kWork) {
            throw InputError(
                fmt::format("{}: the output folder is not empty, and holds no {} to resume; choose another, "
                            "or add --force",
                            path_.string(), manifest_.command));
        }
    }
    return earlier && differences.empty();
}

std::vector<std::string> JobFolder::earlier_outputs() const {
    std::vector<std::string> listed;
    try {
        listed = JobManifest::read(path_).value_or(JobManifest{}).outputs;
    } catch (const InputError&) {
        // Nothing is taken for an output on the word of a file that cannot be read.
    }
    std::vector<std::string> names = outputs_listed_in(path_, kHostFile);
    for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
        if (is_among(listed, entry.path().filename())) {
            names.push_back(entry.path().filename());
        }
    }
    return names;
}

const InputFile* JobFolder::input_within(const std::string& name) const {
    for (const InputFile& input : inputs_) {
        std::error_code absent;
        for (fs::path at = fs::canonical(input.path, absent); at.has_relative_path(); at = at.parent_path()) {
            if (fs::equivalent(at, path_ / name, absent)) {
                return &input;
            }
        }
    }
    return nullptr;
}

void JobFolder::check_outputs(const std::vector<std::string>& earlier,
                              const std::map<std::string, std::string>& copies) const {
    for (const std::string& name : manifest_.outputs) {
        const InputFile* input = input_within(name);
        const bool changes_input =
            input != nullptr && !(copies.contains(name) && copies.at(name) == input->contents);
        if (changes_input || (fs::is_directory(path_ / name) && !is_among(earlier, name))) {
            throw InputError(fmt::format("{}: an output would replace this {}; choose another output folder",
                                         (path_ / name).string(), changes_input ? "input" : "folder"));
        }
    }
}

void JobFolder::reopen() {
    if (!std::exchange(reopened_, true)) {
        fs::remove(path_ / kResultFile);
    }
}

void JobFolder::record(u64 job, std::string_view record) {
    reopen();
    journal_->append(job, record);
}

void JobFolder::replace(const std::string& name, const std::function<void(const File&)>& fill) const {
    const fs::path staged = work_ / fs::path(name).filename().concat(".partial");
    const File file(staged, O_WRONLY | O_CREAT | O_TRUNC);
    fill(file);
    if (!same_contents(staged, path_ / name)) {
        file.sync();
        // A result never lies beside files that are newer. The private copies are none of its own.
        if (name != kResultFile && fs::path(name).is_relative()) {
            fs::remove(path_ / kResultFile);
        }
        fs::rename(staged, path_ / name);
    }
    fs::remove(staged);
}

void JobFolder::replace(const std::string& name, std::string_view contents) const {
    replace(name, [contents](const File& file) { file.write(contents); });
}

void JobFolder::finish(std::string_view result_json) const {
    if (!fs::exists(path_ / kResultFile) || !fs::exists(path_ / kHostFile)) {
        replace(kHostFile, host_json(clock_.elapsed_seconds(), inputs_, manifest_.outputs));
    }
    replace(kResultFile, result_json);
}

}  // namespace stormsim
