#include "models/io/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "models/io/interruption.h"

namespace stormsim {
namespace {

constexpr std::size_t kErrorBytesKept = 16384;

[[noreturn]] void become(const Launch& launch, int out, int err) {
    std::vector<char*> words = {launch.program == kThisProgram ? program_invocation_name
                                                               : const_cast<char*>(launch.program.c_str())};
    for (const std::string& argument : launch.arguments) {
        words.push_back(const_cast<char*>(argument.c_str()));
    }
    words.push_back(nullptr);
    const int in =
        launch.lifeline != nullptr ? launch.lifeline->descriptor() : open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(in, STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    // Once the parent is gone, a write to its pipe would be fatal.
    dup2(launch.lifeline != nullptr ? out : err, STDERR_FILENO);
    if (chdir(launch.directory.c_str()) != 0) {
        std::perror(launch.directory.c_str());
    } else {
        execvp(launch.program.c_str(), words.data());
        std::perror(launch.program.c_str());
    }
    _exit(Process::kNotStarted);
}

}  // namespace

std::string describe_end(const JobResult& result) {
    switch (result.end) {
        case JobResult::End::Exited: return fmt::format("exited with code {}", result.code);
        case JobResult::End::TimedOut: return "passed the wall-time limit of --timeout";
        case JobResult::End::Lost: return "lost by the cluster each time that it was submitted";
        case JobResult::End::Signalled: break;
    }
    const char* name = sigabbrev_np(result.code);
    return fmt::format("killed by signal {} (SIG{})", result.code, name != nullptr ? name : "RT");
}

void die_with(pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) {
        std::raise(SIGKILL);
    }
}

Process::Process(const Launch& launch)
    : deadline_(launch.timeout ? start_ + *launch.timeout : Clock::time_point::max()),
      out_(memfd_create("output", MFD_CLOEXEC), "the output of a process") {
    // Where SIGCHLD is ignored, which a program inherits, exit codes are thrown away.
    std::signal(SIGCHLD, SIG_DFL);
    int ends[2] = {-1, -1};
    err_pipe_.emplace(pipe2(ends, O_CLOEXEC) == 0 ? ends[0] : -1, "a pipe");
    const File writing_end(ends[1], "a pipe");
    fcntl(event(), F_SETFL, O_NONBLOCK);

    const pid_t parent = getpid();
    child_ = fork();
    if (child_ < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot start a process");
    }
    // Both sides set the group, since either may run first.
    setpgid(child_, child_);
    if (child_ == 0) {
        if (launch.lifeline == nullptr) {
            die_with(parent);
        }
        become(launch, out_.descriptor(), writing_end.descriptor());
    }
}

Process::~Process() {
    if (child_ > 0) {
        reap();
    }
}

int Process::reap() {
    kill(-child_, SIGKILL);
    int status = 0;
    waitpid(child_, &status, 0);
    child_ = 0;
    return status;
}

bool Process::read_errors() {
    char bytes[65536];  // All that a pipe holds
    const ssize_t count = read(event(), bytes, sizeof bytes);
    err_.append(bytes, count > 0 ? count : 0);
    err_.erase(0, err_.size() - lesser(err_.size(), kErrorBytesKept));
    return count != 0;
}

std::optional<JobResult> Process::result() {
    const auto has_ended = [this] {
        siginfo_t info{};
        return waitid(P_PID, child_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
    };
    if (!read_errors() && !has_ended()) {
        wait_for(std::chrono::milliseconds(1));  // A process closes its files just before it ends
    }
    const bool ended = has_ended();
    if (!ended && Clock::now() < deadline_) {
        return std::nullopt;
    }
    const int status = reap();
    read_errors();
    JobResult result{.end = JobResult::End::TimedOut,
                     .out = out_.contents(),
                     .err = std::move(err_),
                     .wall_seconds = std::chrono::duration<double>(Clock::now() - start_).count()};
    if (ended) {
        result.end = WIFEXITED(status) ? JobResult::End::Exited : JobResult::End::Signalled;
        result.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    }
    return result;
}

JobResult run_to_end(const Launch& launch) {
    constexpr std::chrono::seconds kLastChance(5);
    Process process(launch);
    for (auto undisturbed = Process::Clock::now(); Process::Clock::now() < undisturbed + kLastChance;) {
        pollfd event{.fd = process.event(), .events = POLLIN};
        wait_for(std::chrono::milliseconds(100), {&event, 1});
        if (std::optional<JobResult> result = process.result()) {
            return *result;
        }
        undisturbed = interrupted() ? undisturbed : Process::Clock::now();
    }
    return {.end = JobResult::End::TimedOut};
}

}  // namespace stormsim
