#pragma once

// What the kernel's driver for a personality says to its user-space provider: the parts of each command and
// answer that follow the common ones.

#include <optional>

#include "testbenches/exec/client_memory.h"
#include "testbenches/exec/device_file.h"
#include "testbenches/host/verbs.h"
#include "testbenches/system/system_config.h"

namespace stormsim::exec {

/// Memory that stays registered as long as its object.
using Ranges = std::vector<std::unique_ptr<ClientRange>>;

/// How the libraries know a device, and its limits.
struct Identity {
    u16 vendor = 0;
    u16 part = 0;
    u32 abi_version = 0;
    u32 sges = 0;
    u32 read_sges = 0;
    u32 inline_bytes = 0;
    u32 queue_depth = 0;
    bool has_srq = false;
    u32 pds = 0xffff;
    u32 own_ids = 0;  ///< Of QPs and of CQs, which the driver takes for itself
    /// The provider has laid out a QP for the SGEs and inline bytes that it asks for, and must not be given
    /// more.
    bool grants_as_asked = false;
    /// A program's number for a QP is the chip's index of it.
    bool numbers_by_index = false;
};

/// Throws InputError if the personality has no provider.
Identity identity_of(Personality personality, Protocol protocol);

struct Nic;

/// One for each open device. Every function may throw CommandError.
class Provider {
  public:
    Provider(Nic& nic, Client client) : nic_(nic), client_(std::move(client)) {}
    virtual ~Provider() = default;

    // These read the provider's part of a command, and say where it keeps the queues.
    virtual UserCq read_cq(Command& command, u32 entries, Ranges& kept) = 0;
    virtual void read_qp(Command& command, QpAttributes& attributes, Ranges& kept) = 0;
    virtual UserSrq read_srq(Command& /*command*/, Ranges& /*kept*/) { throw CommandError(EOPNOTSUPP); }

    /// If a registration only announces the memory of a queue, and so is to have no key: its handle.
    virtual std::optional<u32> register_queue(Command& /*command*/, u64 /*start*/, u64 /*bytes*/) {
        return std::nullopt;
    }
    /// False unless the handle is of such a registration.
    virtual bool deregister_queue(u32 /*handle*/) { return false; }
    /// The extended command to modify a QP, of which only the provider's part is left.
    virtual void modify_qp_extended(Command& /*command*/, QpNumber /*qp*/) { throw CommandError(EOPNOTSUPP); }

    // These add its part of an answer.
    virtual void answer_context(Command& command) = 0;
    virtual void answer_pd(Command& command, PdNumber pd) = 0;
    virtual void answer_cq(Command& command, CqNumber cq) = 0;
    virtual void answer_qp(Command& command, QpNumber qp) = 0;
    virtual void answer_srq(Command& /*command*/, SrqNumber /*srq*/) {}

    /// Where in the BAR a store to the mapped page goes, if anywhere.
    [[nodiscard]] virtual std::optional<u32> bar_offset(u64 offset) const = 0;

    /// Where the burst of stores ends that this one begins, if it begins one.
    [[nodiscard]] virtual u64 end_of_burst(u64 /*offset*/, std::span<const u8> /*bytes*/) const { return 0; }

  protected:
    /// Registers a range, and adds it to `kept`.
    ClientRange& keep(Ranges& kept, u64 start, u64 bytes, ClientRange::Use use = {});

    Nic& nic_;  // NOLINT(misc-non-private-member-variables-in-classes)

  private:
    Client client_;
};

std::unique_ptr<Provider> make_provider(Nic& nic, const Client& client);
std::unique_ptr<Provider> make_qedr_provider(Nic& nic, const Client& client);
Identity qedr_identity(Protocol protocol);
std::unique_ptr<Provider> make_irdma_provider(Nic& nic, const Client& client);
Identity irdma_identity();

}  // namespace stormsim::exec
