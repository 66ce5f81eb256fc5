#pragma once

// Packets on a Unix socket, each with at most one descriptor. These are safe in a signal handler.

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <span>

#include "models/base/integers.h"

namespace stormsim::exec {

struct alignas(cmsghdr) DescriptorRoom : std::array<char, CMSG_SPACE(sizeof(int))> {};

template <class Head>
bool send_packet(int socket, const Head& head, std::span<const u8> body = {}, int descriptor = -1) {
    iovec parts[] = {{const_cast<Head*>(&head), sizeof head}, {const_cast<u8*>(body.data()), body.size()}};
    msghdr packet{.msg_iov = parts, .msg_iovlen = 2};
    DescriptorRoom room{};
    if (descriptor >= 0) {
        packet.msg_control = room.data();
        packet.msg_controllen = room.size();
        cmsghdr* const control = CMSG_FIRSTHDR(&packet);
        *control = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        std::memcpy(CMSG_DATA(control), &descriptor, sizeof descriptor);
    }
    ssize_t sent = 0;
    do {
        sent = sendmsg(socket, &packet, MSG_NOSIGNAL);
    } while (sent < 0 && errno == EINTR);
    return sent >= 0;
}

/// Returns the size of the body, or -1. Then errno is EAGAIN if nothing waits, and otherwise the socket is
/// dead.
template <class Head>
ssize_t receive_packet(int socket, Head& head, std::span<u8> body, int& descriptor, int flags = 0) {
    iovec parts[] = {{&head, sizeof head}, {body.data(), body.size()}};
    DescriptorRoom room{};
    msghdr packet{
        .msg_iov = parts, .msg_iovlen = 2, .msg_control = room.data(), .msg_controllen = room.size()};
    ssize_t bytes = 0;
    do {
        bytes = recvmsg(socket, &packet, flags | MSG_CMSG_CLOEXEC);
    } while (bytes < 0 && errno == EINTR);
    descriptor = -1;
    if (const cmsghdr* control = bytes > 0 ? CMSG_FIRSTHDR(&packet) : nullptr) {
        std::memcpy(&descriptor, CMSG_DATA(control), sizeof descriptor);
    }
    if (bytes < static_cast<ssize_t>(sizeof head)) {
        errno = bytes < 0 ? errno : EPIPE;
        return -1;
    }
    return bytes - static_cast<ssize_t>(sizeof head);
}

}  // namespace stormsim::exec
