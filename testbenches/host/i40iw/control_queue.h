#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "models/hsi/i40iw/bar.h"
#include "models/hsi/i40iw/context.h"
#include "testbenches/host/driver_memory.h"
#include "testbenches/host/platform.h"

namespace stormsim::i40iw {

/// One command, built field by field. The queue sets its valid bit.
struct ControlWqe {
    explicit ControlWqe(cqp::Opcode opcode) { cqp::Command::opcode.set(bytes, raw(opcode)); }

    template <class Field, class Value>
    ControlWqe& with(Field field, Value value) {
        field.set(bytes, static_cast<u64>(value));
        return *this;
    }

    alignas(8) u8 bytes[cqp::Command::kBytes] = {};
};

struct ControlResult {
    cqp::Error error = cqp::Error::None;
    u32 value = 0;  ///< Only a CQE has one

    [[nodiscard]] bool ok() const { return error == cqp::Error::None; }
};

/// The control queue (CQP) of the platform's function. The chip runs its commands in order.
class ControlQueue {
  public:
    using Done = std::function<void(ControlResult)>;

    struct Settings {
        u32 entries = cqp::kMostCommands;  ///< A power of two
        cqp::Profile profile = cqp::Profile::Default;
        u32 virtual_functions = 0;
        cqp::ConnectionDefaults defaults{};
    };

    ControlQueue(Platform& platform, DriverMemory& memory, const Settings& settings);

    /// The cqp::HostContext, which is ready for `open`.
    [[nodiscard]] HostAddress context() const { return context_; }
    [[nodiscard]] HostAddress ring() const { return ring_; }

    /// Gives the chip the context, and polls CCQPSTATUS. False if the chip refused it.
    [[nodiscard]] bool open();
    /// From the next command on, results come as CQEs and not through CQPTAIL. `reap` gives the new ones to
    /// `take`, and `execute` polls with it.
    void use_cq(std::function<void()> reap) { reap_ = std::move(reap); }
    /// From now on the interrupt reaps.
    void use_interrupts() { polls_ = false; }
    void take(const u8* cqe);

    /// Never waits, and leaves the command for `flush`. `done` must not wait.
    void enqueue(const ControlWqe& wqe, Done done = {});
    /// Calls `then` once every command so far has ended, which may be at once.
    void after_all(std::function<void()> then);
    /// Posts what the ring has room for. It stalls while the BAR pushes back.
    void flush();

    /// Waits for the result. Throws VerbsError if it polls, and there is none in time.
    ControlResult execute(const ControlWqe& wqe);
    /// The same, but returns the value and throws VerbsError on a refusal.
    u32 require(const ControlWqe& wqe);
    /// Waits until every command so far has ended.
    void settle();

    [[nodiscard]] bool is_idle() const { return pending_.empty(); }

  private:
    struct Pending {
        ControlWqe wqe;
        Done done;
        std::vector<std::function<void()>> followers{};
    };

    /// Sleeps between tries, as Linux does. Throws VerbsError if `is_done` never is.
    void poll(const std::function<bool()>& is_done);
    void read_tail();
    void finish(ControlResult result);

    Platform& platform_;
    DriverMemory& memory_;
    bar::Registers registers_;
    u32 entries_;
    HostAddress ring_;
    HostAddress context_;
    std::function<void()> reap_;
    bool polls_ = true;
    std::deque<Pending> pending_;  ///< Those that are posted come first
    u64 posted_ = 0;
    u64 ended_ = 0;
};

/// Throws VerbsError unless the command succeeded.
void require_success(const ControlWqe& wqe, ControlResult result);

}  // namespace stormsim::i40iw
