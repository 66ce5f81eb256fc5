// On iWARP the manager takes the program's QP to RDMA. Until the program accepts, a QP of ours stands in.

#include <infiniband/verbs.h>

#include "testbenches/exec/cm_transport.h"
#include "testbenches/host/connection/manager.h"

namespace stormsim::exec {
namespace {

/// Of a port, the connections that can be between SYN and Request at once. A further SYN has to come again.
constexpr u32 kStandInsOfPort = 8;

class IwarpTransport final : public CmTransport {
  public:
    IwarpTransport(Nic& nic, const SystemConfig& config, OnRequest on_request)
        : nic_(nic),
          manager_(dynamic_cast<ConnectionManager&>(nic.verbs.connections())),
          config_(config),
          on_request_(std::move(on_request)) {}

    void listen(const CmId& listener) override {
        traffic_classes_[listener.local.port] = listener.traffic_class;
        restock();
    }

    void stop_listening(u16 port) override {
        traffic_classes_.erase(port);
        manager_.stop_listening(port);
    }

    void connect(CmId& id, const rdma_ucm_conn_param& parameters) override {
        const QpNumber qp = qp_in(parameters);
        StreamSetup setup = next_setup(id.traffic_class);
        setup.options.local_port = id.local.port;
        manager_.connect(qp, id.remote.ip, id.remote.port, setup.options,
                         offer_with(setup.offer, parameters));
        link(id, qp);
    }

    void accept(CmId& id, const rdma_ucm_conn_param& parameters) override {
        const QpNumber qp = qp_in(parameters);
        manager_.accept_from(id.link.value(), qp, offer_with(usual_offer(), parameters));
        link(id, qp);
    }

    void reject(CmId& id, const MpaOffer& offer) override {
        MpaOffer own = usual_offer();
        own.private_data = offer.private_data;
        manager_.reject(id.link.value(), own);
    }

    void disconnect(CmId& id) override {
        try {
            manager_.close(id.link.value());
        } catch (const VerbsError&) {
            // It has not started, or has just ended.
            nic_.verbs.move_to_error(id.link.value());
            id.end(CmEvent::Disconnected);
        }
    }

    void abandon(CmId& id) override {
        if (id.stage == CmId::Stage::Requested) {
            reject(id, {});
        } else if (id.stage < CmId::Stage::Closing) {
            nic_.verbs.move_to_error(id.link.value());
        }
    }

    void take(const ConnectionEvent& event) override {
        if (CmId* const id = linked_to(event.qp)) {
            conclude(*id, event);
        } else if (event.step == ConnectionStep::Requested && stand_ins_.contains(event.qp)) {
            const TcpPath path = manager_.path_of(event.qp);
            if (CmId* const made = on_request_(path.local_port, {path.remote, path.remote_port},
                                               parameters_from(event.peer))) {
                link(*made, event.qp);
            } else {
                manager_.reject(event.qp, usual_offer());
            }
        }
        restock();
    }

    [[nodiscard]] ib_uverbs_qp_attr qp_attributes(const CmId& /*id*/, u32 state) const override {
        refuse_unless(state >= IBV_QPS_INIT && state <= IBV_QPS_RTS);
        return {.qp_attr_mask =
                    IBV_QP_PORT | (state == IBV_QPS_RTS ? 0U : u32{IBV_QP_STATE | IBV_QP_ACCESS_FLAGS}),
                .qp_state = state,
                .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
                .port_num = 1};
    }

  private:
    static void conclude(CmId& id, const ConnectionEvent& event) {
        const bool calls = id.stage == CmId::Stage::Connecting;
        if (id.stage >= CmId::Stage::Connected) {
            return;
        }
        if (event.step == ConnectionStep::Established) {
            id.stage = CmId::Stage::Connected;
            id.tell(CmEvent::Established, 0, calls ? parameters_from(event.peer) : rdma_ucm_conn_param{});
            if (id.has_ended_early) {
                id.end(CmEvent::Disconnected);
            }
        } else if (event.step == ConnectionStep::Rejected) {
            id.end(CmEvent::Rejected, -ECONNREFUSED, parameters_from(event.peer));
        } else if (calls && event.cause == Cause::ConnectionReset) {
            id.end(CmEvent::Rejected, -ECONNREFUSED);
        } else if (calls && event.cause == Cause::ConnectionLost) {
            id.end(CmEvent::Unreachable, -ETIMEDOUT);
        } else {
            note((std::string("a connection failed: ") + event.reason).c_str());
            id.end(CmEvent::ConnectError, -ECONNABORTED);
        }
    }

    /// Only a program's QPs have someone to hear of their events.
    [[nodiscard]] QpNumber qp_in(const rdma_ucm_conn_param& parameters) const {
        const QpNumber qp = nic_.qp_named(parameters.qp_num);
        refuse_unless(nic_.on_qp_event.contains(qp));
        return qp;
    }

    [[nodiscard]] MpaOffer usual_offer() const { return iwarp_settings(config_, nic_.node, {}).offer; }

    /// Each has another initial sequence number, though QPs' numbers come again.
    StreamSetup next_setup(u8 traffic_class) {
        StreamSetup setup = iwarp_settings(config_, nic_.node, QpNumber{++setups_});
        setup.options.tcp.traffic_class = traffic_class;
        return setup;
    }

    QpNumber make_stand_in() {
        if (!cq_) {
            pd_ = nic_.verbs.allocate_pd();
            cq_ = nic_.verbs.create_cq(2 * kMostQps);  // A flush may write a CQE for each queue, though empty
        }
        const QpAttributes attributes{.pd = pd_,
                                      .send_cq = *cq_,
                                      .receive_cq = *cq_,
                                      .send_depth = 1,
                                      .receive_depth = 1,
                                      .sges = 1,
                                      .inline_bytes = 0};
        return *stand_ins_.insert(nic_.verbs.create_qp(attributes)).first;
    }

    /// Destroys the stand-ins whose connections have failed, and gives each port its full number.
    void restock() {
        using enum ConnectionManager::Standing;
        std::vector<QpNumber> free;
        std::map<u16, u32> listening;
        for (const QpNumber qp : std::set(stand_ins_)) {
            const ConnectionManager::Standing standing = manager_.standing_of(qp);
            if (standing == Free) {
                free.push_back(qp);
            } else if (standing == Listening) {
                ++listening[manager_.path_of(qp).local_port];
            } else if (standing == Spent && linked_to(qp) == nullptr) {
                stand_ins_.erase(qp);
                nic_.verbs.destroy_qp(qp);
                std::array<Completion, 2> flushed;
                nic_.verbs.poll_cq(cq_.value(), flushed);
            }
        }
        for (const auto& [port, traffic_class] : traffic_classes_) {
            for (u32 count = listening[port]; count < kStandInsOfPort; ++count) {
                if (free.empty()) {
                    try {
                        free.push_back(make_stand_in());
                    } catch (const VerbsError& error) {
                        return note((std::string("a listener has no QP to spare: ") + error.what()).c_str());
                    }
                }
                manager_.listen_as_stand_in(port, free.back(), next_setup(traffic_class).options);
                free.pop_back();
            }
        }
    }

    Nic& nic_;
    ConnectionManager& manager_;
    const SystemConfig& config_;
    OnRequest on_request_;
    std::map<u16, u8> traffic_classes_;  ///< Of the ports that listen
    std::set<QpNumber> stand_ins_;
    PdNumber pd_{};
    std::optional<CqNumber> cq_;
    u32 setups_ = 0;
};

}  // namespace

std::unique_ptr<CmTransport> make_iwarp_transport(Nic& nic, const SystemConfig& config,
                                                  CmTransport::OnRequest on_request) {
    return std::make_unique<IwarpTransport>(nic, config, std::move(on_request));
}

}  // namespace stormsim::exec
