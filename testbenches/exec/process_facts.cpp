#include "testbenches/exec/process_facts.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

namespace stormsim::exec {

bool may_access(pid_t program, VirtualAddress start, u64 bytes, bool for_writing) {
    std::ifstream maps(fmt::format("/proc/{}/maps", program));
    u64 covered = raw(start);
    u64 first = 0;
    u64 end = 0;
    char dash = 0;
    // The lines are in order of address, as in `7f00-7f80 rw-p ...`.
    for (std::string rest; maps >> std::hex >> first >> dash >> end >> std::ws && std::getline(maps, rest);) {
        if (first <= covered && covered < end && rest.starts_with(for_writing ? "rw" : "r")) {
            covered = end;
        }
    }
    return covered - raw(start) >= bytes;
}

std::set<ino_t> sockets_of(pid_t program) {
    std::set<ino_t> inodes;
    std::error_code gone;
    for (const auto& entry : std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", program), gone)) {
        if (struct stat status{}; stat(entry.path().c_str(), &status) == 0 && S_ISSOCK(status.st_mode)) {
            inodes.insert(status.st_ino);
        }
    }
    return inodes;
}

}  // namespace stormsim::exec
