#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "testbenches/host/driver_memory.h"
#include "testbenches/host/host_memory.h"

namespace stormsim {

/// Simulated host memory: separate mappings, whose frames take real memory only while they hold data.
class SparseMemory final : public HostMemory, public DriverMemory {
  public:
    /// Also the alignment of each mapping, so that an address names its mapping without a search.
    static constexpr u64 kLargestMapping = u64{1} << 40U;

    /// Is told the address of the last byte of each write from the bus, after it.
    using EndWatcher = std::function<void(HostAddress last)>;

    /// Is shown each store of the processor's.
    using StoreWatcher = std::function<void(HostAddress, std::span<const u8>)>;

    /// A whole number of frames, which many mappings can share.
    using FramePattern = std::shared_ptr<const std::vector<u8>>;

    HostAddress map(u64 bytes) override { return map(bytes, nullptr); }
    /// A frame that the bus fills with a copy of one of `expected` takes no real memory.
    HostAddress map(u64 bytes, FramePattern expected);
    /// Read-only memory in which `pattern`, a whole number of frames, repeats.
    HostAddress map_repeating(u64 bytes, std::vector<u8> pattern);
    HostAddress map_repeating(u64 bytes, FramePattern pattern);
    /// Addresses for memory that is not ours, such as a real program's. The bus and `store` reach it.
    HostAddress map_outside(u64 bytes, HostMemory& memory);
    void unmap(HostAddress base) override;
    [[nodiscard]] u64 largest_heap() const override { return kLargestMapping; }
    void watch(HostAddress base, Watcher watcher) override;
    void watch_ends(HostAddress base, EndWatcher watcher);
    /// What has been written so far counts as stored now.
    void watch_stores(StoreWatcher watcher);
    [[nodiscard]] bool watches_stores() const { return static_cast<bool>(store_watcher_); }
    /// Shows the watcher a store to outside memory.
    void note_store(HostAddress address, std::span<const u8> bytes) const { store_watcher_(address, bytes); }

    [[nodiscard]] bool read(HostAddress address, std::span<u8> bytes) const override;
    [[nodiscard]] bool write(HostAddress address, std::span<const u8> bytes) override;

    /// It lends single frames that hold data, and for writing only those that nobody watches.
    [[nodiscard]] bool can_lend(HostAddress address, bool for_writing) const override;
    Loan lend(HostAddress address) override;
    void on_recall(const Recall& recall) override { recall_ = recall; }

    // The processor's accesses. They throw std::out_of_range where the bus would get an error.

    void load(HostAddress address, std::span<u8> bytes) const override;
    void store(HostAddress address, std::span<const u8> bytes) override;
    [[nodiscard]] std::span<const u8> view(HostAddress address) const override;
    /// Zeroes bytes, and releases each frame that this leaves empty.
    void clear(HostAddress address, u64 bytes) override;
    /// The same, but it counts as a store.
    void store_zeros(HostAddress address, u64 bytes) override;

    [[nodiscard]] u64 frames_in_use() const { return frames_.size() - free_frames_.size(); }

  private:
    static constexpr u64 kLineBytes = kFrameBytes / 64;

    struct alignas(kLineBytes) Frame : std::array<u8, kFrameBytes> {
        u64 written_lines;  ///< A bit for each line that may hold more than zeros
    };

    struct Mapping {
        u64 bytes = 0;
        std::vector<Frame*> frames;  ///< A frame that is null, or beyond the end, is all zeros
        HostMemory* outside = nullptr;
        FramePattern pattern;
        FramePattern expected;
        std::vector<u8> copies;  ///< For a null frame: one more than the frame of `expected` that it equals
        Watcher watcher;
        EndWatcher end_watcher;
        bool lent = false;
    };

    static constexpr Frame kEmptyFrame{};

    [[nodiscard]] bool is_mapped(HostAddress address, u64 bytes) const;
    [[nodiscard]] bool is_writable(HostAddress address, u64 bytes) const;
    Mapping& mapping_at(HostAddress address) { return mappings_[raw(address) / kLargestMapping]; }
    static std::span<const u8> rest_of_frame(const Mapping& mapping, u64 offset);
    Frame& backed_frame(Mapping& mapping, u64 index);
    static bool is_copy(const Mapping& mapping, u64 index);
    void release_if_expected(Mapping& mapping, u64 index);
    void recall(HostAddress address);
    static bool is_empty(Frame& frame);
    void copy_in(HostAddress address, std::span<const u8> bytes);

    std::vector<Mapping> mappings_{1};  ///< The first stays empty, so that null is unmapped
    std::deque<Frame> frames_;
    std::vector<Frame*> free_frames_;  ///< Zeroed
    StoreWatcher store_watcher_;
    Recall recall_;
};

}  // namespace stormsim
