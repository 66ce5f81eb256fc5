#pragma once

#include "testbenches/exec/cm_id.h"

namespace stormsim::exec {

/// Makes the connections of one NIC's ids through its driver's manager. One thread at a time may use it.
class CmTransport {
  public:
    /// Makes the id of a request and tells the port's listener. Null if nothing listens there any more.
    using OnRequest = std::function<CmId*(u16 port, const CmAddress& caller, const rdma_ucm_conn_param&)>;

    virtual ~CmTransport() = default;

    virtual void listen(const CmId& listener) = 0;
    virtual void stop_listening(u16 port) = 0;
    virtual void connect(CmId& id, const rdma_ucm_conn_param& parameters) = 0;
    virtual void accept(CmId& id, const rdma_ucm_conn_param& parameters) = 0;
    virtual void reject(CmId& id, const MpaOffer& offer) = 0;
    /// The program's QP is ready, or has seen its peer's first packet.
    virtual void confirm(CmId& /*id*/) { throw CommandError(EINVAL); }
    virtual void disconnect(CmId& id) = 0;
    /// Ends whatever connection the id has, which is about to go.
    virtual void abandon(CmId& id) = 0;
    virtual void take(const ConnectionEvent& event) = 0;
    /// How the program is to take its QP to `state`, an ibv_qp_state.
    [[nodiscard]] virtual ib_uverbs_qp_attr qp_attributes(const CmId& id, u32 state) const = 0;

    [[nodiscard]] CmId* linked_to(QpNumber link) const {
        const auto found = links_.find(link);
        return found == links_.end() ? nullptr : found->second;
    }
    void link(CmId& id, QpNumber link) {
        unlink(id);
        links_[id.link.emplace(link)] = &id;
    }
    void unlink(CmId& id) {
        if (id.link) {
            links_.erase(*id.link);
            id.link.reset();
        }
    }

  private:
    std::map<QpNumber, CmId*> links_;
};

// These may wait.
std::unique_ptr<CmTransport> make_roce_transport(Nic& nic, const SystemConfig& config,
                                                 CmTransport::OnRequest on_request);
std::unique_ptr<CmTransport> make_iwarp_transport(Nic& nic, const SystemConfig& config,
                                                  CmTransport::OnRequest on_request);

}  // namespace stormsim::exec
