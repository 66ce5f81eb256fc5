#pragma once

// The data path of the Everest personality.

#include "models/hsi/everest/rings.h"
#include "testbenches/host/device.h"
#include "testbenches/host/host_ring.h"

namespace stormsim::everest {

/// The error that a code stands for. Where several share it, the queue and the kind of request decide.
Cause cause_of(Code code, QueueType queue, bool changes_key = false);

RingSizes ring_sizes_for(const QpAttributes& attributes);

class EverestQueues final : public WorkQueues {
  public:
    EverestQueues(const DeviceSurroundings& host, u32 index, const QpAttributes& attributes,
                  const QpSettings& settings);

    PostResult post_send(std::span<const SendRequest> requests) override;
    PostResult post_recv(std::span<const ReceiveRequest> requests) override;

    struct Reaped {
        std::optional<Completion> completion;
        bool was_last = true;
    };
    /// Retires the oldest of the requests that a CQE completes. Throws VerbsError if it names too many.
    Reaped reap(const u8* cqe);

  private:
    template <class Request>
    PostResult post(std::span<const Request> requests, const HostRing& ring);
    Refusal write(const SendRequest& request);
    Refusal write(const ReceiveRequest& request);
    void write_key_change(const SendRequest& request, u8* wqe) const;

    const DeviceSurroundings& host_;
    u32 index_;
    HostRing send_;
    HostRing receive_;
    u32 receive_slots_;
    bool signal_all_;
};

class EverestCq final : public CompletionRing {
  public:
    EverestCq(const DeviceSurroundings& host, CqNumber number, const CqSettings& settings)
        : host_(host), number_(number), ring_(settings.ring), entries_(settings.entries) {}

    u32 poll(std::span<Completion> completions) override;
    void arm(bool solicited_only) override { ring_doorbell(!solicited_only, solicited_only); }
    void acknowledge_event() override {}

  private:
    void ring_doorbell(bool arm_any, bool arm_solicited) const;

    const DeviceSurroundings& host_;
    CqNumber number_;
    HostAddress ring_;
    u32 entries_;
    u64 consumed_ = 0;
};

}  // namespace stormsim::everest
