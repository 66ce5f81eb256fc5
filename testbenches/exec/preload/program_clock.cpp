// With `--simulated-clock`, RDTSC and gettimeofday give simulated time, which is how perftest measures.

#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "testbenches/exec/preload/preload.h"

namespace stormsim::preload {
namespace {

constexpr u64 kMicrosecond = 1000;
constexpr u64 kMicrosecondsInSecond = 1'000'000;
/// More than a program takes to stamp each request of the deepest queue.
constexpr u32 kMostCounterReadsAtOnce = 1U << 16U;

std::atomic<const std::atomic<u64>*> model_time;
std::atomic<u64> lead;  ///< Of this process's clock over the model's
std::atomic<u64> last_reading;
std::atomic<u32> equal_readings;
u64 epoch_microseconds = 0;
std::span<const u8> vdso;

/// Simulated time stands still while a program computes, so one that spins on the clock would never end.
/// After `patience` equal readings, each further one therefore puts the process's clock forward.
u64 read_clock(u32 patience) {
    const u64 time = *model_time.load();
    if (last_reading.exchange(time) != time) {
        equal_readings = 0;
    } else if (++equal_readings > patience) {
        lead += kMicrosecond;
    }
    return time + lead;
}

/// The trap would outlast an exec, and its handler would not.
class RealCounter {
  public:
    RealCounter() {
        if (model_time != nullptr) {
            prctl(PR_GET_TSC, &mode_);
            prctl(PR_SET_TSC, PR_TSC_ENABLE);
        }
    }
    ~RealCounter() {
        if (mode_ != PR_TSC_ENABLE) {
            prctl(PR_SET_TSC, mode_);
        }
    }
    RealCounter(const RealCounter&) = delete;
    RealCounter& operator=(const RealCounter&) = delete;

  private:
    int mode_ = PR_TSC_ENABLE;
};

std::span<const u8> find_vdso() {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* const start = reinterpret_cast<const u8*>(getauxval(AT_SYSINFO_EHDR));
    if (const auto* const header = reinterpret_cast<const Elf64_Ehdr*>(start)) {
        for (const Elf64_Phdr& segment :
             std::span(reinterpret_cast<const Elf64_Phdr*>(start + header->e_phoff), header->e_phnum)) {
            if (segment.p_type == PT_LOAD) {
                return {start, segment.p_memsz};
            }
        }
    }
    return {};
}

void map_clock(const char* path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const void* const page = mmap(nullptr, sizeof(u64), PROT_READ, MAP_SHARED, file, 0);
    if (page == MAP_FAILED) {
        give_up("cannot map the simulated clock");
    }
    close(file);
    const auto* const time = static_cast<const std::atomic<u64>*>(page);
    timeval real{};
    STORMSIM_NEXT(gettimeofday)(&real, nullptr);
    epoch_microseconds = real.tv_sec * kMicrosecondsInSecond + real.tv_usec - (*time + lead) / kMicrosecond;
    vdso = find_vdso();
    model_time = time;
    pthread_atfork(nullptr, nullptr, [] {
        prctl(PR_SET_TSC, PR_TSC_ENABLE);
        model_time = nullptr;
    });
}

}  // namespace

void follow_simulated_clock() {
    const char* const path = std::getenv(exec::kClockVariable);  // NOLINT(concurrency-mt-unsafe)
    if (path == nullptr || *path == '\0') {
        return;
    }
    if (model_time == nullptr) {
        map_clock(path);
    }
    handle_faults();
    if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV) != 0) {
        give_up("--simulated-clock needs a kernel that can trap RDTSC");
    }
}

bool emulate_counter(mcontext_t& machine) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* const code = reinterpret_cast<const u8*>(machine.gregs[REG_RIP]);
    if (model_time == nullptr || code[0] != 0x0f) {
        return false;
    }
    const bool is_rdtscp = code[1] == 0x01 && code[2] == 0xf9;
    if (!is_rdtscp && code[1] != 0x31) {
        return false;
    }
    u64 count = 0;
    if (code >= vdso.data() && code < vdso.data() + vdso.size()) {
        const RealCounter real;  // The kernel's clocks are computed from it
        count = __builtin_ia32_rdtsc();
    } else {
        count = read_clock(kMostCounterReadsAtOnce);
    }
    machine.gregs[REG_RAX] = static_cast<u32>(count);
    machine.gregs[REG_RDX] = static_cast<u32>(count >> 32U);
    if (is_rdtscp) {
        u32 cpu = 0;
        u32 node = 0;
        getcpu(&cpu, &node);
        machine.gregs[REG_RCX] = (node << 12U) | cpu;  // As Linux fills TSC_AUX
    }
    machine.gregs[REG_RIP] += is_rdtscp ? 3 : 2;
    return true;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
STORMSIM_INTERPOSE int gettimeofday(timeval* time, void* zone) noexcept {
    const int result = model_time == nullptr || zone != nullptr ? STORMSIM_NEXT(gettimeofday)(time, zone) : 0;
    if (model_time != nullptr) {
        const u64 microseconds = epoch_microseconds + read_clock(0) / kMicrosecond;
        *time = {static_cast<time_t>(microseconds / kMicrosecondsInSecond),
                 static_cast<suseconds_t>(microseconds % kMicrosecondsInSecond)};
    }
    return result;
}

// These start a program without fork's handlers.

STORMSIM_INTERPOSE int system(const char* command) {
    const RealCounter real;
    return STORMSIM_NEXT(system)(command);
}

STORMSIM_INTERPOSE FILE* popen(const char* command, const char* mode) {
    const RealCounter real;
    return STORMSIM_NEXT(popen)(command, mode);
}

STORMSIM_INTERPOSE int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                                   const posix_spawnattr_t* attributes, char* const* words,
                                   char* const* variables) {
    const RealCounter real;
    return STORMSIM_NEXT(posix_spawn)(child, path, actions, attributes, words, variables);
}

STORMSIM_INTERPOSE int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                                    const posix_spawnattr_t* attributes, char* const* words,
                                    char* const* variables) {
    const RealCounter real;
    return STORMSIM_NEXT(posix_spawnp)(child, name, actions, attributes, words, variables);
}

STORMSIM_INTERPOSE int execve(const char* path, char* const* words, char* const* variables) noexcept {
    const RealCounter real;
    return STORMSIM_NEXT(execve)(path, words, variables);
}

STORMSIM_INTERPOSE int execv(const char* path, char* const* words) noexcept {
    const RealCounter real;
    return STORMSIM_NEXT(execv)(path, words);
}

STORMSIM_INTERPOSE int execvp(const char* name, char* const* words) noexcept {
    const RealCounter real;
    return STORMSIM_NEXT(execvp)(name, words);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace stormsim::preload
