#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <system_error>

namespace stormsim {

/// A temporary folder, which goes with this object.
class ScratchFolder {
  public:
    ScratchFolder() {
        std::string name = std::filesystem::temp_directory_path() / "stormsim-XXXXXX";
        if (mkdtemp(name.data()) == nullptr) {
            throw std::runtime_error("cannot make " + name);
        }
        path_ = name;
    }
    ~ScratchFolder() { std::filesystem::remove_all(path_); }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;

    std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

    std::filesystem::path write(const std::filesystem::path& name, const std::string& contents) const {
        std::filesystem::create_directories((path_ / name).parent_path());
        if (!(std::ofstream(path_ / name, std::ios::binary) << contents << std::flush)) {
            throw std::system_error(errno, std::generic_category(),
                                    "cannot write " + (path_ / name).string());
        }
        return path_ / name;
    }

    [[nodiscard]] std::string read(const std::filesystem::path& name) const {
        std::ifstream file(path_ / name, std::ios::binary);
        if (!file) {
            throw std::runtime_error("cannot read " + name.string());
        }
        std::ostringstream contents;
        contents << file.rdbuf();
        return contents.str();
    }

  private:
    std::filesystem::path path_;
};

}  // namespace stormsim
