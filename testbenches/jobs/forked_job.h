#pragma once

#include <sys/types.h>

#include <cstdio>
#include <functional>
#include <memory>
#include <string>

namespace stormsim {

/// Work in a child process, because SystemC can simulate only once in each.
class ForkedJob {
  public:
    explicit ForkedJob(const std::function<std::string()>& work);
    /// Kills a child that nobody waited for.
    ~ForkedJob();
    ForkedJob(const ForkedJob&) = delete;
    ForkedJob& operator=(const ForkedJob&) = delete;

    /// What the work returned. Throws std::runtime_error if it threw or the child died.
    std::string wait();

  private:
    std::unique_ptr<FILE, int (*)(FILE*)> answer_;
    pid_t child_ = 0;
};

}  // namespace stormsim
