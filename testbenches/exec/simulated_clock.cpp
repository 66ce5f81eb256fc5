#include "testbenches/exec/simulated_clock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <optional>

#include "models/io/file.h"

namespace stormsim::exec {
namespace {

/// Assumed: many times what a poll and a post take, with their traps.
constexpr std::chrono::nanoseconds kTurn = 200us;

/// Nothing once the process has gone.
std::optional<std::chrono::nanoseconds> processor_time_of(pid_t pid) {
    clockid_t clock{};
    timespec time{};
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0) {
        return std::nullopt;
    }
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

bool wants_processor(pid_t pid) {
    std::error_code gone;
    for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", pid), gone), end;
         thread != end; thread.increment(gone)) {
        std::string line;
        std::getline(std::ifstream(thread->path() / "stat"), line);
        // The state follows the name, which is in brackets.
        if (const std::size_t name_end = line.rfind(')');
            name_end != std::string::npos && line.compare(name_end, 3, ") R") == 0) {
            return true;
        }
    }
    return false;
}

}  // namespace

SimulatedClock::SimulatedClock(const std::filesystem::path& path) {
    store_file(path, std::string(sizeof(u64), '\0'));
    const File file(::open(path.c_str(), O_RDWR | O_CLOEXEC), path);
    void* const page = mmap(nullptr, sizeof(u64), PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
    if (page == MAP_FAILED) {
        throw std::system_error(errno, std::generic_category(), "cannot map " + path.string());
    }
    nanoseconds_ = static_cast<std::atomic<u64>*>(page);
}

SimulatedClock::~SimulatedClock() { munmap(nanoseconds_, sizeof(u64)); }

void SimulatedClock::publish(Duration time) {
    *nanoseconds_ = std::max<u64>(*nanoseconds_, std::chrono::floor<std::chrono::nanoseconds>(time).count());
}

void SimulatedClock::start_turn() {
    for (auto each = turns_.begin(); each != turns_.end();) {
        if (const auto time = processor_time_of(each->first)) {
            (each++)->second = *time;
        } else {
            each = turns_.erase(each);
        }
    }
}

bool SimulatedClock::is_turn_over() const {
    return std::ranges::all_of(turns_, [](const auto& turn) {
        const auto time = processor_time_of(turn.first);
        return !time || *time - turn.second >= kTurn || !wants_processor(turn.first);
    });
}

}  // namespace stormsim::exec
