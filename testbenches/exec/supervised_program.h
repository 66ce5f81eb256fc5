#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/io/file.h"

namespace stormsim::exec {

/// The user's program, on our terminal. Whatever it starts is ours to end, even if it detaches itself.
class SupervisedProgram {
  public:
    /// `words` are the program, looked up in PATH, and its arguments.
    SupervisedProgram(const std::vector<std::string>& words,
                      const std::map<std::string, std::string>& variables, int standard_output);
    ~SupervisedProgram() { end_all(); }
    SupervisedProgram(const SupervisedProgram&) = delete;
    SupervisedProgram& operator=(const SupervisedProgram&) = delete;

    /// Becomes readable when the program has ended.
    [[nodiscard]] int ended_event() const { return ended_.descriptor(); }
    /// Only once it has. As a shell gives it: 127 if there is no such program, and 128 and more after a
    /// signal.
    [[nodiscard]] int exit_code() const;
    /// Sends SIGTERM the first time, and SIGKILL once the program has had time to obey.
    void ask_to_end();
    /// Stands in for init, for those whose parents have ended. It is cheap to call often.
    void reap_orphans();
    /// Kills the program and all that it started.
    void end_all() const;

  private:
    /// Ours, but for those that we inherited, as from a shell's `>(tee log)`.
    [[nodiscard]] std::vector<pid_t> children() const;

    File child_list_;  ///< Kept open, since descriptors may have run out by the end
    std::vector<pid_t> inherited_;
    std::chrono::steady_clock::time_point reaped_;
    pid_t pid_;
    File ended_;
    std::optional<std::chrono::steady_clock::time_point> asked_;
};

}  // namespace stormsim::exec
