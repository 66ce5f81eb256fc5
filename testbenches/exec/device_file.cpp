#include "testbenches/exec/device_file.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>

namespace stormsim::exec {

EventQueue::EventQueue() {
    int ends[2];
    refuse_unless(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0, EMFILE);
    reading_ = std::make_unique<File>(ends[0], "an event queue");
    writing_ = std::make_unique<File>(ends[1], "an event queue");
    const int most = 1 << 24;  // The kernel lowers it to its own limit
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &most, sizeof most);
}

ino_t EventQueue::inode() const {
    struct stat status {};
    fstat(reading_end(), &status);
    return status.st_ino;
}

bool EventQueue::is(pid_t program, int descriptor) const {
    struct stat theirs {};
    struct stat ours {};
    return stat(fmt::format("/proc/{}/fd/{}", program, descriptor).c_str(), &theirs) == 0 &&
           fstat(reading_end(), &ours) == 0 && theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

bool EventQueue::push_bytes(const void* record, std::size_t bytes) {
    return send(writing_->descriptor(), record, bytes, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

u32 EventQueue::withdraw(u64 subject, std::size_t record_bytes) {
    std::vector<std::vector<u8>> kept;
    u32 withdrawn = 0;
    for (std::vector<u8> record(record_bytes);
         recv(reading_end(), record.data(), record_bytes, MSG_DONTWAIT) > 0;) {
        if (std::memcmp(record.data(), &subject, sizeof subject) == 0) {
            ++withdrawn;
        } else {
            kept.push_back(record);
        }
    }
    for (const std::vector<u8>& record : kept) {
        push_bytes(record.data(), record.size());
    }
    return withdrawn;
}

}  // namespace stormsim::exec
