#pragma once

#include <map>
#include <vector>

#include "models/io/file.h"

namespace stormsim {

/// What finished jobs gave, in a file that only grows. A job's last record counts. A record that was cut off
/// or damaged counts as never written. Only the records' places are kept in memory.
class Journal {
  public:
    enum class Mode : u8 { Read, Append };

    /// To append, it throws InputError if another process does.
    Journal(const std::filesystem::path& path, Mode mode);

    /// `record` is any bytes. Throws std::system_error, as on a full disk, and then has added nothing.
    void append(u64 job, std::string_view record);

    [[nodiscard]] bool has(u64 job) const { return places_.contains(job); }
    [[nodiscard]] std::string read(u64 job) const;
    /// In ascending order.
    [[nodiscard]] std::vector<u64> jobs() const;

  private:
    struct Place {
        u64 offset;
        u64 length;
    };

    File file_;
    std::map<u64, Place> places_;
    u64 end_ = 0;
};

}  // namespace stormsim
