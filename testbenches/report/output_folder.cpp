#include "testbenches/report/output_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "models/base/input_error.h"
#include "models/io/file.h"
#include "models/io/output_file.h"
#include "testbenches/report/earlier_outputs.h"
#include "testbenches/report/json_text.h"

namespace stormsim {
namespace {

namespace fs = std::filesystem;

/// A run that is killed leaves this behind, and the next one clears it.
constexpr const char* kStaging = "stormsim.partial";
constexpr const char* kResult = "result.json";
constexpr const char* kHost = "host.json";

double in_seconds(timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

std::string host_json(double wall_seconds, const std::vector<InputFile>& files,
                      const std::vector<std::string>& outputs, const Effort& effort) {
    rusage self{};
    rusage children{};
    getrusage(RUSAGE_SELF, &self);
    getrusage(RUSAGE_CHILDREN, &children);
    Json inputs = Json::array();
    for (const InputFile& input : files) {
        inputs.push_back({{"path", fs::absolute(input.path).string()}, {"sha256", input.hash()}});
    }
    return json_text({{"version", kResultVersion},
                      {"wall_s", wall_seconds},
                      {"cpu_s", in_seconds(self.ru_utime) + in_seconds(self.ru_stime) +
                                    in_seconds(children.ru_utime) + in_seconds(children.ru_stime)},
                      {"peak_rss_bytes", std::max(self.ru_maxrss, children.ru_maxrss) * 1024},
                      {"kernel_events", effort.kernel_events},
                      {"alarms", effort.alarms},
                      {"inputs", inputs},
                      {"outputs", outputs}});
}

OutputFolder::OutputFolder(fs::path folder, bool force, std::vector<InputFile> inputs)
    : folder_(std::move(folder)), inputs_(std::move(inputs)) {
    try {
        open(force);
    } catch (const std::system_error& error) {
        close();
        refuse_output(folder_, "the output folder", error.code());
    } catch (const InputError&) {
        close();
        throw;
    }
}

OutputFolder::~OutputFolder() { close(); }

void OutputFolder::open(bool force) {
    for (fs::path path = fs::absolute(folder_); !fs::exists(fs::symlink_status(path));
         path = path.parent_path()) {
        created_.push_back(path);
    }
    fs::create_directories(folder_);
    lock_ = ::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock_ < 0) {
        throw std::system_error(errno, std::generic_category());
    }
    if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        throw InputError(fmt::format("{}: another run is writing to this output folder", folder_.string()));
    }
    locked_ = true;
    fs::remove_all(folder_ / kStaging);
    if (!force && !fs::is_empty(folder_)) {
        throw InputError(fmt::format("{}: the output folder is not empty; choose another, or add --force",
                                     folder_.string()));
    }
    fs::create_directory(folder_ / kStaging);
    stage(kHost);
    stage(kResult);
}

void OutputFolder::close() noexcept {
    if (locked_) {
        std::error_code ignored;
        fs::remove_all(folder_ / kStaging, ignored);
    }
    for (const fs::path& path : created_) {
        rmdir(path.c_str());
    }
    if (lock_ >= 0) {
        ::close(lock_);
    }
}

const InputFile* OutputFolder::input_at(const std::string& name) const {
    for (const InputFile& input : inputs_) {
        if (std::error_code absent; fs::equivalent(input.path, folder_ / name, absent)) {
            return &input;
        }
    }
    return nullptr;
}

fs::path OutputFolder::stage(const std::string& name) {
    if (input_at(name) != nullptr || fs::is_directory(folder_ / name)) {
        throw InputError(fmt::format("{}: an output would replace this {}; choose another output folder",
                                     (folder_ / name).string(),
                                     input_at(name) != nullptr ? "input" : "folder"));
    }
    names_.push_back(name);
    return folder_ / kStaging / name;
}

void OutputFolder::write(const std::string& name, std::string_view contents) {
    const InputFile* input = input_at(name);
    if (input == nullptr || input->contents != contents) {
        store_file(stage(name), contents);
    }
}

void OutputFolder::commit(std::string_view result_json, double wall_seconds, const Effort& effort) {
    store_file(folder_ / kStaging / kResult, result_json);
    store_file(folder_ / kStaging / kHost, host_json(wall_seconds, inputs_, names_, effort));
    // Some file systems, NFS among them, tell of a full disk only now.
    for (const std::string& name : names_) {
        File(folder_ / kStaging / name, O_WRONLY).sync();
    }
    // The result goes first and comes last, so that it never lies beside the files of another run.
    fs::remove(folder_ / kResult);
    set_aside_report_page(folder_);
    for (const char* list : {kJobManifestFile, kHost}) {
        for (const std::string& name : outputs_listed_in(folder_, list)) {
            if (input_at(name) == nullptr) {
                fs::remove(folder_ / name);
            }
        }
    }
    for (const std::string& name : names_) {
        if (name != kResult) {
            fs::rename(folder_ / kStaging / name, folder_ / name);
        }
    }
    fs::rename(folder_ / kStaging / kResult, folder_ / kResult);
    created_.clear();
}

}  // namespace stormsim
