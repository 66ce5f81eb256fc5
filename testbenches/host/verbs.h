#pragma once

// What host software sees of a NIC, whatever its personality. It follows libibverbs where it can.

#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "models/base/units.h"
#include "models/hsi/qp_control.h"
#include "testbenches/host/connections.h"

namespace stormsim {

/// The driver or the chip refused a control operation.
class VerbsError : public std::runtime_error {
  public:
    using std::runtime_error::runtime_error;
};

class ApplicationMemory;

// Queues that a user-space provider keeps. The driver then only sends the commands, and neither posts nor
// polls.

struct UserQueues {
    u64 handle = 0;  ///< What the provider wants back in CQEs
    HostAddress send_ring{};
    HostAddress receive_ring{};
    u32 send_bytes = 0;
    u32 receive_bytes = 0;
    HostAddress shadow{};  ///< i40iw's
};

struct UserCq {
    HostAddress ring{};
    u32 entries = 0;
    HostAddress shadow{};  ///< This and the next are i40iw's
    u64 handle = 0;
};

struct UserSrq {
    HostAddress ring{};
    HostAddress producers{};
    u32 ring_bytes = 0;
};

struct QpAttributes {
    PdNumber pd{};
    CqNumber send_cq{};
    CqNumber receive_cq{};
    u32 send_depth = 16;  ///< This many requests always fit, whatever their size
    u32 receive_depth = 16;
    bool signal_all = false;
    u8 outbound_reads = kMostReads;  ///< The highest limits that `connect_qp` may then set
    u8 inbound_reads = kMostReads;
    /// The most that a request will have. Less makes the rings smaller. An atomic takes the room of two SGEs.
    u32 sges = ~u32{0};
    u32 inline_bytes = kMostInlineBytes;
    SrqNumber srq = SrqNumber::None;  ///< If there is one, receives come from it
    QpRights rights = QpRights::Bind;
    QpType type = QpType::Rc;  ///< iWARP has only RC
    /// Of an XrcReceive QP, which has no queues, CQs or PD. An XrcSend QP has no receive queue.
    XrcDomain domain = XrcDomain::None;
    std::optional<UserQueues> user{};
};

/// For `modify_qp`. What is absent stays as it is. As in libibverbs, each change of state needs some
/// attributes and allows some others.
struct QpChange {
    QpPhase phase = QpPhase::Init;
    std::optional<Access> access{};
    std::optional<Key> queue_key{};
    std::optional<RocePath> path{};
    std::optional<u8> mtu_log2{};
    std::optional<Psn> receive_psn{};
    std::optional<u8> inbound_read_limit{};
    std::optional<u8> rnr_timer_code{};
    std::optional<Psn> send_psn{};
    std::optional<u8> outbound_read_limit{};
    std::optional<u32> ack_timeout_microseconds{};
    std::optional<u8> retries{};
    std::optional<u8> rnr_retries{};
    std::optional<u16> ack_interval{};  ///< Never needed; 16 at first
    bool report_drained = true;         ///< With SendDrain
};

struct RegionAttributes {
    PdNumber pd{};
    VirtualAddress address{};
    u64 bytes = 0;
    Access access = Access::None;
    std::optional<VirtualAddress> io_address{};  ///< What requests call its first byte, if not `address`
    std::optional<Key> key{};                    ///< One that it must have
    bool shared = false;                         ///< Then it cannot be invalidated
    const ApplicationMemory* memory = nullptr;   ///< That `address` is in, if not the driver's own
};

struct SrqAttributes {
    PdNumber pd{};
    u32 depth = 16;
    u32 sges = 2;
    u32 limit = 0;                       ///< One event comes when fewer receives than this are left
    XrcDomain domain = XrcDomain::None;  ///< If there is one, peers' XRC requests name the SRQ by its number
    CqNumber cq{};                       ///< For their receives
    bool report_empty = false;           ///< Asks for AsyncEvent::SrqEmpty
    std::optional<UserSrq> user{};
};

/// What a bind or a fast registration makes of `SendRequest::key`.
struct KeyChange {
    VirtualAddress address{};
    u64 bytes = 0;
    Access access = Access::None;
    bool zero_based = false;
    Key region{};                          ///< Of a bind
    std::span<const HostAddress> pages{};  ///< This and the rest, of a fast registration
    u8 page_log2 = 12;
    u32 first_offset = 0;
};

/// The values are Operation's. A post of one that the personality lacks is refused.
enum class SendOpcode : u8 {
    Write,
    Read,
    Send,
    BindWindow,
    LocalInvalidate,
    FastRegister,
    Terminate,
    CompareSwap = raw(Operation::CompareSwap),
    FetchAdd
};
constexpr SendOpcode send_opcode(Operation operation) { return SendOpcode{raw(operation)}; }

// The storms have records of the same names.
inline namespace verbs_api {

struct SendRequest {
    u64 id = 0;
    SendOpcode opcode = SendOpcode::Send;
    std::span<const Sge> sges;
    VirtualAddress remote_address{};
    Key remote_key{};
    bool signalled = true;
    bool solicited = false;
    bool fence = false;        ///< Starts only when earlier Reads have completed
    bool inline_data = false;  ///< The payload is copied during the post, and its keys are not used
    bool local_fence = false;  ///< Starts only when all earlier requests have completed
    bool invalidate = false;   ///< A Send invalidates `remote_key`, and a Read the key of its SGE
    Key key{};                 ///< To bind, register or invalidate, with the tag that it is to have
    const KeyChange* change = nullptr;
    TerminateCode terminate_code{};
    // The rest is RoCE's.
    std::optional<u32> immediate{};  ///< With a Send or a Write
    u64 operand = 0;                 ///< To add or swap in. The one SGE, of 8 bytes, gets the old value
    u64 compare = 0;
    SrqNumber remote_srq{};  ///< On an XrcSend QP
    /// On a datagram QP. `remote_key` is the Q_Key, or with its top bit set stands for the QP's own.
    const RocePath* destination = nullptr;
};

struct ReceiveRequest {
    u64 id = 0;
    std::span<const Sge> sges;
};

enum class Refusal : u8 { None, WrongState, QueueFull, Invalid };

/// The requests before the first refused one are posted.
struct PostResult {
    u32 posted = 0;
    Refusal refusal = Refusal::None;

    [[nodiscard]] bool ok() const { return refusal == Refusal::None; }
};

enum class CompletionKind : u8 {
    Write,
    Read,
    Send,
    Receive,
    BindWindow,
    LocalInvalidate,
    FastRegister,
    Terminate,
    CompareSwap,
    FetchAdd,
    ReceiveOfWrite,  ///< With immediate data; `bytes` is the Write's length
};

struct Completion {
    u64 id = 0;
    QpNumber qp{};
    Status status = Status::Success;
    CompletionKind kind = CompletionKind::Send;
    u32 bytes = 0;              ///< Of a request that succeeded
    Cause cause = Cause::None;  ///< As far as the personality's CQE tells
    u8 vendor_code = 0;         ///< The CQE's own status
    std::optional<Key> invalidated{};
    std::optional<u32> immediate{};
    std::optional<QpNumber>
        source{};  ///< Of a datagram, whose `bytes` include the kGrhBytes before its payload
    SrqNumber srq = SrqNumber::None;  ///< That an XRC request named
};

}  // namespace verbs_api

struct AsyncReport {
    AsyncEvent event = AsyncEvent::None;
    QpNumber qp{};  ///< The event concerns one of these three, or the device
    CqNumber cq{};
    SrqNumber srq{};
    Cause cause = Cause::None;    ///< As far as the personality's event tells
    u16 vendor_code = 0;          ///< The event's own number
    std::vector<u8> terminate{};  ///< The payload of a Terminate that was received
};

inline constexpr Duration kForever = Duration::max();
inline constexpr u32 kLargestCq = 1U << 25U;

/// Call these from host software only: see Testbed::run. Control operations return when the chip has
/// answered, and throw VerbsError. Posting stalls while the BAR pushes back. Nothing else takes time.
class Verbs {
  public:
    virtual ~Verbs() = default;

    /// How a peer reaches a QP of this NIC. It knows the management QP as kManagementQp.
    [[nodiscard]] virtual Route route_to(QpNumber qp) const = 0;

    /// The same, with the port's IPv6 address and VLAN if it has them.
    [[nodiscard]] virtual RocePath path_to(QpNumber qp) const { return {.route = route_to(qp)}; }

    /// iWARP's QPs are connected here, and not by `connect_qp`. RoCE's may be; the first call then takes
    /// QP 1.
    virtual Connections& connections() = 0;

    virtual PdNumber allocate_pd() = 0;
    /// Nothing may use it any more.
    virtual void free_pd(PdNumber /*pd*/) {}
    virtual XrcDomain allocate_xrc_domain() { throw VerbsError("only RoCE has XRC"); }

    /// The key serves as both local and remote key.
    virtual Key register_region(const RegionAttributes& attributes) = 0;
    Key register_region(PdNumber pd, VirtualAddress address, u64 bytes, Access access) {
        return register_region({pd, address, bytes, access});
    }
    /// Another key for the memory of `source`. From now on neither can be invalidated. `io_address` is zero,
    /// or has the first byte's offset in its page.
    virtual Key register_shared_region(Key source, PdNumber pd, VirtualAddress io_address, Access access) = 0;
    /// These are invalid until a request registers or binds them, with any tag.
    virtual Key allocate_fast_region(PdNumber pd, u32 most_pages, bool remote) = 0;
    virtual Key allocate_window(PdNumber pd) = 0;
    /// Frees any key, but not a region with a bound window.
    virtual void deregister_region(Key key) = 0;

    virtual SrqNumber create_srq(const SrqAttributes& attributes) = 0;
    /// Asks for one more event; see SrqAttributes::limit.
    virtual void modify_srq(SrqNumber srq, u32 limit) = 0;
    virtual void destroy_srq(SrqNumber srq) = 0;
    virtual PostResult post_srq_recv(SrqNumber srq, std::span<const ReceiveRequest> requests) = 0;

    /// The most completions that a CQ can hold.
    [[nodiscard]] virtual u32 largest_cq() const { return kLargestCq; }
    /// Holds at least `entries` completions.
    virtual CqNumber create_cq(u32 entries) = 0;
    virtual CqNumber create_user_cq(const UserCq& /*cq*/) {
        throw VerbsError("these verbs have no provider");
    }
    /// Holds at least `entries` from now on, beside those that have not been polled. Only i40iw can do it.
    virtual void resize_cq(CqNumber /*cq*/, u32 /*entries*/) {
        throw VerbsError("these verbs cannot resize a CQ");
    }
    virtual void destroy_cq(CqNumber cq) = 0;

    /// A new QP takes receives, and takes sends once it is connected.
    virtual QpNumber create_qp(const QpAttributes& attributes) = 0;
    virtual void connect_qp(QpNumber qp, const ConnectionSettings& settings) = 0;
    /// Takes a new RoCE QP of any type to ReadyToSend. `path` stands for the route and the traffic class of
    /// `settings`. A datagram QP takes only `queue_key` and `send_psn`.
    virtual void ready_qp(QpNumber /*qp*/, const ConnectionSettings& /*settings*/, const RocePath& /*path*/,
                          Key /*queue_key*/) {
        throw VerbsError("only RoCE has these states");
    }
    /// A new QP is in Init. Reset drops its requests and the completions that have not been polled.
    virtual void modify_qp(QpNumber /*qp*/, const QpChange& /*change*/) {
        throw VerbsError("only RoCE has these states");
    }
    virtual QpReport query_qp(QpNumber /*qp*/) { throw VerbsError("only RoCE has these states"); }
    virtual void move_to_error(QpNumber qp) = 0;
    /// Completions of the QP that have not been polled are dropped.
    virtual void destroy_qp(QpNumber qp) = 0;

    virtual PostResult post_send(QpNumber qp, std::span<const SendRequest> requests) = 0;
    virtual PostResult post_recv(QpNumber qp, std::span<const ReceiveRequest> requests) = 0;

    /// Fills the start of `completions` and returns how many. It never waits for one.
    virtual u32 poll_cq(CqNumber cq, std::span<Completion> completions) = 0;
    /// Stands in for a polling loop: sleeps until the chip has written to a CQ, and for
    /// `host.poll_latency` more, then names that CQ. A poll may have emptied it since.
    virtual std::optional<CqNumber> wait_for_cqe(Duration timeout) = 0;

    /// Asks for one event, at the next completion or at the next solicited or failed one.
    virtual void req_notify_cq(CqNumber cq, bool solicited_only) = 0;
    virtual std::optional<CqNumber> wait_for_cq_event(Duration timeout) = 0;

    /// A timeout of zero only looks.
    virtual std::optional<AsyncReport> wait_for_async_event(Duration timeout) = 0;
};

}  // namespace stormsim
