#pragma once

#include <poll.h>

#include <chrono>
#include <csignal>
#include <span>

namespace stormsim {

/// While one exists, SIGINT, SIGTERM and SIGHUP are noted and do not end the program.
class InterruptionGuard {
  public:
    InterruptionGuard();
    ~InterruptionGuard();
    InterruptionGuard(const InterruptionGuard&) = delete;
    InterruptionGuard& operator=(const InterruptionGuard&) = delete;

  private:
    static constexpr int kSignals[] = {SIGINT, SIGTERM, SIGHUP};

    struct sigaction before_[std::size(kSignals)]{};
};

[[nodiscard]] bool interrupted();

/// Sleeps until the time is up, a signal comes, or one of `events` does.
void wait_for(std::chrono::microseconds time, std::span<pollfd> events = {});

/// Ends the program by the signal that was noted, if any, so that a shell's loop stops too.
void end_if_interrupted();

}  // namespace stormsim
