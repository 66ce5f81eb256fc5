#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "models/io/input_file.h"
#include "testbenches/system/effort.h"

namespace stormsim {

/// What a command took of the machine, which files it read, and the names of those that it wrote.
std::string host_json(double wall_seconds, const std::vector<InputFile>& files,
                      const std::vector<std::string>& outputs, const Effort& effort = {});

/// In the folder of a sweep or a regression, finished or not. Like host.json, it lists the outputs.
inline constexpr const char* kJobManifestFile = "stormsim.job.json";

/// The folder of `-o`. Files are made in a subfolder and moved up by `commit`; until then, nothing that
/// the folder holds is changed.
class OutputFolder {
  public:
    /// Throws InputError if the folder cannot be written, is in use, or is not empty and not forced.
    OutputFolder(std::filesystem::path folder, bool force, std::vector<InputFile> inputs);
    /// Without a commit, it leaves things as they were.
    ~OutputFolder();
    OutputFolder(const OutputFolder&) = delete;
    OutputFolder& operator=(const OutputFolder&) = delete;

    /// Where to make the file `name`. Throws InputError if it would replace a folder or an input.
    std::filesystem::path stage(const std::string& name);
    /// The same, but an input that already holds `contents` is no obstacle.
    void write(const std::string& name, std::string_view contents);

    /// Adds result.json and host.json, moves all into place, and removes the other outputs of an earlier
    /// command.
    void commit(std::string_view result_json, double wall_seconds, const Effort& effort = {});

  private:
    void open(bool force);
    void close() noexcept;
    [[nodiscard]] const InputFile* input_at(const std::string& name) const;

    std::filesystem::path folder_;
    std::vector<InputFile> inputs_;
    std::vector<std::filesystem::path> created_;  ///< Folders, the innermost first
    std::vector<std::string> names_;
    int lock_ = -1;
    bool locked_ = false;
};

}  // namespace stormsim
