#pragma once

#include <map>
#include <set>
#include <tuple>

#include "testbenches/host/connection/host_tcp.h"
#include "testbenches/host/connection/mpa_startup.h"
#include "testbenches/host/connection/raw_queue.h"

namespace stormsim {

struct Neighbour;

/// What the connection manager needs of the driver's tables.
class ConnectionServices {
  public:
    virtual ~ConnectionServices() = default;
    /// The chip will now serve or flush this QP's send queue.
    virtual void allow_sends(u32 qp_index) = 0;
    virtual void post_first(u32 qp_index, const FirstRequest& request) = 0;
    /// A key whose addresses are the host's. It waits for the chip.
    virtual Key register_host_memory(PdNumber pd, HostAddress address, u64 bytes, Access access) = 0;
};

/// Takes iWARP QPs from creation to RDMA. It runs in its callers' threads, in the interrupt and from a timer.
/// None of its private functions waits: they enqueue commands, which each way in flushes as it leaves.
class ConnectionManager final : public Connections {
  public:
    /// The most that a QP was created for.
    struct ReadCapacity {
        u8 inbound = 0;
        u8 outbound = 0;
    };
    struct QpTraits {
        PdNumber pd{};
        QpRights rights{};
    };

    ConnectionManager(DriverCore& core, const NetworkInterface& interface, ConnectionServices& services)
        : core_(core), interface_(interface), services_(services), raw_(core) {}

    [[nodiscard]] IpAddress address() const override { return interface_.address; }
    void set_interface(const NetworkInterface& interface) override;
    void add_neighbour(const IpAddress& address, MacAddress mac) override;
    void listen(u16 port, QpNumber qp, const StreamOptions& options) override;
    void listen_and_accept(u16 port, QpNumber qp, const StreamOptions& options,
                           const MpaOffer& offer) override;
    void stop_listening(u16 port) override;
    void close_port() override { core_.commands.execute(HostCommand::ClosePort, 0); }
    void connect(QpNumber qp, const IpAddress& peer, u16 port, const StreamOptions& options,
                 const MpaOffer& offer) override;
    void accept(QpNumber qp, const MpaOffer& offer) override { answer(qp, offer, false); }
    void reject(QpNumber qp, const MpaOffer& offer) override { answer(qp, offer, true); }
    std::optional<ConnectionEvent> wait_for_connection_event(Duration timeout) override;
    void close(QpNumber qp) override;
    void terminate(QpNumber qp, TerminateCode code) override;
    void suspend(QpNumber qp) override;
    std::vector<u8> upload_context(QpNumber qp) override;
    void reload_context(QpNumber qp, std::span<const u8> context) override;
    void resume(QpNumber qp) override;

    // For an application that has no QP until a Request has come. Another QP stands in, whose connection
    // stays in the host's TCP whatever the chip could do.

    enum class Standing : u8 { Free, Listening, Busy, Spent };

    void listen_as_stand_in(u16 port, QpNumber stand_in, const StreamOptions& options);
    /// Gives the connection to `qp`, and accepts it. The stand-in is then free again.
    void accept_from(QpNumber stand_in, QpNumber qp, const MpaOffer& offer);
    [[nodiscard]] Standing standing_of(QpNumber stand_in) const;
    [[nodiscard]] TcpPath path_of(QpNumber qp) const { return connections_.at(index_of(qp))->path; }

    // For the driver.

    void start() { raw_.open(); }
    void add_qp(u64 handle, ReadCapacity capacity, QpTraits traits);
    /// Stops work on a QP that is about to be reset or destroyed. True if it may still have a connection.
    bool abandon(u32 index);
    void remove_qp(u32 index);
    /// False if the event is for the application.
    bool take(const DeviceEvent& event);
    [[nodiscard]] std::vector<u8> terminate_received(u32 index) const { return raw_.terminate_of(index); }
    void add_waiting(std::vector<std::string>& lines) const;

  private:
    enum class Stage : u8 {
        Idle,
        Listening,
        Resolving,
        Opening,
        AwaitingFrame,
        Deciding,  ///< The application is
        Starting,
        AwaitingRtr,
        Established,
        Failed,
    };

    enum class Timer : u8 { Startup, Tcp };

    struct Connection {
        u64 handle = 0;
        ReadCapacity capacity;
        QpTraits traits;
        Stage stage = Stage::Idle;
        bool initiator = false;
        bool accepts_at_once = false;
        bool stands_in = false;
        bool wants_segments = false;
        bool suspended = false;
        u32 queries = 0;                               ///< For the peer's MAC address
        Duration deadlines[2] = {kForever, kForever};  ///< By Timer
        TcpPath path{};
        StreamOptions options;
        MpaOffer own;
        StartupFrame peer;
        RdmaSettings agreed{};
        std::vector<u8> received;  ///< Of the peer's start-up frame, until it is whole
        u32 consumed = 0;
        HostAddress ring{};
        std::optional<RawQueue::Buffer> startup;
        u32 startup_bytes = 0;
        std::unique_ptr<HostTcp> tcp;  ///< Where the host opens it, until the chip reports its end

        [[nodiscard]] u32 index() const { return static_cast<u32>(handle); }
    };

    using AddressKey = std::pair<u64, u64>;
    using PathKey = std::tuple<u16, u16, u64, u64>;
    static AddressKey key_of(const IpAddress& address) { return {address.high, address.low}; }
    static PathKey key_of(const TcpPath& path) {
        return {path.local_port, path.remote_port, path.remote.high, path.remote.low};
    }

    struct Query {
        Duration asked{};
        std::set<u32> waiting;
    };

    // manager.cpp
    Connection& connection_in(Stage stage, QpNumber qp, const char* complaint);
    Connection* find(u64 handle);
    void set_deadline(Connection& connection, Duration deadline, Timer timer = Timer::Startup);
    void expire();
    void terminate_all();
    void report(const Connection& connection, ConnectionEvent event);
    void fail(Connection& connection, ConnectionEvent event);
    void withdraw(Connection& connection);
    bool release_path(const Connection& connection);
    /// If the chip refuses it, the connection fails.
    void command(Connection& connection, HostCommand command, std::span<const u8> settings,
                 void (ConnectionManager::*then)(Connection&) = nullptr);
    void reset(Connection& connection, const char* reason);

    // opening.cpp
    /// Unlike the others, it may wait.
    void prepare_to_reply(QpNumber qp);
    [[nodiscard]] TcpPath path_to(const IpAddress& peer, u16 local_port, u16 remote_port) const;
    u16 free_port(const IpAddress& peer, u16 remote_port);
    void resolve(Connection& connection);
    void learn(const Neighbour& neighbour);
    u32 map_ring(Connection& connection);
    void open(Connection& connection, OpenSettings settings);
    void take_frame(const DeviceEvent& event);
    void take_segment(const ParsedSegment& segment, std::span<const u8> frame,
                      const std::optional<Handshake>& handshake);
    void refuse(const ParsedSegment& segment);

    // handshake.cpp
    static void check(const Connection& connection, const MpaOffer& offer, bool will_read = true);
    void connected(Connection& connection);
    void await(Connection& connection, Stage stage);
    void receive(Connection& connection, u32 stream_bytes);
    void take_reply(Connection& connection);
    void answer(QpNumber qp, const MpaOffer& offer, bool rejects);
    void reply(Connection& connection, MpaOffer offer, bool rejects);
    void send_startup(Connection& connection, std::span<const u8> frame);
    void start_rdma(Connection& connection, const RdmaSettings& settings);
    void started(Connection& connection);
    void establish(Connection& connection);
    void give_up(Connection& connection, const ConnectionEvent& event);

    // hosted_opening.cpp
    /// Less what the device cannot do. Throws VerbsError if that leaves too little.
    [[nodiscard]] MpaOffer usable(MpaOffer offer, bool initiator) const;
    /// Actively, if there is no SYN to answer.
    void open_on_host(Connection& connection, const ParsedSegment* syn);
    void follow_tcp(Connection& connection);
    void offload(Connection& connection);
    void offloaded(Connection& connection);
    void reset_on_host(Connection& connection);

    // suspension.cpp
    Connection& offloaded_connection(QpNumber qp);

    DriverCore& core_;
    NetworkInterface interface_;
    ConnectionServices& services_;
    RawQueue raw_;
    std::vector<std::unique_ptr<Connection>> connections_;
    std::map<u16, std::deque<u32>> listeners_;
    std::map<PathKey, u32> paths_;
    std::map<AddressKey, MacAddress> neighbours_;
    std::map<AddressKey, Query> queries_;
    std::map<PdNumber, Key> startup_keys_;  ///< For the Replies that are sent from a send queue
    std::set<std::tuple<Duration, u32, Timer>> deadlines_;
    std::deque<std::pair<u64, ConnectionEvent>> events_;  ///< With the QP's handle
    u32 ports_picked_ = 0;
};

}  // namespace stormsim
