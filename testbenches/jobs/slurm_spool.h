#pragma once

#include "testbenches/jobs/executor.h"

namespace stormsim {

/// The jobs of one array task.
struct Slice {
    std::filesystem::path directory;
    Timeout timeout;
    std::vector<std::pair<u64, std::vector<std::string>>> jobs;  ///< Number and arguments
};

/// The folder through which a command and its array tasks talk. Each command makes a new one, so that the
/// tasks of an earlier command cannot disturb it. A task is named ROUND.INDEX.
class Spool {
  public:
    /// Tasks stop when the command has shown no sign of life for this long.
    static constexpr std::chrono::minutes kLease{5};

    explicit Spool(std::filesystem::path folder) : folder_(std::move(folder)) {}
    /// It holds a copy of the batch's program, which a rebuild therefore leaves alone.
    static Spool create(const Batch& batch);

    [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
    [[nodiscard]] std::filesystem::path script() const { return folder_ / "task.sh"; }
    [[nodiscard]] std::filesystem::path program() const { return folder_ / "program"; }

    void put_slice(const std::string& task, const Slice& slice) const;
    [[nodiscard]] Slice slice(const std::string& task) const;

    void put_result(const std::string& task, u64 job, const JobResult& result) const;
    /// Hands over each result that has arrived whole, and then removes it.
    void take_results(const std::function<void(u64 job, const JobResult&)>& take) const;

    void put_end(const std::string& task) const;
    /// Whether the task has said that no more results will come.
    [[nodiscard]] bool has_ended(const std::string& task) const;
    [[nodiscard]] std::string log(const std::string& task) const;

    void renew_lease() const;
    [[nodiscard]] bool is_leased() const;

  private:
    std::filesystem::path folder_;
};

}  // namespace stormsim
