#pragma once

// The data path of the nes personality.

#include "models/hsi/nes/rings.h"
#include "testbenches/host/device.h"
#include "testbenches/host/host_ring.h"

namespace stormsim::nes {

/// One WQE of a queue always stays free, and the send queue keeps another for the driver's first request.
inline constexpr u32 kDeepestSendQueue = 510;
inline constexpr u32 kDeepestReceiveQueue = 511;

/// Throws VerbsError if nes cannot serve such a QP.
RingSizes ring_sizes_for(const QpAttributes& attributes);

class NesQueues final : public WorkQueues {
  public:
    NesQueues(const DeviceSurroundings& host, u32 index, const QpAttributes& attributes,
              const QpSettings& settings);

    PostResult post_send(std::span<const SendRequest> requests) override;
    PostResult post_recv(std::span<const ReceiveRequest> requests) override;
    void post_first(const FirstRequest& request) override;

    [[nodiscard]] bool streams_first() const { return streams_first_; }
    /// Apart from `post_first`, because a doorbell may stall.
    void ring_for_first();

    struct Reaped {
        std::optional<Completion> completion;
        bool was_last = true;
    };
    /// Retires the oldest of the requests that a CQE completes. Throws VerbsError if it names none.
    Reaped reap(const u8* cqe);

  private:
    struct Queue {
        HostRing ring;
        u32 entries;
        u32 depth;
    };

    template <class Request>
    PostResult post(std::span<const Request> requests, bool sends);
    void ring_doorbell(bool sends, u32 count) const;
    Refusal write(const SendRequest& request);
    Refusal write(const ReceiveRequest& request);
    bool write_key_change(const SendRequest& request, u8* wqe) const;
    void push(Queue& queue, u8* wqe, const HostRing::Posted& request) const;

    const DeviceSurroundings& host_;
    u32 index_;
    u64 handle_;
    Queue send_;
    Queue receive_;
    bool signal_all_;
    bool holds_first_ = false;  ///< The oldest request of the send queue is the driver's
    bool owes_doorbell_ = false;
    bool streams_first_ = false;
};

class NesCq final : public CompletionRing {
  public:
    NesCq(const DeviceSurroundings& host, CqNumber number, const CqSettings& settings)
        : host_(host), number_(number), ring_(settings.ring), entries_(settings.entries) {}

    u32 poll(std::span<Completion> completions) override;
    void arm(bool solicited_only) override { ring_doorbell(0, !solicited_only, solicited_only); }
    void acknowledge_event() override {}

  private:
    void ring_doorbell(u32 count, bool arm_any, bool arm_solicited) const;

    const DeviceSurroundings& host_;
    CqNumber number_;
    HostAddress ring_;
    u32 entries_;
    u32 head_ = 0;
};

}  // namespace stormsim::nes
