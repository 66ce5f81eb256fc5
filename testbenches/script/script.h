#pragma once

// A script after parsing: names are resolved, repeats unrolled, and every default filled in.

#include <array>
#include <bitset>
#include <optional>
#include <string>
#include <vector>

#include "models/base/units.h"
#include "models/hsi/verbs.h"
#include "models/wire/roce.h"

namespace stormsim::script {

using stormsim::name_of;

inline constexpr u32 kEnds = 2;
/// Memory on each side of a region that is checked too.
inline constexpr i64 kGuardBytes = 4096;

inline constexpr Access kEveryRight = Access::All | Access::RemoteAtomic;

constexpr bool lets_peer_write(Access access) {
    return allows(access, Access::RemoteWrite) || allows(access, Access::RemoteAtomic);
}

constexpr u32 peer_of(u32 node) { return 1 - node; }

struct Region {
    std::string name;
    u32 node = 0;
    i64 bytes = 0;
    i64 page_offset = 0;  ///< Of its start, from a page boundary
    Access access = kEveryRight;
    u32 pd = 0;
    bool automatic = false;  ///< No two requests share a byte of it
    bool zeroed = false;
};

struct SharedQueue {
    std::string name;
    u32 node = 0;
    u32 pd = 0;
    u32 depth = 0;                ///< All the receives that the script posts to it
    std::optional<u32> domain{};  ///< Of one that serves XRC
    u32 cq = 0;                   ///< The same
};

/// One node's QP of a connection.
struct QpEnd {
    Access access = kEveryRight;
    u32 pd = 0;
    u32 send_cq = 0;
    u32 receive_cq = 0;
    u32 send_depth = 0;  ///< The most that the script keeps outstanding
    u32 receive_depth = 0;
    std::optional<u32> srq{};  ///< With XRC, for requests that name none
    u32 domain = 0;            ///< Of an XRC target
};

struct Connection {
    std::string name;
    Service service = Service::Rc;
    u32 initiator = 0;  ///< The one node that posts on an XRC connection
    std::array<QpEnd, kEnds> ends;

    [[nodiscard]] bool is_reliable() const { return service == Service::Rc || service == Service::Xrc; }
    /// What precedes the payload in a receive.
    [[nodiscard]] i64 header_bytes() const { return service == Service::Ud ? kGrhBytes : 0; }
};

enum class KeyChoice : u8 {
    Own,
    WrongTag,  ///< The region's index with another tag
    Unknown,   ///< An index that no region has
};

/// A fast region or a window: a key to part of a region's memory, which work requests make valid and invalid.
struct Lease {
    std::string name;
    u32 region = 0;
    i64 offset = 0;
    i64 bytes = 0;
    Access access = kEveryRight;
    bool is_window = false;
};

/// A lease from one registration or bind to the next, each of which changes its key's tag.
struct Term {
    u32 lease = 0;
    u32 number = 0;  ///< Zero before the first

    bool operator==(const Term&) const = default;
};

/// Bytes in or near a region.
struct Span {
    u32 region = 0;
    i64 offset = 0;
    i64 bytes = 0;
    KeyChoice key = KeyChoice::Own;
    std::optional<Term> term{};  ///< Whose key is used in place of the region's
};

/// Those before Wait are posted.
enum class Action : u8 {
    Write,
    Read,
    Send,
    Receive,
    Bind,
    Invalidate,
    Register,
    CompareSwap,
    FetchAdd,
    Wait,
    Pause,
    Deregister,
    MoveToError,
    Close,
    Reload,
    Drain,
    Resume,
    Restart,
    Reconnect,
};

constexpr const char* name_of(Action action) {
    return std::array{"write",      "read",       "send",         "recv",      "bind",
                      "invalidate", "register",   "compare_swap", "fetch_add", "wait",
                      "pause",      "deregister", "to_error",     "close",     "reload",
                      "drain",      "resume",     "restart",      "reconnect"}[raw(action)];
}

using Statuses = std::bitset<kStatusCount>;

constexpr Statuses only(Status status) { return {1U << raw(status)}; }

/// As in `flushed or success`.
inline std::string names_of(const Statuses& statuses) {
    std::string names;
    for (u32 status = 0; status < kStatusCount; ++status) {
        if (statuses[status]) {
            names += (names.empty() ? "" : " or ") + std::string(name_of(static_cast<Status>(status)));
        }
    }
    return names.empty() ? "no completion" : names;
}

/// What the script's author says that a request ends with.
struct Expected {
    Statuses statuses = only(Status::Success);
    bool pending = false;  ///< A receive may never complete
    bool any = false;      ///< It is left to the reference
};

struct Step {
    Action action = Action::Wait;
    u32 line = 0;
    u32 node = 0;
    u32 qp = 0;

    std::vector<Span> local;
    Span remote;  ///< Of a Write, a Read or an atomic; the region to deregister
    bool inline_data = false;
    bool fence = false;
    bool local_fence = false;
    bool signalled = true;
    Expected expected;

    bool counts_frames = false;  ///< Faults number the frames from the end of this Wait
    Duration pause{};            ///< Also for which a reload leaves its QP frozen
    std::optional<Term> term{};  ///< That it starts or ends
    std::optional<u32> srq{};    ///< That a receive goes to, in place of `qp`

    std::optional<u32> immediate{};
    u64 operand = 0;  ///< To add or swap in
    u64 compare = 0;
    std::optional<u32> target{};  ///< The SRQ that an XRC request names
    bool wrong_queue_key = false;
    bool passive = false;  ///< A reconnection leaves `node` ready only to receive, until it has to send

    [[nodiscard]] bool is_request() const { return is_posted() && action != Action::Receive; }
    [[nodiscard]] bool moves_data() const { return action <= Action::Send || is_atomic(); }
    [[nodiscard]] bool is_atomic() const {
        return action == Action::CompareSwap || action == Action::FetchAdd;
    }
    /// Whether its local buffer is written.
    [[nodiscard]] bool fetches() const { return action == Action::Read || is_atomic(); }
    [[nodiscard]] bool takes_receive() const { return action == Action::Send || immediate.has_value(); }
    [[nodiscard]] bool starts_term() const { return action == Action::Bind || action == Action::Register; }
    [[nodiscard]] bool is_posted() const { return action < Action::Wait; }
    [[nodiscard]] i64 bytes() const {
        i64 total = 0;
        for (const Span& span : local) {
            total += span.bytes;
        }
        return total;
    }
};

struct Fault {
    enum class Kind : u8 { Drop, Duplicate, Reorder, Corrupt, DelayRead, DelayWrite };

    Kind kind = Kind::Drop;
    u32 line = 0;
    u32 node = 0;
    u64 number = 0;  ///< Of the frame, read or write, from 1
    u64 behind = 1;  ///< Frames that pass a reordered one
    i64 byte = 0;    ///< To corrupt; a negative one counts from the end
    Duration delay{};
};

struct Event {
    AsyncEvent kind = AsyncEvent::None;
    u32 node = 0;
    u32 qp = 0;

    bool operator==(const Event&) const = default;
};

constexpr const char* name_of(AsyncEvent event) {
    switch (event) {
        case AsyncEvent::InvalidRequest: return "invalid_request";
        case AsyncEvent::AccessViolation: return "access_violation";
        case AsyncEvent::CqOverflow: return "cq_overflow";
        case AsyncEvent::CqError: return "cq_error";
        case AsyncEvent::SrqLimit: return "srq_limit";
        case AsyncEvent::SrqError: return "srq_error";
        case AsyncEvent::QpError: return "qp_error";
        case AsyncEvent::TerminateReceived: return "terminate_received";
        case AsyncEvent::Closed: return "closed";
        case AsyncEvent::XrcDomainError: return "xrc_domain_error";
        case AsyncEvent::InvalidXrceth: return "invalid_xrceth";
        case AsyncEvent::Established: return "established";
        case AsyncEvent::Drained: return "drained";
        case AsyncEvent::LastReceive: return "last_receive";
        default: return "device_error";
    }
}

/// Whether it tells of a QP's state, and not of an error.
constexpr bool is_news(AsyncEvent event) {
    return event == AsyncEvent::Established || event == AsyncEvent::Drained ||
           event == AsyncEvent::LastReceive;
}

/// The events of a QP. No script gives cause for any other.
inline constexpr std::array kQpEvents = {
    AsyncEvent::InvalidRequest,    AsyncEvent::AccessViolation, AsyncEvent::QpError,
    AsyncEvent::TerminateReceived, AsyncEvent::Closed,          AsyncEvent::XrcDomainError,
    AsyncEvent::Established,       AsyncEvent::Drained,         AsyncEvent::LastReceive};

struct ExpectedEvent {
    Event event;
    u32 line = 0;
};

/// A count in result.json that must lie in a range, ends included.
struct ExpectedCount {
    std::string key;
    u64 min = 0;
    u64 max = ~u64{0};
    u32 line = 0;
};

struct Script {
    std::vector<Region> regions;
    std::vector<Lease> leases;
    std::vector<SharedQueue> shared_queues;
    std::vector<Connection> connections;
    std::vector<Step> steps;  ///< The last one is a Wait
    std::vector<Fault> faults;
    std::vector<ExpectedEvent> events;
    std::vector<ExpectedCount> counts;
    u32 iwarp_line = 0;  ///< The first that needs iWARP, if any does
    u32 roce_line = 0;

    /// The SRQ that serves a request, if any does.
    [[nodiscard]] std::optional<u32> srq_for(const Step& request) const {
        return request.target ? request.target : connections[request.qp].ends[peer_of(request.node)].srq;
    }
    /// What the responder checks a request's keys against.
    [[nodiscard]] u32 remote_pd(const Step& request) const {
        return request.target ? shared_queues[*request.target].pd
                              : connections[request.qp].ends[peer_of(request.node)].pd;
    }

    /// As in `the write of line 3`.
    [[nodiscard]] std::string describe(u32 step) const {
        return std::string("the ") + name_of(steps[step].action) + " of line " +
               std::to_string(steps[step].line);
    }
};

}  // namespace stormsim::script
