#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "models/hsi/host_command.h"
#include "testbenches/host/driver_memory.h"

namespace stormsim::i40iw {

/// The rings and buffers of one UDA QP and of its CQ: an ILQ or an IEQ. It maps its own memory and posts all
/// its receives. Its owner creates the CQ and the QP from `layout`, with WQEs of 32 bytes.
class DatagramQueue {
  public:
    struct Sizes {
        u32 send_entries = 256;  ///< These two are powers of two, and at least four
        u32 receive_entries = 1024;
        u32 buffer_bytes = kLargestRawFrame;  ///< The QP's MAXFRAMESIZE
    };

    /// Rings start on pages.
    struct Layout {
        HostAddress send_ring{};
        HostAddress receive_ring{};
        HostAddress qp_shadow{};
        HostAddress cq_ring{};
        HostAddress cq_shadow{};
        u32 cq_entries = 0;
    };

    /// The register writes. Each is the last thing that its caller does, so other threads may call meanwhile.
    struct Doorbells {
        std::function<void()> send;  ///< The QP's number to WQEALLOC
        std::function<void()> arm;   ///< The CQ's number to CQARM
    };

    DatagramQueue(DriverMemory& memory, const Sizes& sizes, Doorbells doorbells);

    [[nodiscard]] const Sizes& sizes() const { return sizes_; }
    [[nodiscard]] const Layout& layout() const { return layout_; }

    /// Copies a frame, to be sent by the next `flush`. The chip makes the checksums of TCP and its IP header.
    /// Throws VerbsError if no buffer could hold it.
    void enqueue(std::span<const u8> frame, bool loops_back = false);
    /// Posts as many frames as the ring has room for, and rings if there were any, which it returns.
    bool flush();
    void send(std::span<const u8> frame, bool loops_back = false) {
        enqueue(frame, loops_back);
        flush();
    }
    /// How many frames wait for room in the ring.
    [[nodiscard]] std::size_t backlog() const { return waiting_.size(); }

    /// Takes the CQEs that are new. Sends that have finished make room for `flush`.
    void reap();
    /// Reaps, and gives the oldest frame that has come. Its buffer is posted again.
    std::optional<std::vector<u8>> receive();
    /// Asks for an event at the next CQE, or at once if one has not been reaped.
    void arm();

  private:
    struct Outgoing {
        std::vector<u8> frame;
        bool loops_back;
    };

    void post_receive();
    void post_send(const Outgoing& outgoing);

    DriverMemory& memory_;
    Sizes sizes_;
    Doorbells doorbells_;
    Layout layout_;
    HostAddress send_buffers_;
    HostAddress receive_buffers_;
    std::deque<Outgoing> waiting_;
    std::deque<u32> arrived_;  ///< The sizes of frames that are still in their buffers; zero after an error
    u64 sends_posted_ = 0;
    u64 sends_finished_ = 0;
    u64 receives_posted_ = 0;
    u64 cqes_taken_ = 0;
    u32 arm_sequence_ = 0;
};

}  // namespace stormsim::i40iw
