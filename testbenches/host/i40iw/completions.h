#pragma once

// CQs, as Debian's libirdma polls and arms them.

#include "testbenches/host/i40iw/work_queues.h"

namespace stormsim::i40iw {

/// The size of a ring that holds so many CQEs. Throws VerbsError if there is none.
u32 cq_ring_entries(u32 completions);

/// The entries of any CQ, and its shadow area. The control queue's and a UDA QP's need no more.
class CqeRing {
  public:
    /// The ring must be zeros. It clears the kShadowBytes at `shadow`.
    CqeRing(const QueueHost& shared, CqNumber number, HostAddress ring, u32 entries, HostAddress shadow);

    /// The oldest CQE, or null. It is valid until the next change to memory.
    [[nodiscard]] const u8* front();
    void pop();
    /// Replaces the code of the oldest CQE.
    void rewrite_code(u32 code);
    void arm(bool solicited_only);

    /// Call it once the chip has moved to this ring. What is left in the old one comes first, and then
    /// `drained` is called.
    void resize(HostAddress ring, u32 entries, std::function<void()> drained = {});

  private:
    struct Successor {
        HostAddress ring;
        u32 entries;
        std::function<void()> drained;
    };

    [[nodiscard]] HostAddress current() const { return ring_ + u64{slot_} * Cqe::kBytes; }
    void store_shadow(u32 offset);

    const QueueHost& shared_;
    CqNumber number_;
    HostAddress ring_;
    u32 entries_;
    HostAddress shadow_address_;
    alignas(8) u8 shadow_[CqShadow::kUsedBytes] = {};
    u32 slot_ = 0;
    bool polarity_ = true;
    std::deque<Successor> successors_;
};

class I40iwCq final : public CompletionRing {
  public:
    /// `entries` is the size of the ring; see CqeRing.
    I40iwCq(const QueueHost& shared, CqNumber number, HostAddress ring, u32 entries, HostAddress shadow)
        : host_(shared.host), entries_(shared, number, ring, entries, shadow) {}

    u32 poll(std::span<Completion> completions) override;
    void arm(bool solicited_only) override;
    /// This is not CQACK, which belongs to the CEQ's interrupt.
    void acknowledge_event() override;

    CqeRing& entries() { return entries_; }

  private:
    std::optional<Completion> reap_shared(const u8* cqe, bool qp_lives) const;

    const DeviceSurroundings& host_;
    CqeRing entries_;
    u32 armings_ = 0;  ///< Since the last event
    bool armed_for_any_ = false;
    std::optional<bool> deferred_;  ///< The `solicited_only` of an arming that waits for the event
};

/// What a CQE says, less what only its request knows.
Completion completion_in(const u8* cqe);

}  // namespace stormsim::i40iw
