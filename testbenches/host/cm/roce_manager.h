#pragma once

#include <set>
#include <tuple>

#include "testbenches/host/cm/management_port.h"

namespace stormsim::cm {

/// Connects RoCE QPs as Linux's rdma_cm does; see docs/cm.md. Changing a QP's state takes time, so its own
/// thread and its callers take turns, and the interrupt only leaves it notes.
class RoceManager final : public Connections {
  public:
    RoceManager(DriverCore& core, Verbs& verbs, CmServices& services, const NetworkInterface& interface,
                u32 ethernet_mtu);

    [[nodiscard]] IpAddress address() const override { return port_.interface().address; }
    void set_interface(const NetworkInterface& interface) override;
    void add_neighbour(const IpAddress& address, MacAddress mac) override;
    void listen(u16 port, QpNumber qp, const StreamOptions& options) override;
    void listen_and_accept(u16 port, QpNumber qp, const StreamOptions& options,
                           const MpaOffer& offer) override;
    void stop_listening(u16 port) override;
    void connect(QpNumber qp, const IpAddress& peer, u16 port, const StreamOptions& options,
                 const MpaOffer& offer) override;
    void accept(QpNumber qp, const MpaOffer& offer) override;
    void reject(QpNumber qp, const MpaOffer& offer) override;
    std::optional<ConnectionEvent> wait_for_connection_event(Duration timeout) override;
    void close(QpNumber qp) override;

    void close_port() override { refuse(); }
    void terminate(QpNumber /*qp*/, TerminateCode /*code*/) override { refuse(); }
    void suspend(QpNumber /*qp*/) override { refuse(); }
    std::vector<u8> upload_context(QpNumber /*qp*/) override { refuse(); }
    void reload_context(QpNumber /*qp*/, std::span<const u8> /*context*/) override { refuse(); }
    void resume(QpNumber /*qp*/) override { refuse(); }

    // For an application that takes its RC QPs through their states itself, as librdmacm does, and has none
    // until a request has come. Each connection has a ticket, which stands for a QP's number in the events,
    // in `reject` and `close`, and in `forget`, which ends it. The initiator gets Requested for the reply,
    // and both ends get Failed when an established connection is over.

    /// What the messages say of the application's QP.
    struct OwnQp {
        QpNumber number{};
        bool has_srq = false;
    };
    struct Exchange {
        CmMessage request;
        CmMessage heard;  ///< The request again, or the reply to it
    };

    /// Until `stop_listening`.
    void listen_by_tickets(u16 port);
    QpNumber connect_by_ticket(OwnQp qp, const IpAddress& peer, u16 port, const StreamOptions& options,
                               const MpaOffer& offer);
    void accept_by_ticket(QpNumber ticket, OwnQp qp, const RoceOptions& options, const MpaOffer& offer);
    /// The initiator's QP is ready, or the other end's has seen a packet. Otherwise it does nothing.
    void confirm(QpNumber ticket);
    [[nodiscard]] bool is_deciding(QpNumber ticket) const;
    /// From the event Requested on.
    [[nodiscard]] Exchange exchange_of(QpNumber ticket) const;

    /// The way to a QP on the link. It asks for the MAC address if need be, and waits for the answer.
    std::optional<RocePath> find_path(const IpAddress& peer, QpNumber qp);

    // For the driver.

    void start();
    /// Tells the peer of a QP that is about to be reset or destroyed, once.
    void forget(QpNumber qp);
    /// In the interrupt. False if the event is for the application.
    bool take(const DeviceEvent& event);
    void add_waiting(std::vector<std::string>& lines) const;

  private:
    enum class Stage : u8 {
        Listening,
        Requesting,
        Deciding,
        Replying,
        Confirming,
        Established,
        Closing,
        Ended
    };

    /// Above every QP's number.
    static constexpr u32 kFirstTicket = 1U << 24U;

    struct Connection {
        QpNumber qp{};  ///< Or a ticket
        QpNumber announced_qp{};
        QpFacts facts;
        Stage stage{};
        ServiceId service{};
        RoceOptions options;
        MpaOffer own;
        bool accepts_at_once = false;
        bool initiator = false;

        IpAddress peer{};
        CommunicationId id{};
        CmMessage heard;  ///< The peer's request or reply
        ConnectionSettings agreed{};
        RocePath path{};

        CmMessage sent;  ///< To be repeated
        u32 retries_left = 0;
        Duration patience{};
        bool extended = false;  ///< By an MRA
        Duration deadline = kForever;

        [[nodiscard]] QpType type() const { return facts.attributes.type; }
        [[nodiscard]] bool has_ticket() const { return raw(qp) >= kFirstTicket; }
    };

    class Turn {
      public:
        explicit Turn(RoceManager& manager);
        ~Turn();
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;

      private:
        RoceManager& manager_;
    };

    /// A peer's address, and its id of a connection or the number of its QP.
    using PeerKey = std::tuple<u64, u64, u32>;
    static PeerKey key_of(const IpAddress& peer, u32 number) { return {peer.high, peer.low, number}; }

    /// The answer to a REQ whose connection is over, for as long as that may come again.
    struct Refusal {
        RejectReason reason{};
        std::vector<u8> private_data;
    };

    [[noreturn]] static void refuse() { throw VerbsError("only iWARP can do this with a connection"); }

    // roce_manager.cpp
    Connection prepare(QpNumber qp, u16 port, const StreamOptions& options);
    void choose(Connection& connection, const RoceOptions& options) const;
    void require_reachable(const IpAddress& peer) const;
    void start_request(Connection connection, const IpAddress& peer, u16 local_port, const MpaOffer& offer);
    static void check(const Connection& connection, const MpaOffer& offer, MadKind carrier);
    Connection& connection_in(Stage stage, QpNumber qp, const char* complaint);
    void add_listener(Connection connection);

    // tickets.cpp
    Connection issue_ticket(ServiceId service);
    static void name_qp(Connection& connection, OwnQp qp);

    // exchanges.cpp
    void flush_qp(const Connection& connection);
    void call_back();
    void serve();
    void set_deadline(Connection& connection, Duration deadline);
    void take_id(Connection& connection);
    [[nodiscard]] CmMessage message_for(const Connection& connection, MadKind kind) const;
    void send_until_answered(Connection& connection, Stage stage, CmMessage message);
    void send_rejection(const Connection& connection, RejectReason reason, std::vector<u8> private_data = {});
    void expire(Connection& connection);
    void report(const Connection& connection, ConnectionEvent event);
    void release(Connection& connection, Refusal refusal = {RejectReason::StaleConnection});
    void fail(Connection& connection, ConnectionEvent event,
              Refusal refusal = {RejectReason::StaleConnection});
    void disconnect(Connection& connection);
    void end(Connection& connection);

    // arrivals.cpp
    void take_message(const IpAddress& peer, const CmMessage& message);
    Connection* addressee(const IpAddress& peer, const CmMessage& message);
    void take_mra(Connection& connection, const CmMessage& mra);
    void take_rejection(Connection& connection, const CmMessage& rejection);
    void take_dreq(Connection& connection);

    // active_side.cpp
    void request(Connection& connection, u8 mtu_log2);
    void take_reply(Connection& connection, const CmMessage& reply);
    void send_rtu(Connection& connection);
    void take_datagram_reply(Connection& connection, const CmMessage& reply);

    // passive_side.cpp
    void take_request(const IpAddress& peer, const CmMessage& request);
    bool answer_duplicate(const IpAddress& peer, const CmMessage& request);
    [[nodiscard]] std::optional<RejectReason> fault_in(const IpAddress& peer, const CmMessage& request,
                                                       const Connection& listener) const;
    void turn_down(const IpAddress& peer, const CmMessage& request, const Refusal& refusal, u8 mtu_log2 = 0);
    void reply(Connection& connection);
    void answer_datagram_request(Connection& connection, SidrStatus status, std::vector<u8> private_data);
    void establish(Connection& connection);

    DriverCore& core_;
    Verbs& verbs_;
    CmServices& services_;
    Platform& timer_;
    ManagementPort port_;
    u8 mtu_log2_;
    bool is_busy_ = false;
    u32 waiting_for_turn_ = 0;
    bool has_news_ = false;

    std::map<QpNumber, Connection> connections_;
    std::map<ServiceId, std::deque<QpNumber>> listeners_;
    std::map<CommunicationId, QpNumber> by_id_;
    std::map<PeerKey, QpNumber> by_peer_id_;  ///< Of those that the peer asked for
    std::map<PeerKey, QpNumber> by_peer_qp_;
    std::map<PeerKey, Refusal> refusals_;
    std::multimap<Duration, PeerKey> refusal_ends_;
    std::set<std::pair<Duration, QpNumber>> deadlines_;
    std::deque<QpNumber> first_packets_;  ///< QPs that the chip has seen in use before their RTU
    std::deque<ConnectionEvent> events_;
    u32 ids_taken_ = 0;
    u32 tickets_issued_ = 0;
};

/// How a QP of this type appears in a REQ.
constexpr Service transport_of(QpType type) {
    return type == QpType::Rc ? Service::Rc : (type == QpType::Uc ? Service::Uc : Service::Xrc);
}

}  // namespace stormsim::cm
