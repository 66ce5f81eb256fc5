#include "testbenches/exec/outside_peer.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>
#include <system_error>
#include <vector>

#include "models/base/input_error.h"
#include "models/io/file.h"

namespace stormsim::exec {
namespace {

/// Above the largest IP packet with its Ethernet header.
constexpr std::size_t kLongestOutsideFrame = 1U << 17U;

void require_call(bool succeeded, const std::string& what) {
    if (!succeeded) {
        throw InputError(fmt::format("--peer: cannot {}: {}", what, std::generic_category().message(errno)));
    }
}

/// QEMU's `-netdev stream`: each frame follows its length, in four bytes of network order.
class QemuStream final : public OutsidePeer {
  public:
    explicit QemuStream(const std::string& path)
        : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), path) {
        sockaddr_un address{.sun_family = AF_UNIX};
        if (path.size() >= sizeof address.sun_path) {
            throw InputError("--peer: " + path + " is too long for a socket");
        }
        path.copy(address.sun_path, path.size());
        const timeval patience{.tv_sec = 10};  // Assumed
        require_call(setsockopt(descriptor(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
                         connect(descriptor(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0,
                     "connect to " + path);
    }

    [[nodiscard]] int descriptor() const override { return socket_.descriptor(); }

    bool receive(const Take& take) override {
        const ssize_t bytes =
            recv(descriptor(), buffer_.data() + held_, buffer_.size() - held_, MSG_DONTWAIT);
        if (bytes <= 0) {
            return bytes < 0 && errno == EAGAIN;
        }
        std::span<const u8> rest(buffer_.data(), held_ + static_cast<std::size_t>(bytes));
        while (rest.size() >= kLengthBytes) {
            u32 length = 0;
            std::memcpy(&length, rest.data(), kLengthBytes);
            length = be32toh(length);
            if (length > kLongestOutsideFrame) {
                throw std::runtime_error(
                    fmt::format("the peer announces a frame of {} bytes, so it is no QEMU stream", length));
            }
            if (rest.size() < kLengthBytes + length) {
                break;
            }
            take(rest.subspan(kLengthBytes, length));
            rest = rest.subspan(kLengthBytes + length);
        }
        held_ = rest.size();
        std::memmove(buffer_.data(), rest.data(), held_);
        return true;
    }

    /// The simulation stands still while the socket is full.
    bool send(std::span<const u8> frame) override {
        const u32 length = htobe32(static_cast<u32>(frame.size()));
        std::string record(reinterpret_cast<const char*>(&length), kLengthBytes);
        record.append(frame.begin(), frame.end());
        for (std::string_view rest = record; !rest.empty();) {
            const ssize_t bytes = ::send(descriptor(), rest.data(), rest.size(), MSG_NOSIGNAL);
            if (bytes >= 0) {
                rest.remove_prefix(static_cast<std::size_t>(bytes));
            } else if (errno != EINTR) {
                shutdown(descriptor(), SHUT_RDWR);  // Nothing can follow a part of a frame
                return false;
            }
        }
        return true;
    }

  private:
    static constexpr std::size_t kLengthBytes = 4;

    File socket_;
    std::vector<u8> buffer_ = std::vector<u8>(kLengthBytes + kLongestOutsideFrame);
    std::size_t held_ = 0;  ///< Of a frame that is not whole yet
};

class TapDevice final : public OutsidePeer {
  public:
    explicit TapDevice(const std::string& name) : device_("/dev/net/tun", O_RDWR | O_NONBLOCK) {
        ifreq request{};
        name.copy(request.ifr_name, IFNAMSIZ - 1);
        request.ifr_flags = IFF_TAP | IFF_NO_PI;
        require_call(ioctl(descriptor(), TUNSETIFF, &request) == 0, "attach to the TAP device " + name);
    }

    [[nodiscard]] int descriptor() const override { return device_.descriptor(); }

    bool receive(const Take& take) override {
        const ssize_t bytes = read(descriptor(), buffer_.data(), buffer_.size());
        if (bytes < 0) {
            return errno == EAGAIN;
        }
        take(std::span(buffer_).first(static_cast<std::size_t>(bytes)));
        return true;
    }

    bool send(std::span<const u8> frame) override {
        return write(descriptor(), frame.data(), frame.size()) >= 0;
    }

  private:
    File device_;
    std::vector<u8> buffer_ = std::vector<u8>(kLongestOutsideFrame);
};

}  // namespace

std::unique_ptr<OutsidePeer> open_peer(const std::string& where) {
    const std::string name = where.substr(where.find(':') + 1);
    if (where.starts_with("qemu:") && !name.empty()) {
        return std::make_unique<QemuStream>(name);
    }
    if (where.starts_with("tap:") && !name.empty()) {
        // The kernel would make a new device, which leads nowhere.
        require_call(if_nametoindex(name.c_str()) != 0, "find the TAP device " + name);
        return std::make_unique<TapDevice>(name);
    }
    throw InputError("--peer takes qemu:SOCKET or tap:NAME, not '" + where + "'");
}

}  // namespace stormsim::exec
