#pragma once

#include "testbenches/host/address_space.h"
#include "testbenches/host/platform.h"
#include "testbenches/host/qed/work_ring.h"

namespace stormsim::qed {

/// libqedr accepts this many SGEs in a send request, though the chip serves only kMostSges.
inline constexpr u32 kMostPostedSges = kMostSendElements;
inline constexpr u32 kLargestSendWqe = (kSendHeaderElements + kMostPostedSges) * kElementBytes;
inline constexpr u32 kLargestReceiveWqe = kMostSges * kElementBytes;
/// Producers and consumers have 16 bits, and must stay less than half their range apart.
inline constexpr u32 kDeepestQueue = 0x7fff;

/// The data path of one QP, which writes WQEs and doorbells and reads CQEs as libqedr does.
class QueuePair {
  public:
    /// The id of the completion, with status General, that reports a CQE which fits no posted request.
    static constexpr u64 kUnknownRequest = ~u64{0};

    struct Harvest {
        u32 completions = 0;
        bool consumed = true;  ///< False if the CQE holds more than there was room for
    };

    QueuePair(Platform& platform, const AddressSpace& application, u32 index, WorkRing send, WorkRing receive,
              bool signal_all);

    void allow_sends() { takes_sends_ = true; }
    PostResult post_send(std::span<const SendRequest> requests);
    PostResult post_recv(std::span<const ReceiveRequest> requests);

    /// Turns a CQE of this QP into completions. There must be room for one.
    Harvest harvest(const u8* cqe, std::span<Completion> room);

  private:
    Refusal write_send(const SendRequest& request);
    u32 write_inline_data(std::span<const Sge> sges, u8* elements) const;
    Refusal write_receive(const ReceiveRequest& request);
    void ring_doorbell(u32 offset, u32 cid, const WorkRing& ring);

    Harvest harvest_range(WorkRing& ring, u32 requests, Status status, std::span<Completion> room);
    [[nodiscard]] Completion completion_of(const WorkRing::Posted& request, Status status) const;

    Platform& platform_;
    const AddressSpace& application_;
    u32 index_;
    WorkRing send_;
    WorkRing receive_;
    bool signal_all_;
    bool takes_sends_ = false;
    u8 previous_elements_ = 0;
};

}  // namespace stormsim::qed
