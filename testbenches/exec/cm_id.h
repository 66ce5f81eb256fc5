#pragma once

// What librdmacm calls an id and an event channel.

#include <netinet/in.h>
// The kernel's headers leave out what the C library has defined before them.
#include <rdma/rdma_user_cm.h>

#include <deque>

#include "testbenches/exec/nics.h"

namespace stormsim::exec {

/// The values are those of librdmacm's header, which cannot be included beside the kernel's.
enum class CmEvent : u32 {
    AddressResolved = 0,
    AddressError = 1,
    RouteResolved = 2,
    ConnectRequest = 4,
    ConnectResponse = 5,
    ConnectError = 6,
    Unreachable = 7,
    Rejected = 8,
    Established = 9,
    Disconnected = 10,
};

struct CmAddress {
    IpAddress ip{};
    u16 port = 0;
};

class CmChannel;

struct CmId {
    enum class Stage : u8 {
        Idle,
        Bound,
        Listening,
        AddressResolved,
        RouteResolved,
        Connecting,
        Responded,  ///< RoCE's reply has come, and the program makes its QP ready
        Requested,
        Accepted,
        Connected,
        Closing,
        Ended,
    };

    u32 handle = 0;
    u64 user_handle = 0;           ///< Zero from a request until the program accepts it
    CmChannel* channel = nullptr;  ///< Null if the connection was made by ibv_modify_qp
    Stage stage = Stage::Idle;
    Nic* nic = nullptr;  ///< Null for a wildcard
    CmAddress local{};
    CmAddress remote{};
    bool holds_port = false;
    bool shares_port = false;
    bool calls_loopback = false;
    bool has_ended_early = false;  ///< The news of its end has overtaken that of its start
    u8 traffic_class = 0;
    std::optional<u8> ack_timeout{};
    std::optional<QpNumber> link{};  ///< What the driver's manager calls its connection
    std::optional<u32> partner{};    ///< The other end's handle, if ibv_modify_qp connected them
    u32 events_reported = 0;

    /// `status` is a negative errno, or the reason of a RoCE rejection.
    void tell(CmEvent event, int status = 0, const rdma_ucm_conn_param& parameters = {});
    /// The last event of a connection. Only the first counts.
    void end(CmEvent event, int status = 0, const rdma_ucm_conn_param& parameters = {});
};

/// The events that a program has not fetched. Its descriptor is readable for as long as there are any.
class CmChannel {
  public:
    struct Event {
        CmId* owner;  ///< Of a request, the listener
        rdma_ucm_event_resp record;
    };

    [[nodiscard]] const EventQueue& tokens() const { return tokens_; }
    void push(const Event& event);
    /// The program has taken the token. Throws CommandError if its event has been withdrawn.
    rdma_ucm_event_resp pop();
    std::vector<Event> withdraw(const CmId& owner);

  private:
    void offer_token();

    EventQueue tokens_;
    bool has_token_ = false;
    std::deque<Event> events_;
};

/// The peer's Read limits and private data, as an event gives them.
rdma_ucm_conn_param parameters_from(const MpaOffer& peer);
/// `offer`, with the program's Read limits and private data.
MpaOffer offer_with(MpaOffer offer, const rdma_ucm_conn_param& parameters);

void note(const char* text);

}  // namespace stormsim::exec
