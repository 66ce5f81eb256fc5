#pragma once

#include <map>

#include "models/hsi/i40iw/event_table.h"
#include "testbenches/host/device.h"
#include "testbenches/host/i40iw/control_queue.h"
#include "testbenches/host/i40iw/provider_queues.h"

namespace stormsim::i40iw {

/// Takes iWARP QPs through their states, on command and on the chip's events. None of it waits: it only
/// enqueues.
class QpControl {
  public:
    using Done = ControlQueue::Done;

    QpControl(const DeviceSurroundings& host, ControlQueue& control, const cqp::ConnectionDefaults& defaults)
        : host_(host),
          control_(control),
          defaults_(defaults),
          areas_(host.memory.map(kMostQps * kAreaBytes)) {}

    [[nodiscard]] HostAddress context_of(u32 index) const { return areas_ + index * kAreaBytes; }
    [[nodiscard]] HostAddress q2_of(u32 index) const { return context_of(index) + cqp::kQ2Alignment; }
    [[nodiscard]] HostAddress shadow_of(u32 index) const {
        return provided_.find_or(index, q2_of(index) + cqp::kQ2Alignment);
    }
    void place_shadow(u32 index, HostAddress shadow) { provided_.place(index, shadow); }
    /// A ModifyQp with the QP's own context.
    [[nodiscard]] ControlWqe modification(u32 index, cqp::IwarpState next) const;

    /// Where it leaves the TerminateRecords of the Terminates that come.
    void keep_terminates_at(HostAddress records) { terminates_ = records; }

    void create(u32 index, const QpSettings& settings, Done done);
    void offload(u32 index, const OffloadSettings& settings, u32 address_index, Done done);
    void reload(u32 index, HostAddress context, Done done);
    void close(u32 index, const CloseSettings& settings, Done done);
    void reset(u32 index, Done done);
    void destroy(u32 index, Done done);
    void flush_again(u32 index, bool sends);
    [[nodiscard]] bool is_flushed(u32 index) {
        const Qp* const qp = find(index);
        return qp != nullptr && qp->flushed;
    }

    /// Acts on an AEQE of a QP, and tells the sink what software is to hear.
    void take(const u8* aeqe, const EventRow& meaning);

  private:
    /// For a QP's context, its Q2 buffer and its shadow area.
    static constexpr u64 kAreaBytes = 1024;

    struct Qp {
        u64 handle = 0;
        bool has_srq = false;
        bool vendor_codes = false;
        bool terminating = false;
        bool owes_fin = false;  ///< Once its Terminate has been sent
        bool flushed = false;
        Cause send_failure = Cause::None;  ///< These two go to the oldest request of their queue
        Cause receive_failure = Cause::None;
    };

    using Frame = std::array<u8, cqp::kQ2Alignment - cqp::kQ2FrameOffset>;

    // qp_control.cpp
    Qp* find(u32 index);
    u32 arp_index_of(MacAddress mac);
    void flush(u32 index, Qp& qp);
    void terminate(u32 index, cqp::TerminateAction action, std::span<const u8> payload = {}, Done done = {});

    // qp_events.cpp
    void fail(u32 index, Qp& qp, const u8* aeqe, const EventRow& meaning, const DeviceEvent& event);
    u32 record_terminate(u32 index, const u8* aeqe);
    /// All zeros unless the event says that there is one.
    [[nodiscard]] Frame frame_of(u32 index, const u8* aeqe) const;
    void report_after_flush(u32 index, Qp& qp, const DeviceEvent& event);

    const DeviceSurroundings& host_;
    ControlQueue& control_;
    cqp::ConnectionDefaults defaults_;
    HostAddress areas_;
    ProviderShadows provided_;
    HostAddress terminates_{};
    std::vector<std::optional<Qp>> qps_;
    std::map<MacAddress, u32> arp_entries_;
};

}  // namespace stormsim::i40iw
