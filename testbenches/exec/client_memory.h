#pragma once

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "models/io/file.h"
#include "testbenches/host/sparse_memory.h"

namespace stormsim::exec {

class ClientRange;

/// The ranges of programs' memory that one NIC can reach.
struct ClientRanges {
    SparseMemory& bus;
    u64 page_bytes;
    std::set<ClientRange*> all{};
    /// If set, it is called before a program can see a write, and told whether one is likely to wait for
    /// that.
    std::function<void(bool)> before_write{};

    /// Does nothing unless a trace is recorded. A trace needs the programs' stores, which nobody sees, so the
    /// chip then reads a copy, and this brings it up to date.
    void catch_up() const;
};

/// Memory that a program has registered, and the only kind of a program's that has bus addresses.
class ClientRange final : public ApplicationMemory, HostMemory {
  public:
    struct Use {
        bool writable = false;
        /// The byte of each write, counted from its end, on which a program may be polling. It lands last.
        u32 flag_from_end = 1;
        /// The chip reads it while the program may be writing, and trusts an entry whose valid bit is set.
        bool has_valid_bits = false;
    };

    /// `memory` is the program's /proc/self/mem. Throws CommandError unless both ends of the range are
    /// mapped.
    ClientRange(ClientRanges& ranges, std::shared_ptr<const File> memory, VirtualAddress start, u64 bytes,
                Use use);
    ~ClientRange() override;
    ClientRange(const ClientRange&) = delete;
    ClientRange& operator=(const ClientRange&) = delete;

    [[nodiscard]] VirtualAddress start() const { return start_; }
    [[nodiscard]] HostAddress bus_address() const { return translate(start_); }
    [[nodiscard]] u64 size() const { return bytes_; }

    [[nodiscard]] u64 page_bytes() const override { return ranges_.page_bytes; }
    [[nodiscard]] bool contains(VirtualAddress address, u64 bytes) const override;
    [[nodiscard]] HostAddress translate(VirtualAddress address) const override;
    void read(VirtualAddress address, std::span<u8> bytes) const override;

    void catch_up();

  private:
    [[nodiscard]] bool read(HostAddress address, std::span<u8> bytes) const override;
    [[nodiscard]] bool write(HostAddress address, std::span<const u8> bytes) override;
    [[nodiscard]] VirtualAddress virtual_of(HostAddress address) const;
    [[nodiscard]] bool seems_to_end_message(VirtualAddress address, u64 bytes);
    [[nodiscard]] bool fetch(VirtualAddress address, std::span<u8> bytes) const;
    [[nodiscard]] bool deliver(VirtualAddress address, std::span<const u8> bytes) const;

    ClientRanges& ranges_;
    std::shared_ptr<const File> memory_;
    VirtualAddress start_;
    u64 bytes_;
    Use use_;
    VirtualAddress first_page_;
    HostAddress base_{};
    VirtualAddress write_end_{};  ///< Of the latest
    VirtualAddress run_end_{};    ///< Of the latest run of adjacent writes that is over
    std::vector<u8> copy_;        ///< Empty unless a trace is recorded
};

}  // namespace stormsim::exec
