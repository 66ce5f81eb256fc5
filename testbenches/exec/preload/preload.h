#pragma once

// The library that `stormsim exec` preloads into every program. It stands in for the kernel's RDMA device
// files, and does nothing until one is opened.

#include <dlfcn.h>
#include <ucontext.h>

#include <optional>
#include <span>

#include "testbenches/exec/protocol.h"

#define STORMSIM_INTERPOSE extern "C" [[gnu::visibility("default")]]
/// The function that ours of the same name hides.
#define STORMSIM_NEXT(name)                                                                    \
    [] {                                                                                       \
        static const auto next = reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name)); \
        return next;                                                                           \
    }()

namespace stormsim::preload {

/// Ends the program with exec::kOwnFailure. It is safe in a signal handler.
[[noreturn]] void give_up(const char* cause);

/// Installs the handler of SIGSEGV, unless that has been done.
void handle_faults();
/// From now on the calling thread, and those that it starts, read simulated time if the user asked for that.
void follow_simulated_clock();
/// False unless the instruction that faulted reads the time-stamp counter.
bool emulate_counter(mcontext_t& machine);

/// Makes each store to `page` a Doorbell on `socket`. `offset` is the page's in the device.
void trap_stores(std::span<u8> page, int socket, u64 offset);
void forget_page(const void* page);
void forget_pages_of(int socket);

struct Doorbell {
    int socket;
    exec::Request store;

    void ring() const;
};
/// Until it is called with null, this thread's doorbells do not ring, and the first is kept in `*place`.
void hold_doorbells(std::optional<Doorbell>* place);

/// Sees each command for a verbs device, and returns what is to be sent in its place.
std::span<const u8> adapt_to_datagrams(std::span<const u8> command);

}  // namespace stormsim::preload
