#pragma once

#include <functional>

#include "models/io/input_file.h"
#include "testbenches/jobs/journal.h"
#include "testbenches/jobs/manifest.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/run/request.h"

namespace stormsim {

/// The folder of a command that runs many jobs and can be resumed. It holds result.json only while every job
/// has a result.
class JobFolder {
  public:
    static constexpr const char* kJournal = "stormsim.journal";

    /// Starts the work that `manifest` describes, or resumes it. Without -o the folder is a temporary one.
    /// Throws InputError, and changes nothing, if the folder is in use, if an output would replace one of
    /// `inputs`, or if it holds anything else and is not forced. Forced, it loses only the outputs of the
    /// earlier command and files with the names of this one's.
    /// `copies` are resolved inputs, by file name. They go into the folder and into `private_copies()`.
    JobFolder(const OutputRequest& output, JobManifest manifest, std::vector<InputFile> inputs,
              const std::map<std::string, std::string>& copies = {});
    ~JobFolder();
    JobFolder(const JobFolder&) = delete;
    JobFolder& operator=(const JobFolder&) = delete;

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    /// Where jobs read their inputs, which no user edits there.
    [[nodiscard]] std::filesystem::path private_copies() const { return work_ / "inputs"; }
    /// For Batch::scratch.
    [[nodiscard]] std::filesystem::path scratch() const { return work_ / "executor"; }

    [[nodiscard]] const Journal& journal() const { return *journal_; }
    /// Removes result.json, because jobs are about to run.
    void reopen();
    /// Adds a finished job to the journal, and reopens the folder.
    void record(u64 job, std::string_view record);

    /// Replaces a file in one step, unless it already holds the same. `fill` writes the contents.
    void replace(const std::string& name, const std::function<void(const File&)>& fill) const;
    void replace(const std::string& name, std::string_view contents) const;
    /// Writes host.json and then result.json, unless the folder was finished already.
    void finish(std::string_view result_json) const;

  private:
    void open(bool force, const std::map<std::string, std::string>& copies);
    [[nodiscard]] bool resumes(bool force) const;
    [[nodiscard]] std::vector<std::string> earlier_outputs() const;
    [[nodiscard]] const InputFile* input_within(const std::string& name) const;
    void check_outputs(const std::vector<std::string>& earlier,
                       const std::map<std::string, std::string>& copies) const;

    ProgressLine clock_;
    bool temporary_;
    std::filesystem::path path_;
    std::filesystem::path work_;
    JobManifest manifest_;
    std::vector<InputFile> inputs_;
    std::optional<File> lock_;
    std::optional<Journal> journal_;
    bool reopened_ = false;
};

}  // namespace stormsim
