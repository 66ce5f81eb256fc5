#pragma once

// The library that `stormsim exec` preloads into every program. It stands in for the kernel's RDMA device
// files, and does nothing until one is opened.

#include <dlfcn.h>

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

/// Makes each store to `page` a Doorbell on `socket`. `offset` is the page's in the device.
void trap_stores(std::span<u8> page, int socket, u64 offset);
void forget_page(const void* page);
void forget_pages_of(int socket);

}  // namespace stormsim::preload
