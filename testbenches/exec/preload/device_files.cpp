// /dev/infiniband/uverbsN and rdma_cm. The descriptor that a program gets is the one on which it waits for
// events. What it writes there goes to stormsim by a second one.

#include <fcntl.h>
#include <linux/netlink.h>
#include <rdma/rdma_user_cm.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <csignal>
#include <cstdarg>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string_view>

#include "testbenches/exec/packets.h"
#include "testbenches/exec/preload/preload.h"

namespace stormsim::preload {
namespace {

struct DeviceFile {
    std::atomic<int> descriptor_plus_one;  ///< Zero while the entry is free
    int socket;
    u32 device;
    std::mutex asking;
    std::atomic<u32> closings;  ///< Of the entry, which is used again
};

std::array<DeviceFile, 1024> device_files;
std::atomic<std::size_t> files_used;
std::mutex opening;
pid_t has_lifeline = 0;

DeviceFile* file_of(int descriptor) {
    const auto used = std::span(device_files).first(files_used);
    const auto found = std::ranges::find_if(
        used, [&](const DeviceFile& file) { return file.descriptor_plus_one == descriptor + 1; });
    return descriptor < 0 || found == used.end() ? nullptr : &*found;
}

const char* socket_path() { return std::getenv(exec::kSocketVariable); }  // NOLINT(concurrency-mt-unsafe)

std::optional<u32> device_at(std::string_view path) {
    constexpr std::string_view kVerbs = "/dev/infiniband/uverbs";
    if (!path.starts_with("/dev/infiniband/") || socket_path() == nullptr) {
        return std::nullopt;
    }
    if (u32 node = 0; path.starts_with(kVerbs) &&
                      std::from_chars(path.begin() + kVerbs.size(), path.end(), node).ptr == path.end()) {
        return node;
    }
    return path.ends_with("/rdma_cm") ? std::optional(exec::kConnectionManager) : std::nullopt;
}

int fail_with(int error) {
    errno = error;
    return -1;
}

int describe(u32 device, struct stat& status) {
    status = {};
    status.st_mode = S_IFCHR | S_IRUSR | S_IWUSR;
    status.st_rdev = makedev(exec::kDeviceMajor, device);
    return 0;
}

int connect_to_stormsim(const exec::Request& first, int descriptor) {
    sockaddr_un address{.sun_family = AF_UNIX};
    std::string_view(socket_path()).copy(address.sun_path, sizeof address.sun_path - 1);
    const int link = ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (link < 0 || connect(link, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
        !exec::send_packet(link, first, {}, descriptor)) {
        give_up("cannot reach the simulation");
    }
    return link;
}

/// A program that polls a CQ would never notice that stormsim was killed.
void end_with_stormsim() {
    if (const pid_t self = getpid(); has_lifeline != self) {
        has_lifeline = self;
        const int link = connect_to_stormsim({exec::RequestKind::Lifeline}, -1);
        fcntl(link, F_SETOWN, self);
        fcntl(link, F_SETSIG, SIGKILL);
        fcntl(link, F_SETFL, O_ASYNC);
    }
}

int open_device(u32 device) {
    const std::scoped_lock lock(opening);
    auto* const file = std::ranges::find_if(
        device_files, [](const DeviceFile& each) { return each.descriptor_plus_one == 0; });
    if (file == device_files.end()) {
        return fail_with(EMFILE);
    }
    // Handing this over needs no right to trace, and cannot come to mean another process, as a pid can.
    const int memory = ::open("/proc/self/mem", O_RDWR | O_CLOEXEC);
    if (memory < 0) {
        give_up("cannot open /proc/self/mem, by which the NIC reaches the program's memory");
    }
    end_with_stormsim();
    const int link = connect_to_stormsim({.kind = exec::RequestKind::Open, .place = device}, memory);
    ::close(memory);
    exec::Reply reply{.error = ENODEV};
    int descriptor = -1;
    exec::receive_packet(link, reply, {}, descriptor);
    if (descriptor < 0) {
        ::close(link);
        return fail_with(reply.error != 0 ? reply.error : EMFILE);
    }
    follow_simulated_clock();
    file->socket = link;
    file->device = device;
    file->descriptor_plus_one = descriptor + 1;
    files_used = std::max<std::size_t>(files_used, file - device_files.begin() + 1);
    return descriptor;
}

/// Returns an errno, or zero. `closings` is the file's when the program began its call.
int ask(DeviceFile& file, u32 closings, std::span<const u8> command) {
    if (command.size() > exec::kLongestMessage) {
        return EINVAL;
    }
    // A thread that was cancelled in between would leave its reply to the next one.
    int cancellation = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    exec::Reply reply{.error = EBADF};
    if (const std::scoped_lock lock(file.asking); file.closings == closings) {
        std::array<u8, exec::kLongestMessage> body;
        int descriptor = -1;
        const ssize_t bytes =
            exec::send_packet(file.socket, exec::Request{exec::RequestKind::Command}, command)
                ? exec::receive_packet(file.socket, reply, body, descriptor)
                : -1;
        if (bytes < 0) {
            give_up("the simulation has ended");
        }
        if (descriptor >= 0) {
            std::memcpy(&body[reply.descriptor_at], &descriptor, sizeof descriptor);
        }
        std::copy_n(body.begin(), bytes,
                    reinterpret_cast<u8*>(reply.response));  // NOLINT(performance-no-int-to-ptr)
    }
    pthread_setcancelstate(cancellation, nullptr);
    return reply.error;
}

/// Returns an errno, or zero.
int await_event(DeviceFile& file, int descriptor, std::span<const u8> command) {
    const u32 closings = file.closings;
    for (;;) {
        // A token says that there is an event, though that may have been withdrawn since.
        u8 token = 0;
        const ssize_t tokens = read(descriptor, &token, 1);
        const int error = tokens < 0 ? errno : ask(file, closings, command);
        // As in the kernel, a thread whose channel another has closed waits for good. rping leaves one so.
        while (error != 0 && file.closings != closings) {
            pause();
        }
        if (tokens < 0 || error != EAGAIN) {
            return error;
        }
    }
}

bool asks_for_event(const DeviceFile& file, std::span<const u8> command) {
    rdma_ucm_cmd_hdr header{};
    std::memcpy(&header, command.data(), std::min(sizeof header, command.size()));
    return file.device == exec::kConnectionManager && header.cmd == RDMA_USER_CM_CMD_GET_EVENT;
}

}  // namespace

void give_up(const char* cause) {
    for (const std::string_view part : {"stormsim: error: ", cause, "\n"}) {
        syscall(SYS_write, STDERR_FILENO, part.data(), part.size());
    }
    _exit(exec::kOwnFailure);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,cert-dcl50-cpp,modernize-avoid-variadic-functions)
STORMSIM_INTERPOSE int open(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    const std::optional<u32> device = device_at(path);
    return device ? open_device(*device) : STORMSIM_NEXT(open)(path, flags, mode);
}

STORMSIM_INTERPOSE int close(int descriptor) {
    if (DeviceFile* const file = file_of(descriptor)) {
        const std::scoped_lock lock(file->asking);
        const int link = file->socket;
        forget_pages_of(link);
        ++file->closings;
        file->descriptor_plus_one = 0;
        STORMSIM_NEXT(close)(link);
    }
    return STORMSIM_NEXT(close)(descriptor);
}

STORMSIM_INTERPOSE int stat(const char* path, struct stat* status) noexcept {
    const std::optional<u32> device = device_at(path);
    return device ? describe(*device, *status) : STORMSIM_NEXT(stat)(path, status);
}

STORMSIM_INTERPOSE int fstat(int descriptor, struct stat* status) noexcept {
    const DeviceFile* const file = file_of(descriptor);
    return file != nullptr ? describe(file->device, *status) : STORMSIM_NEXT(fstat)(descriptor, status);
}

/// Without the RDMA ioctls, libibverbs uses write() for every command.
STORMSIM_INTERPOSE int ioctl(int descriptor, unsigned long request,
                             ...) noexcept {  // NOLINT(google-runtime-int)
    va_list rest;
    va_start(rest, request);
    void* const argument = va_arg(rest, void*);
    va_end(rest);
    return file_of(descriptor) != nullptr && request != FIONBIO
               ? fail_with(ENOTTY)
               : STORMSIM_NEXT(ioctl)(descriptor, request, argument);
}

STORMSIM_INTERPOSE ssize_t write(int descriptor, const void* data, size_t bytes) {
    DeviceFile* const file = file_of(descriptor);
    if (file == nullptr) {
        return STORMSIM_NEXT(write)(descriptor, data, bytes);
    }
    const std::span written(static_cast<const u8*>(data), bytes);
    const auto command = file->device == exec::kConnectionManager ? written : adapt_to_datagrams(written);
    const int error = asks_for_event(*file, command) ? await_event(*file, descriptor, command)
                                                     : ask(*file, file->closings, command);
    return error != 0 ? fail_with(error) : static_cast<ssize_t>(bytes);
}

STORMSIM_INTERPOSE void* mmap(void* address, size_t bytes, int protection, int flags, int descriptor,
                              off_t offset) noexcept {
    const DeviceFile* const file = (flags & MAP_ANONYMOUS) == 0 ? file_of(descriptor) : nullptr;
    // An allocator may be calling, which dlsym could call in turn.
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void* const page = reinterpret_cast<void*>(
        file == nullptr ? syscall(SYS_mmap, address, bytes, protection, flags, descriptor, offset)
                        : syscall(SYS_mmap, nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (file != nullptr && page != MAP_FAILED) {
        trap_stores({static_cast<u8*>(page), bytes}, file->socket, offset);
    }
    return page;
}

STORMSIM_INTERPOSE int munmap(void* address, size_t bytes) noexcept {
    if (files_used > 0) {
        forget_page(address);
    }
    return static_cast<int>(syscall(SYS_munmap, address, bytes));
}

/// Where the kernel answers about RDMA devices, the libraries do not look at SYSFS_PATH.
STORMSIM_INTERPOSE int socket(int family, int type, int protocol) noexcept {
    return family == AF_NETLINK && protocol == NETLINK_RDMA && socket_path() != nullptr
               ? fail_with(EPROTONOSUPPORT)
               : STORMSIM_NEXT(socket)(family, type, protocol);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,cert-dcl50-cpp,modernize-avoid-variadic-functions)

}  // namespace stormsim::preload
