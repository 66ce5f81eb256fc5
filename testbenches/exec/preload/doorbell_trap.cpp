// A doorbell page allows no access. Each store to it faults, and is decoded and sent on. Polling a shared
// page would lose stores, since all QPs ring at one address.

#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include "testbenches/exec/packets.h"
#include "testbenches/exec/preload/preload.h"
#include "testbenches/exec/preload/store_decoder.h"

namespace stormsim::preload {
namespace {

struct TrappedPage {
    std::atomic<const u8*> start;  ///< Null while the entry is free
    std::size_t bytes;
    int socket;
    u64 offset;
};

std::array<TrappedPage, 256> trapped_pages;
std::mutex trapping;
std::atomic<bool> handles_faults;
struct sigaction programs_action;
[[gnu::tls_model("initial-exec")]] thread_local std::optional<Doorbell>* held_doorbell = nullptr;

void ring(const TrappedPage& page, const u8* address, mcontext_t& machine) {
    constexpr int kRegisters[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                  REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const std::optional<Store> store = decode_store(reinterpret_cast<const u8*>(machine.gregs[REG_RIP]));
    if (!store) {
        give_up("the doorbell page was accessed by an instruction other than a MOV of 4 or 8 bytes");
    }
    const exec::Request doorbell{
        exec::RequestKind::Doorbell, store->bytes, page.offset + (address - page.start.load()),
        store->source ? static_cast<u64>(machine.gregs[kRegisters[*store->source]]) : store->constant};
    if (held_doorbell == nullptr) {
        Doorbell{page.socket, doorbell}.ring();
    } else if (!*held_doorbell) {
        *held_doorbell = {page.socket, doorbell};
    }
    machine.gregs[REG_RIP] += store->length;
}

void on_fault(int signal, siginfo_t* cause, void* context) {
    const auto* const address = static_cast<const u8*>(cause->si_addr);
    for (const TrappedPage& page : trapped_pages) {
        if (const u8* start = page.start; cause->si_code == SEGV_ACCERR && start != nullptr &&
                                          address >= start && address < start + page.bytes) {
            return ring(page, address, static_cast<ucontext_t*>(context)->uc_mcontext);
        }
    }
    if (cause->si_code == SI_KERNEL && emulate_counter(static_cast<ucontext_t*>(context)->uc_mcontext)) {
        return;
    }
    const struct sigaction action = programs_action;
    if ((action.sa_flags & SA_RESETHAND) != 0) {
        programs_action = {};
    }
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        const struct sigaction fatal {};
        STORMSIM_NEXT(sigaction)(SIGSEGV, &fatal, nullptr);
        raise(SIGSEGV);
    } else if ((action.sa_flags & SA_SIGINFO) != 0) {
        action.sa_sigaction(signal, cause, context);
    } else {
        action.sa_handler(signal);
    }
}

/// A fault while SIGSEGV is blocked would end the program.
const sigset_t* letting_faults_in(int how, const sigset_t* asked, sigset_t& copy) {
    if (asked == nullptr || how == SIG_UNBLOCK || !handles_faults) {
        return asked;
    }
    copy = *asked;
    sigdelset(&copy, SIGSEGV);
    return &copy;
}

}  // namespace

void Doorbell::ring() const {
    const int error = errno;
    if (!exec::send_packet(socket, store)) {
        give_up("the simulation has ended");
    }
    errno = error;
}

void hold_doorbells(std::optional<Doorbell>* place) { held_doorbell = place; }

void handle_faults() {
    const std::scoped_lock lock(trapping);
    if (!handles_faults.exchange(true)) {
        struct sigaction action {};
        action.sa_sigaction = on_fault;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
        STORMSIM_NEXT(sigaction)(SIGSEGV, &action, &programs_action);
    }
}

void trap_stores(std::span<u8> page, int socket, u64 offset) {
    handle_faults();
    const std::scoped_lock lock(trapping);
    for (TrappedPage& entry : trapped_pages) {
        if (entry.start == nullptr) {
            entry.bytes = page.size();
            entry.socket = socket;
            entry.offset = offset;
            entry.start = page.data();
            return;
        }
    }
    give_up("a process can have at most 256 devices open");
}

void forget_page(const void* page) {
    for (TrappedPage& entry : trapped_pages) {
        if (entry.start == page) {
            entry.start = nullptr;
        }
    }
}

void forget_pages_of(int socket) {
    for (TrappedPage& entry : trapped_pages) {
        if (entry.start != nullptr && entry.socket == socket) {
            entry.start = nullptr;
        }
    }
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
STORMSIM_INTERPOSE int sigaction(int signal, const struct sigaction* action,
                                 struct sigaction* before) noexcept {
    if (signal != SIGSEGV || !handles_faults) {
        return STORMSIM_NEXT(sigaction)(signal, action, before);
    }
    const struct sigaction old = programs_action;
    if (action != nullptr) {
        programs_action = *action;
    }
    if (before != nullptr) {
        *before = old;
    }
    return 0;
}

STORMSIM_INTERPOSE sighandler_t signal(int signal, sighandler_t handler) noexcept {
    if (signal != SIGSEGV || !handles_faults) {
        return STORMSIM_NEXT(signal)(signal, handler);
    }
    const sighandler_t old = programs_action.sa_handler;
    programs_action = {};
    programs_action.sa_handler = handler;
    return old;
}

STORMSIM_INTERPOSE int pthread_sigmask(int how, const sigset_t* set, sigset_t* before) noexcept {
    sigset_t copy;
    return STORMSIM_NEXT(pthread_sigmask)(how, letting_faults_in(how, set, copy), before);
}

STORMSIM_INTERPOSE int sigprocmask(int how, const sigset_t* set, sigset_t* before) noexcept {
    sigset_t copy;
    return STORMSIM_NEXT(sigprocmask)(how, letting_faults_in(how, set, copy), before);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace stormsim::preload
