#include "testbenches/exec/supervised_program.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <iterator>
#include <sstream>

#include "models/io/process.h"

namespace stormsim::exec {
namespace {

std::vector<pid_t> pids_in(const File& list) {
    constexpr u64 kLongestList = 1 << 16;
    std::istringstream words(list.read(0, kLongestList));
    return {std::istream_iterator<pid_t>(words), std::istream_iterator<pid_t>()};
}

/// We hold several descriptors for each of a program's.
void allow_most_descriptors() {
    if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread
pid_t launch(const std::vector<std::string>& words, const std::map<std::string, std::string>& variables,
             int standard_output) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot start " + words.at(0));
    }
    if (child > 0) {
        allow_most_descriptors();
        return child;
    }
    die_with(parent);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    std::signal(SIGXFSZ, SIG_DFL);
    dup2(standard_output, STDOUT_FILENO);
    for (const auto& [name, value] : variables) {
        setenv(name.c_str(), value.c_str(), 1);
    }
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(),
                           [](const auto& word) { return const_cast<char*>(word.c_str()); });
    execvp(arguments[0], arguments.data());
    const int error = errno;
    fmt::print(stderr, "stormsim: cannot run {}: {}\n", words[0], std::strerror(error));
    _exit(error == ENOENT ? 127 : 126);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

SupervisedProgram::SupervisedProgram(const std::vector<std::string>& words,
                                     const std::map<std::string, std::string>& variables, int standard_output)
    : child_list_(fmt::format("/proc/self/task/{}/children", getpid()), O_RDONLY),
      inherited_(pids_in(child_list_)),
      pid_(launch(words, variables, standard_output)),
      ended_(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)), "the program's pidfd") {}

int SupervisedProgram::exit_code() const {
    siginfo_t end{};
    waitid(P_PID, pid_, &end, WEXITED | WNOWAIT);
    return end.si_status + (end.si_code == CLD_EXITED ? 0 : 128);
}

void SupervisedProgram::ask_to_end() {
    const auto time = std::chrono::steady_clock::now();
    if (!asked_) {
        asked_ = time;
        kill(pid_, SIGTERM);
    } else if (time - *asked_ > std::chrono::seconds(2)) {
        kill(pid_, SIGKILL);
    }
}

void SupervisedProgram::reap_orphans() {
    if (const auto time = std::chrono::steady_clock::now(); time - reaped_ > std::chrono::milliseconds(50)) {
        reaped_ = time;
        for (const pid_t child : children()) {
            if (child != pid_) {
                waitpid(child, nullptr, WNOHANG);
            }
        }
    }
}

void SupervisedProgram::end_all() const {
    // The children of each that is killed become ours.
    for (std::vector<pid_t> left = children(); !left.empty(); left = children()) {
        for (const pid_t child : left) {
            kill(child, SIGKILL);
            waitpid(child, nullptr, 0);
        }
    }
}

std::vector<pid_t> SupervisedProgram::children() const {
    std::vector<pid_t> own = pids_in(child_list_);
    std::erase_if(own, [&](pid_t child) { return std::ranges::count(inherited_, child) > 0; });
    return own;
}

}  // namespace stormsim::exec
