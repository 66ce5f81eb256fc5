#include "testbenches/exec/listener.h"

#include <fmt/core.h>
#include <sys/un.h>
#include <unistd.h>

#include <deque>
#include <systemc>

#include "testbenches/exec/packets.h"
#include "testbenches/exec/protocol.h"
#include "testbenches/system/testbed.h"

namespace stormsim::exec {

class Listener::Link {
  public:
    Link(Listener& listener, int socket, pid_t pid)
        : listener_(listener), socket_(socket, "a program's socket"), client_{pid} {}

    /// Until the program closes it.
    void serve() {
        for (;;) {
            Request request;
            int descriptor = -1;
            const ssize_t bytes =
                receive_packet(socket_.descriptor(), request, body_, descriptor, MSG_DONTWAIT);
            if (descriptor >= 0) {
                client_.memory = std::make_shared<const File>(descriptor, "a program's memory");
            }
            if (bytes >= 0) {
                act_on(request, std::span(body_).first(bytes));
            } else if (errno == EAGAIN) {
                await_packet();
            } else {
                break;
            }
        }
        if (file_) {
            file_->release();
            --listener_.files_open_;
        }
    }

  private:
    void await_packet() {
        // Each store takes microseconds to reach us. Simulated time must not pass between those of a burst.
        constexpr int kPatienceMilliseconds = 1000;
        if (pollfd next{.fd = socket_.descriptor(), .events = POLLIN};
            file_ && file_->is_in_burst() && poll(&next, 1, kPatienceMilliseconds) > 0) {
            return;
        }
        Gate& gate = listener_.gate_;
        gate.watch(socket_.descriptor(), [this, &gate] {
            gate.forget(socket_.descriptor());
            readable_.notify(sc_core::SC_ZERO_TIME);
        });
        sc_core::wait(readable_);
    }

    void act_on(const Request& request, std::span<const u8> body) {
        if (request.kind == RequestKind::Lifeline) {
            return;
        }
        listener_.gate_.on_resuming();
        if (request.kind == RequestKind::Doorbell) {
            if (file_ && (request.bytes == 4 || request.bytes == 8)) {
                file_->ring(request.place, {reinterpret_cast<const u8*>(&request.value), request.bytes});
            }
            return;
        }
        Command command(body);
        if (const int error = execute(request, command); error != 0) {
            send_packet(socket_.descriptor(), Reply{.error = error});
        } else {
            const std::size_t bytes = lesser(command.room, command.answer.size());
            send_packet(socket_.descriptor(), Reply{.response = command.response},
                        std::span(command.answer).first(bytes), command.descriptor);
        }
    }

    /// Returns an errno, or zero.
    int execute(const Request& request, Command& command) {
        try {
            if (request.kind == RequestKind::Open && !file_ && client_.memory) {
                file_ = listener_.open_(static_cast<u32>(request.place), client_);
                ++listener_.files_open_;
                command.descriptor = file_->descriptor();
            } else {
                refuse_unless(request.kind == RequestKind::Command && file_);
                file_->execute(command);
            }
            return 0;
        } catch (const CommandError& error) {
            return error.code().value();
        } catch (const VerbsError& error) {
            fmt::print(stderr, "stormsim: note: refused a command of process {}: {}\n", client_.pid,
                       error.what());
            return EINVAL;
        }
    }

    Listener& listener_;
    File socket_;
    Client client_;
    std::unique_ptr<DeviceFile> file_;
    std::array<u8, kLongestMessage> body_{};
    sc_core::sc_event readable_;
};

Listener::Listener(const std::filesystem::path& path, Gate& gate, Testbed& testbed, Open open)
    : socket_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), path),
      gate_(gate),
      testbed_(testbed),
      open_(std::move(open)) {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path.native().size() >= sizeof address.sun_path) {
        throw std::runtime_error(path.string() + " is too long for a socket; set TMPDIR to a shorter folder");
    }
    path.native().copy(address.sun_path, sizeof address.sun_path);
    if (bind(socket_.descriptor(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
        listen(socket_.descriptor(), SOMAXCONN) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot listen at " + path.string());
    }
    gate.watch(socket_.descriptor(), [this] { accept_client(); });
}

void Listener::accept_client() {
    const int socket = accept4(socket_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC);
    if (socket < 0 && errno == EAGAIN) {
        return;
    }
    ucred peer{};
    socklen_t bytes = sizeof peer;
    if (socket < 0 || getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot accept a program's connection");
    }
    if (peer.uid != geteuid()) {
        close(socket);
        return;
    }
    testbed_.spawn([this, socket, pid = peer.pid] { Link(*this, socket, pid).serve(); });
}

}  // namespace stormsim::exec
