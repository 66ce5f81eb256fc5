#include "testbenches/jobs/forked_job.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>

#include "models/io/process.h"

namespace stormsim {

ForkedJob::ForkedJob(const std::function<std::string()>& work) : answer_(std::tmpfile(), std::fclose) {
    std::fflush(nullptr);
    const pid_t parent = getpid();
    child_ = answer_ ? fork() : -1;
    if (child_ < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot start a process");
    }
    if (child_ > 0) {
        return;
    }
    die_with(parent);
    std::string answer;
    bool succeeded = true;
    try {
        answer = work();
    } catch (const std::exception& error) {
        answer = error.what();
        succeeded = false;
    }
    const bool written = std::fwrite(answer.data(), 1, answer.size(), answer_.get()) == answer.size() &&
                         std::fflush(answer_.get()) == 0;
    // The parent's objects, such as its output folder, are not the child's to clean up.
    _exit(succeeded && written ? 0 : 1);
}

ForkedJob::~ForkedJob() {
    if (child_ > 0) {
        kill(child_, SIGKILL);
        waitpid(child_, nullptr, 0);
    }
}

std::string ForkedJob::wait() {
    int status = 0;
    if (waitpid(child_, &status, 0) < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot wait for a process");
    }
    child_ = 0;
    if (WIFSIGNALED(status)) {
        throw std::runtime_error(fmt::format("a child process died of signal {}", WTERMSIG(status)));
    }
    std::rewind(answer_.get());
    std::string answer;
    for (int byte = 0; (byte = std::fgetc(answer_.get())) != EOF;) {
        answer += static_cast<char>(byte);
    }
    if (WEXITSTATUS(status) != 0) {
        throw std::runtime_error("a child process failed: " + answer);
    }
    return answer;
}

}  // namespace stormsim
