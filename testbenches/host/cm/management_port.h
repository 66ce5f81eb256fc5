#pragma once

#include <map>

#include "testbenches/host/cm/cm_services.h"
#include "testbenches/host/cm/mad.h"
#include "testbenches/host/connection/neighbours.h"
#include "testbenches/host/connection/raw_queue.h"

namespace stormsim::cm {

/// Sends and receives MADs on QP 1. It finds its peers' MAC addresses through the raw queue, since a
/// completion does not tell them. Only one thread at a time may use it, apart from `take_frame`.
class ManagementPort {
  public:
    struct Letter {
        IpAddress peer{};
        Mad mad{};
    };

    ManagementPort(DriverCore& core, Verbs& verbs, CmServices& services, const NetworkInterface& interface)
        : core_(core), verbs_(verbs), services_(services), interface_(interface), raw_(core) {}

    /// `on_news` is called in the interrupt when `receive` may have something to do.
    void open(std::function<void()> on_news);

    [[nodiscard]] const NetworkInterface& interface() const { return interface_; }
    void set_interface(const NetworkInterface& interface);
    void add_neighbour(const Neighbour& neighbour);
    /// Sends one query for its MAC address.
    void ask_for(const IpAddress& peer);
    /// For the interrupt: the event RawFrame. It does not wait.
    void take_frame(const DeviceEvent& event);

    /// Like the wire, it may lose the MAD.
    void send(const IpAddress& peer, const CmMessage& message);
    /// The next MAD from a neighbour whose MAC address is known. It also sends what has had to wait.
    std::optional<Letter> receive();
    /// With a MAC address of zero unless the peer is a known neighbour.
    [[nodiscard]] RocePath path_to(const IpAddress& peer, QpNumber qp) const;

  private:
    // As Linux's MAD layer has them.
    static constexpr u32 kSends = 128;
    static constexpr u32 kReceives = 512;
    /// No datagram is too long for a receive, so none can stop the QP.
    static constexpr u32 kReceiveBytes = kGrhBytes + 4096;
    /// For each of the queues in host memory.
    static constexpr u32 kMostWaiting = kMostQps;

    /// It waits for its peer's MAC address.
    struct Parked {
        Letter letter;
        bool is_inbound = false;
        Duration since{};
    };

    using AddressKey = std::pair<u64, u64>;
    static AddressKey key_of(const IpAddress& address) { return {address.high, address.low}; }

    void admit(const Letter& letter, bool is_inbound);
    void park(const Letter& letter, bool is_inbound);
    void post_sends();
    void post_receive(u64 slot);
    void reap();
    void take_datagram(const Completion& completion);
    [[nodiscard]] HostAddress receive_buffer(u64 slot) const {
        return buffers_ + (u64{kSends} * kMadBytes + slot * kReceiveBytes);
    }

    DriverCore& core_;
    Verbs& verbs_;
    CmServices& services_;
    NetworkInterface interface_;
    RawQueue raw_;
    std::function<void()> on_news_;

    CqNumber cq_{};
    QpNumber qp_{};
    HostAddress buffers_{};
    Key key_{};
    u64 sends_posted_ = 0;
    u64 sends_completed_ = 0;
    bool is_armed_ = false;

    std::map<AddressKey, MacAddress> neighbours_;
    std::deque<Parked> parked_;
    std::map<AddressKey, Duration> asked_;  ///< When, for those that something is parked for
    std::deque<Letter> inbox_;
    std::deque<Letter> outbox_;
};

}  // namespace stormsim::cm
