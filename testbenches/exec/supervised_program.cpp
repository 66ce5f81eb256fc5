#include "testbenches/exec/supervised_program.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fstream>

#include "models/io/process.h"

namespace stormsim::exec {
namespace {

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
    : pid_(launch(words, variables, standard_output)),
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

void SupervisedProgram::end_all() {
    // The children of each that is killed become ours.
    do {
        std::ifstream children(fmt::format("/proc/self/task/{}/children", getpid()));
        for (pid_t child = 0; children >> child;) {
            kill(child, SIGKILL);
        }
    } while (wait(nullptr) > 0 || errno == EINTR);
}

}  // namespace stormsim::exec
