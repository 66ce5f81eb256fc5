#include "testbenches/jobs/progress_line.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace stormsim {
namespace {

constexpr std::chrono::milliseconds kQuietAtFirst(2000);
constexpr std::chrono::milliseconds kTerminalInterval(250);
constexpr std::chrono::milliseconds kLogInterval(10'000);
constexpr const char* kEraseLine = "\r\033[K";
// A line that wrapped could not be erased.
constexpr const char* kWrapOff = "\033[?7l";
constexpr const char* kWrapOn = "\033[?7h";

}  // namespace

ProgressLine::ProgressLine()
    : start_(Clock::now()), next_(start_ + kQuietAtFirst), on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressLine::~ProgressLine() {
    if (shown_ && on_terminal_) {
        std::fputs(kEraseLine, stderr);
    }
}

double ProgressLine::elapsed_seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
}

void ProgressLine::show(std::string_view text) {
    const std::string timed = fmt::format("[{:.0f} s] {}", elapsed_seconds(), text);
    const std::string line = on_terminal_ ? kEraseLine + (kWrapOff + timed) + kWrapOn : timed + '\n';
    std::fputs(line.c_str(), stderr);
    shown_ = true;
    next_ = Clock::now() + (on_terminal_ ? kTerminalInterval : kLogInterval);
}

void tell_user(std::string_view text) {
    std::fputs(fmt::format("{}stormsim: {}\n", isatty(STDERR_FILENO) != 0 ? kEraseLine : "", text).c_str(),
               stderr);
}

}  // namespace stormsim
