#pragma once

#include <mutex>
#include <systemc>

#include "testbenches/exec/cm_transport.h"
#include "testbenches/exec/gate.h"

namespace stormsim::exec {

/// The ids of all programs, their ports, and which NIC serves each. Its functions may wait, and throw
/// CommandError or VerbsError.
class Switchboard {
  public:
    Switchboard(Nics& nics, Gate& gate) : nics_(nics), gate_(gate) {}

    // For rdma_cm. Hold the turn while you use an id.

    [[nodiscard]] std::unique_lock<sc_core::sc_mutex> take_turn() { return std::unique_lock(turn_); }
    CmId& create_id(CmChannel* channel);
    CmId& id_of(u32 handle);
    void destroy_id(CmId& id);
    void destroy_ids_of(const CmChannel& channel);
    void migrate(CmId& id, CmChannel& channel);
    void bind(CmId& id, CmAddress address);
    void resolve(CmId& id, const std::optional<CmAddress>& source, const CmAddress& destination);
    void listen(CmId& id);
    void connect(CmId& id, const rdma_ucm_conn_param& parameters);
    void disconnect(CmId& id);
    /// Its first use starts the NIC's manager.
    CmTransport& transport_of(Nic& nic);

    // For the verbs, about iWARP QPs. These take the turn themselves.

    /// Connects the QP once the one that it names has named it. Without an address, that is on the other NIC.
    void name_peer(Nic& nic, QpNumber qp, const std::optional<IpAddress>& address, u32 peer);
    /// With a FIN if `gracefully`, and otherwise with a reset. Either flushes it.
    void stop_qp(Nic& nic, QpNumber qp, bool gracefully);
    /// Before a QP that `name_peer` connected is destroyed: gives the other program time to finish with its
    /// own, since it does not expect the flush that a reset brings. False if the time ran out.
    bool await_named_peer(Nic& nic, QpNumber qp);
    void forget_qp(Nic& nic, QpNumber qp);
    /// Nothing unless it has had a connection.
    std::optional<QpPhase> phase_of(Nic& nic, QpNumber qp);

  private:
    using QpPlace = std::pair<Nic*, QpNumber>;

    // cm_switchboard.cpp
    CmId* listener_at(u16 port, const Nic* nic);
    [[nodiscard]] bool is_taken(u16 port, const CmId& wanting) const;
    void take_port(CmId& id, u16 port);
    std::vector<Nic*> nics_of(const CmId& listener);
    Nic* other_than(const Nic* nic);
    Nic* loopback_target(const CmId& id);
    bool is_early(const CmId& id);
    void connect_later(u32 handle, const rdma_ucm_conn_param& parameters);
    /// Without the turn. False if the time ran out.
    bool wait_at_most(std::chrono::seconds most, const std::function<bool()>& done);
    void start_connecting(CmId& id, const rdma_ucm_conn_param& parameters);
    CmId* take_request(Nic& nic, u16 port, const CmAddress& caller, const rdma_ucm_conn_param& parameters);

    // cm_iwarp_qps.cpp
    void take_async_event(Nic& nic, const AsyncReport& report);
    void join(QpPlace caller, QpPlace callee, std::unique_lock<sc_core::sc_mutex>& turn);

    Nics& nics_;
    Gate& gate_;
    sc_core::sc_mutex turn_;
    sc_core::sc_event news_;  ///< Of a listener, a connection or the time
    std::map<u32, CmId> ids_;
    std::map<const Nic*, std::unique_ptr<CmTransport>> transports_;
    std::map<QpPlace, QpPlace> named_peers_;
    u32 ids_made_ = 0;
    u32 ports_picked_ = 0;
};

}  // namespace stormsim::exec
