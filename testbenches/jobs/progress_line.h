#pragma once

#include <chrono>
#include <string_view>

namespace stormsim {

/// Times a command, and tells of its progress on standard error once it has run for a while: in place on
/// a terminal, and otherwise a line now and then.
class ProgressLine {
  public:
    ProgressLine();
    ~ProgressLine();
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;

    [[nodiscard]] double elapsed_seconds() const;
    /// Whether it is time for `show`.
    [[nodiscard]] bool due() const { return Clock::now() >= next_; }
    void show(std::string_view text);

  private:
    using Clock = std::chrono::steady_clock;

    Clock::time_point start_;
    Clock::time_point next_;
    bool on_terminal_;
    bool shown_ = false;
};

/// Prints `stormsim: TEXT` on standard error, clear of any progress line. A terminal that has gone away is no
/// reason to stop.
void tell_user(std::string_view text);

}  // namespace stormsim
