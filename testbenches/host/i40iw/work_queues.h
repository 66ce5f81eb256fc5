#pragma once

// A QP's send and receive queues, as Debian's libirdma writes them.

#include <deque>

#include "models/hsi/i40iw/rings.h"
#include "testbenches/host/device.h"
#include "testbenches/host/range_allocator.h"

namespace stormsim::i40iw {

/// What the queues of one function share. It outlives them.
struct QueueHost {
    const DeviceSurroundings& host;
    u32 user_page = 0;  ///< The offset of the doorbell page, for `Platform::write_bar`
    /// As the v26 library does, ring only if the shadow area shows that the chip may have stopped.
    bool skips_doorbells = false;
    /// Has the chip flush a QP's send queue, or else its receive queue, once more, with
    /// `flush_code(Cause::None)`. It must not wait.
    std::function<void(u32 qp_index, bool sends)> flush_again{};
};

/// The size of every receive WQE, for the QP's context.
inline constexpr u32 kReceiveWqeBytes = kLargestReceiveWqe;
inline constexpr u32 kQuantaPerReceive = kReceiveWqeBytes / kQuantumBytes;
/// libirdma spoils the valid bits of this many quanta at once, as far again ahead of its head.
inline constexpr u32 kClearedQuanta = 128;

/// Powers of two, and at least 128. Throws VerbsError if a queue is too deep.
RingSizes ring_sizes_for(const QpAttributes& attributes);
/// Of a send WQE's fragments or inline data.
u32 most_send_body(const QpAttributes& attributes);

class I40iwWorkQueues final : public WorkQueues {
  public:
    /// Clears the rings, and the kShadowBytes at `shadow`.
    I40iwWorkQueues(const QueueHost& shared, u32 index, const QpAttributes& attributes,
                    const QpSettings& settings, HostAddress shadow);
    I40iwWorkQueues(const I40iwWorkQueues&) = delete;
    I40iwWorkQueues& operator=(const I40iwWorkQueues&) = delete;
    ~I40iwWorkQueues() override;

    PostResult post_send(std::span<const SendRequest> requests) override;
    PostResult post_recv(std::span<const ReceiveRequest> requests) override;
    void post_first(const FirstRequest& request) override;

    struct Reaped {
        std::optional<Completion> completion;
        bool was_last = true;  ///< If not, the CQE is a flush that has more to report
    };
    /// Retires what a CQE completes, but not a receive of an SRQ. Throws VerbsError if that was not posted.
    Reaped reap(const u8* cqe);

  private:
    struct Posted {
        u64 id = 0;
        u32 index = 0;  ///< In quanta
        u32 bytes = 0;
        CompletionKind kind{};
        std::optional<Lease> page_list{};
    };

    struct Ring {
        HostAddress base{};
        u32 quanta = 0;
        u32 depth = 0;
        u64 head = 0;  ///< Counts quanta through every pass
        std::deque<Posted> posted{};
        bool flushed = false;
        bool flush_consumed = false;  ///< No flush CQE is there or on its way

        [[nodiscard]] u32 index() const { return static_cast<u32>(head % quanta); }
        [[nodiscard]] bool polarity() const { return head / quanta % 2 == 0; }
        [[nodiscard]] HostAddress at(u64 quantum) const { return base + quantum % quanta * kQuantumBytes; }
    };

    Refusal write(const SendRequest& request);
    Refusal write(const ReceiveRequest& request);
    void write_registration(const SendRequest& request, u8* wqe, Posted& posted);
    /// Returns its index. `body_bytes` counts its fragments or inline data.
    u32 push_send(u8* wqe, u32 body_bytes);
    void ring_doorbell(u64 old_head) const;
    void flush_if_late(Ring& ring);
    static Reaped reap_flush(Ring& ring, const u8* cqe);
    /// Retires the oldest request.
    static Completion report(Ring& ring, const u8* cqe);

    const QueueHost& shared_;
    u32 index_;
    HostAddress shadow_;
    u32 most_send_body_;
    bool signal_all_;
    HostAddress page_lists_{};  ///< Mapped for the first fast registration
    RangeAllocator page_list_space_;
    Ring send_;
    Ring receive_;
};

}  // namespace stormsim::i40iw
