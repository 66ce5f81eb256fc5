#pragma once

// Runs the built program for a test, as a user would.

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "models/io/scratch_folder.h"

namespace stormsim {

struct Exit {
    int code = 0;
    std::string out;
    std::string err;
};

/// A working directory that starts with `empty.json` in it.
class Workspace : public ScratchFolder {
  public:
    Workspace() { write("empty.json", "{}"); }

    Exit shell(const std::string& command) const;
    /// The shell splits `arguments`.
    Exit stormsim(const std::string& arguments) const;
    /// Adds --json, and throws unless the program exits with `code` and prints JSON alone.
    nlohmann::json result(const std::string& arguments, int code = 0) const;
};

}  // namespace stormsim
