#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <vector>

#include "models/io/file.h"

namespace stormsim {

struct JobResult {
    enum class End : u8 { Exited, Signalled, TimedOut, Lost };

    End end{};
    int code = 0;     ///< The exit code or the signal
    std::string out;  ///< Standard output
    std::string err;  ///< The end of standard error
    double wall_seconds = 0;
};

/// How a job ended, as in `killed by signal 11 (SIGSEGV)`. It names no time and no machine.
std::string describe_end(const JobResult& result);

/// The running build, even once its file has been replaced.
inline constexpr const char* kThisProgram = "/proc/self/exe";

using Timeout = std::optional<std::chrono::microseconds>;

/// For a child just forked: it is killed when `parent` ends, however that happens.
void die_with(pid_t parent);

struct Launch {
    std::filesystem::path program;  ///< Looked up in PATH if it has no slash
    std::vector<std::string> arguments;
    std::filesystem::path directory = ".";
    Timeout timeout;
    /// If set, the process reads this as its standard input, and is left alive when its parent is killed.
    const File* lifeline = nullptr;
};

/// A child in a process group of its own, so that Ctrl-C reaches only its parent. Its output is kept.
class Process {
  public:
    using Clock = std::chrono::steady_clock;

    /// The exit code when the program could not be started; standard error has the cause.
    static constexpr int kNotStarted = 127;

    explicit Process(const Launch& launch);
    /// Kills the group.
    ~Process();
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    /// Becomes readable when the process has something to tell or has ended.
    [[nodiscard]] int event() const { return err_pipe_->descriptor(); }
    [[nodiscard]] Clock::time_point deadline() const { return deadline_; }
    /// Empty while it runs within its time. Not to be called again once it has given a result.
    std::optional<JobResult> result();

  private:
    /// False once the process has closed its standard error.
    bool read_errors();
    int reap();

    Clock::time_point start_ = Clock::now();
    Clock::time_point deadline_;
    File out_;
    std::optional<File> err_pipe_;
    std::string err_;
    pid_t child_ = 0;
};

/// Waits for the end. Once a signal has interrupted the program, it gives up after a few seconds.
JobResult run_to_end(const Launch& launch);

}  // namespace stormsim
