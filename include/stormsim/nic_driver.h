#pragma once

// Host software for a Nic, for platforms that bring none. docs/library.md is the manual.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "stormsim/nic.h"

namespace stormsim {

/// The driver of any personality, behind a few verbs for reliable connections. It reaches the chip only
/// through its sockets and memory. Call it from SystemC threads: calls wait for the chip, and throw
/// std::runtime_error if it or the driver refuses.
class NicDriver : public sc_core::sc_module {
  public:
    /// Where things are in the platform.
    struct Placement {
        std::uint64_t bar_address = 0;  ///< As `mmio` reaches it
        /// RAM that is the driver's alone, for rings and contexts. The chip's DMA reaches it at
        /// `memory_address`, a multiple of 4 KiB. It must outlive the driver.
        unsigned char* memory = nullptr;
        std::uint64_t memory_address = 0;
        std::uint64_t memory_bytes = 0;
    };

    enum class Cq : std::uint32_t {};
    enum class Qp : std::uint32_t {};
    enum class Key : std::uint32_t {};
    enum class Operation { Send, Write, Read };

    /// Registered memory, by the address at which the chip's DMA reaches it.
    struct Buffer {
        std::uint64_t address = 0;
        std::uint32_t bytes = 0;
        Key key{};
    };

    struct Request {
        std::uint64_t id = 0;
        Operation operation = Operation::Send;
        Buffer local{};
        std::uint64_t remote_address = 0;  ///< This and the next, of a Write or a Read
        Key remote_key{};
    };

    struct Completion {
        std::uint64_t id = 0;
        Qp qp{};
        std::string status;  ///< As under `completions` in result.json
        std::uint32_t bytes = 0;

        [[nodiscard]] bool ok() const { return status == "success"; }
    };

    tlm::tlm_initiator_socket<> mmio{"mmio"};
    /// Takes the chip's interrupts at the addresses that they leave it with.
    tlm::tlm_target_socket<> interrupt{"interrupt"};

    /// It takes the settings of `nic`, and binds nothing.
    NicDriver(const sc_core::sc_module_name& name, const Nic& nic, const Placement& placement);
    ~NicDriver() override;

    /// Brings the chip up. It comes before every other call.
    void start();

    /// The key allows local and remote reads and writes, through any QP of this driver.
    Key register_memory(std::uint64_t address, std::uint64_t bytes);
    Cq create_cq(std::uint32_t entries);
    /// Each of its two queues holds `depth` requests, and every request completes on `cq`.
    Qp create_qp(Cq cq, std::uint32_t depth);
    /// Connects two new QPs. For iWARP this driver's opens the connection, over the wire.
    void connect(Qp qp, NicDriver& peer, Qp peer_qp);

    /// These are false if the queue is full.
    [[nodiscard]] bool post_send(Qp qp, const Request& request);
    [[nodiscard]] bool post_receive(Qp qp, std::uint64_t id, const Buffer& buffer);

    /// The oldest completion, if there is one. It takes no time.
    std::optional<Completion> poll(Cq cq);
    /// The same, but it sleeps until the chip's interrupt for one, or for `timeout`.
    std::optional<Completion> wait_for_completion(Cq cq, const sc_core::sc_time& timeout);

  private:
    struct Software;
    std::unique_ptr<Software> software_;
};

}  // namespace stormsim
