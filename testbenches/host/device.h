#pragma once

// What the driver needs of a personality: its formats, and nothing else. The driver owns the objects and
// their memory, and does all the waiting.

#include <memory>

#include "models/hsi/host_command.h"
#include "models/hsi/offload.h"
#include "testbenches/host/driver_memory.h"
#include "testbenches/host/platform.h"
#include "testbenches/host/shared_queue.h"

namespace stormsim {

class CommandQueue;
class FunctionPort;
class PrivateSpace;
namespace qed {
class DoorbellRecovery;
struct DirectWindow;
}  // namespace qed

/// What the driver itself posts, as the first request of a connection that it offloads. It is not signalled.
struct FirstRequest {
    Sge streamed{};  ///< Unless empty, the MPA Reply. Later requests then wait for the peer's first FPDU
    Rtr rtr = Rtr::None;
};

/// The send and receive queues of one QP.
class WorkQueues {
  public:
    virtual ~WorkQueues() = default;
    virtual PostResult post_send(std::span<const SendRequest> requests) = 0;
    virtual PostResult post_recv(std::span<const ReceiveRequest> requests) = 0;
    /// Where the device offloads. It comes before OffloadStream, and must not wait.
    virtual void post_first(const FirstRequest& /*request*/) {}
    /// For RoCE: tells a send queue that restarts after an error where its next request will be.
    virtual void locate_next_send(QpModification& /*restart*/) const {}
};

/// What the data path asks of the driver's tables.
class ObjectDirectory {
  public:
    virtual ~ObjectDirectory() = default;
    /// What the device made for the QP with this handle, or null if that has been destroyed.
    virtual WorkQueues* queues_of(u64 qp_handle) = 0;
    /// A CQE for a receive of this SRQ has been consumed, whether or not its QP still lives.
    virtual void reaped(SrqNumber srq) = 0;
    /// What `Device::make_srq` made, or null if that has been destroyed.
    virtual SharedQueue* shared_queue(SrqNumber /*srq*/) { return nullptr; }
    /// Where in the page-address table a key's list lies, if it has one.
    virtual std::optional<u32> first_page_of(Key /*key*/) { return std::nullopt; }
    /// Puts the page list of a fast registration that is being posted where the chip can read it.
    virtual HostAddress store_page_list(QpNumber qp, std::span<const HostAddress> pages) = 0;
};

class CompletionRing {
  public:
    virtual ~CompletionRing() = default;
    virtual u32 poll(std::span<Completion> completions) = 0;
    virtual void arm(bool solicited_only) = 0;
    /// Software has taken the event that arming asked for.
    virtual void acknowledge_event() = 0;
};

/// Of a passive open whose SYN the device answered.
struct Handshake {
    PeerSyn peer{};
    TcpSequence initial_sequence{};
};

struct DeviceEvent {
    AsyncEvent event = AsyncEvent::None;
    u64 handle = 0;
    Cause cause = Cause::None;
    u32 detail = 0;
    u16 vendor_code = 0;
    std::optional<Handshake> handshake{};  ///< If a raw frame is the segment that completes one
};

/// Takes what interrupts bring. None of these waits.
class DeviceSink {
  public:
    virtual ~DeviceSink() = default;
    virtual void command_ended(u32 echo, CommandResult result) = 0;
    virtual void cq_notified(u64 handle) = 0;
    /// Call it before the chip hears that the event is consumed.
    virtual void event_raised(const DeviceEvent& event) = 0;
};

/// What a device is made from. All of it outlives the device.
struct DeviceSurroundings {
    Platform& platform;
    DriverMemory& memory;
    const ApplicationMemory& application;
    ObjectDirectory& directory;
    DeviceSink& sink;
    Protocol protocol;
    qed::DirectWindow* direct = nullptr;  ///< These two are null unless they are in use
    qed::DoorbellRecovery* recovery = nullptr;
};

struct RingSizes {
    u32 send_bytes = 0;
    u32 receive_bytes = 0;
};

class Device {
  public:
    /// No command's settings are longer.
    static constexpr u32 kMostSettingsBytes = 256;
    static_assert(sizeof(OffloadSettings) <= kMostSettingsBytes);

    virtual ~Device() = default;

    /// Null if the function is set up through qed's registers.
    virtual FunctionPort* port() { return nullptr; }
    /// Creates the objects that the device needs for itself, before `start`. It may wait.
    virtual void prepare(PrivateSpace& /*private_memory*/) {}
    /// Those objects have the QP indices and CQ numbers below this.
    [[nodiscard]] virtual u32 own_ids() const { return 0; }
    /// Tells the chip where its commands are, and returns the settings for InitFunction.
    virtual FunctionSettings start() = 0;
    /// Hands whatever is new to the sink.
    virtual void serve_interrupt() = 0;

    /// How many commands may be outstanding.
    [[nodiscard]] virtual u32 command_slots() const = 0;
    /// Echoes count up, modulo `command_slots`. Another thread may call it while this one rings the doorbell.
    virtual void post_command(u32 echo, HostCommand command, u32 object, std::span<const u8> settings) = 0;
    /// Rings for whatever the calls that must not wait have left enqueued.
    virtual void flush() {}
    /// The same, and waits until the chip has done it.
    virtual void settle() {}

    /// The pages in which a region is listed. They are no larger than the host's.
    [[nodiscard]] virtual u64 page_bytes_for(u64 host_page_bytes) const { return host_page_bytes; }

    // Before each QP or CQ is created: where its provider keeps the shadow area, or null if it has no
    // provider.
    virtual void place_qp_shadow(u32 /*qp_index*/, HostAddress /*shadow*/) {}
    virtual void place_cq_shadow(CqNumber /*number*/, HostAddress /*shadow*/) {}

    /// Multiples of 16. Throws VerbsError if the personality cannot serve such a QP.
    [[nodiscard]] virtual RingSizes ring_sizes(const QpAttributes& attributes) const = 0;
    /// Whether the chip itself gives each QP its SpillRings.
    [[nodiscard]] virtual bool places_spill_rings() const { return false; }
    virtual std::unique_ptr<WorkQueues> make_queues(u32 qp_index, const QpAttributes& attributes,
                                                    const QpSettings& settings) = 0;

    [[nodiscard]] virtual u32 cqe_bytes() const = 0;
    [[nodiscard]] virtual u32 largest_cq() const { return kLargestCq; }
    /// The size of a ring that holds so many. Throws VerbsError if there is none.
    [[nodiscard]] virtual u32 cq_entries(u32 completions) const { return completions; }
    virtual std::unique_ptr<CompletionRing> make_cq(CqNumber number, const CqSettings& settings) = 0;
    /// Moves a CQ to another ring, and waits for that. `drained` is called when the old one has been polled
    /// empty.
    virtual void resize_cq(CqNumber /*number*/, CompletionRing& /*queue*/, const CqSettings& /*settings*/,
                           const std::function<void()>& /*drained*/) {
        throw VerbsError("this personality cannot resize a CQ");
    }

    /// Null if an SRQ has the format of hsi/shared_ring.h. It comes before CreateSrq.
    virtual std::unique_ptr<SharedQueue> make_srq(SrqNumber /*number*/, const SrqAttributes& /*attributes*/) {
        return nullptr;
    }

    /// Whether the host opens connections, through the raw queue and as far as MPA's start-up, and then gives
    /// them to the chip with OffloadStream.
    [[nodiscard]] virtual bool offloads() const { return false; }
    /// Makes settings what the context's format can express. The host offers only the options that survive.
    virtual void fit(OffloadSettings& /*settings*/) const {}
    /// The size of a QP's context, as UploadStream writes it.
    [[nodiscard]] virtual u32 context_bytes() const { return 0; }
    /// The host starts or stops wanting this path's segments. A listener's has no remote end. It must not
    /// wait.
    virtual void want_segments(const TcpPath& /*path*/, bool /*wanted*/) {}

    /// Whether a passive open goes through `answer_syn`, and takes no QP until its handshake is over.
    [[nodiscard]] virtual bool answers_syns() const { return false; }
    /// It must not wait, so it can only enqueue.
    virtual void answer_syn(const OpenSettings& /*settings*/, CommandQueue& /*commands*/) {}
};

}  // namespace stormsim
