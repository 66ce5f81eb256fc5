// The servers of the usual verbs tools listen on all addresses for the TCP exchange that precedes RDMA. Their
// NICs exist on this machine only, so nobody else has any business there.

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdlib>
#include <cstring>

#include "testbenches/exec/preload/preload.h"

namespace stormsim::preload {
namespace {

int option_of(int socket, int level, int name) {
    int value = 0;
    socklen_t bytes = sizeof value;
    getsockopt(socket, level, name, &value, &bytes);
    return value;
}

bool is_kept_local(int socket) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    if (std::getenv("STORMSIM_LISTEN_ANYWHERE") != nullptr ||
        option_of(socket, SOL_SOCKET, SO_PROTOCOL) != IPPROTO_TCP) {
        return false;
    }
    void* const verbs = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return verbs != nullptr && dlclose(verbs) == 0;
}

template <class Address>
int bind_to(int socket, const Address& address) {
    return STORMSIM_NEXT(bind)(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
STORMSIM_INTERPOSE int bind(int socket, const sockaddr* address, socklen_t bytes) noexcept {
    if (sockaddr_in four{}; bytes >= sizeof four && address->sa_family == AF_INET) {
        std::memcpy(&four, address, sizeof four);
        if (four.sin_addr.s_addr == INADDR_ANY && is_kept_local(socket)) {
            four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
            return bind_to(socket, four);
        }
    }
    if (sockaddr_in6 six{}; bytes >= sizeof six && address->sa_family == AF_INET6) {
        std::memcpy(&six, address, sizeof six);
        if (IN6_IS_ADDR_UNSPECIFIED(&six.sin6_addr) && is_kept_local(socket)) {
            // A socket for both families can keep only one address, and clients use 127.0.0.1.
            constexpr in6_addr kMapped{{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 1}}};
            six.sin6_addr = option_of(socket, IPPROTO_IPV6, IPV6_V6ONLY) != 0 ? in6addr_loopback : kMapped;
            return bind_to(socket, six);
        }
    }
    return STORMSIM_NEXT(bind)(socket, address, bytes);
}

}  // namespace stormsim::preload
