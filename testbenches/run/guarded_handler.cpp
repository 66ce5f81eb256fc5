#include "testbenches/run/guarded_handler.h"

#include <sys/mman.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <system_error>

#include "tlm/storm/model_core.h"

namespace stormsim {
namespace {

constexpr std::size_t kGuardBytes = std::size_t{1} << 24U;
constexpr std::size_t kWindowBytes = std::size_t{1} << 16U;

sigjmp_buf* escape = nullptr;
struct sigaction usual_action {};

void on_fault(int signal) {
    if (escape != nullptr) {
        siglongjmp(*escape, 1);  // Handlers hold no locks and own no memory
    }
    sigaction(signal, &usual_action, nullptr);
}

/// The end of some memory with nothing mapped after it.
u8* guarded_end() {
    void* start = mmap(nullptr, 2 * kGuardBytes + kWindowBytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED ||
        mprotect(static_cast<u8*>(start) + kGuardBytes, kWindowBytes, PROT_READ | PROT_WRITE) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot map memory");
    }
    return static_cast<u8*>(start) + kGuardBytes + kWindowBytes;
}

struct Buffers {
    Buffers() {
        struct sigaction action {};
        action.sa_handler = on_fault;
        action.sa_flags = SA_NODEFER;
        sigaction(SIGSEGV, &action, &usual_action);
    }

    Message& input = *(reinterpret_cast<Message*>(guarded_end()) - 1);
    Outbox& outbox = *(reinterpret_cast<Outbox*>(guarded_end()) - 1);
    u8* section_end = guarded_end();
};

bool try_handler(StormId storm, const Activation& activation, CostKey& key) {
    sigjmp_buf here;
    if (sigsetjmp(here, 0) != 0) {
        escape = nullptr;
        return false;
    }
    escape = &here;
    key = run_handler(storm, activation);
    escape = nullptr;
    return activation.outbox.used <= kOutboxBytes;
}

}  // namespace

std::optional<CostKey> run_guarded(Record& activation) {
    static const Buffers buffers;
    buffers.input = activation.message();
    const std::span section(
        buffers.section_end - round_up<std::size_t>(activation.context_before.size(), sizeof(u64)),
        activation.context_before.size());
    std::ranges::copy(activation.context_before, section.begin());
    CostKey key;
    if (!try_handler(storm_of(activation.channel), {activation.time, buffers.input, section, buffers.outbox},
                     key)) {
        return std::nullopt;
    }
    activation.context_after.assign(section.begin(), section.end());
    activation.outputs.assign(buffers.outbox.bytes, buffers.outbox.bytes + buffers.outbox.used);
    return key;
}

}  // namespace stormsim
