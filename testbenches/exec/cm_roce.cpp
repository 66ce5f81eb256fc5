// On RoCE the manager only exchanges MADs. The program changes its QP's state, as we tell it to.

#include <infiniband/verbs.h>

#include "models/base/random.h"
#include "testbenches/exec/cm_transport.h"
#include "testbenches/host/cm/roce_manager.h"

namespace stormsim::exec {
namespace {

class RoceTransport final : public CmTransport {
  public:
    RoceTransport(Nic& nic, const SystemConfig& config, OnRequest on_request)
        : manager_(dynamic_cast<cm::RoceManager&>(nic.verbs.connections())),
          config_(config),
          on_request_(std::move(on_request)) {}

    void listen(const CmId& listener) override { manager_.listen_by_tickets(listener.local.port); }
    void stop_listening(u16 port) override { manager_.stop_listening(port); }

    void connect(CmId& id, const rdma_ucm_conn_param& parameters) override {
        link(id, manager_.connect_by_ticket(qp_in(parameters), id.remote.ip, id.remote.port,
                                            {.local_port = id.local.port, .roce = options(id, parameters)},
                                            offer_with({}, parameters)));
    }

    void accept(CmId& id, const rdma_ucm_conn_param& parameters) override {
        manager_.accept_by_ticket(id.link.value(), qp_in(parameters), options(id, parameters),
                                  offer_with({}, parameters));
    }

    void reject(CmId& id, const MpaOffer& offer) override { manager_.reject(id.link.value(), offer); }
    void confirm(CmId& id) override { manager_.confirm(id.link.value()); }

    void disconnect(CmId& id) override {
        confirm(id);
        manager_.close(id.link.value());
    }

    /// A DREQ is repeated even so, and `take` forgets the ticket when that is over.
    void abandon(CmId& id) override {
        if (id.stage == CmId::Stage::Connected) {
            disconnect(id);
        } else if (id.stage != CmId::Stage::Closing) {
            manager_.forget(id.link.value());
        }
    }

    void take(const ConnectionEvent& event) override {
        CmId* const id = linked_to(event.qp);
        if (id == nullptr) {
            if (event.step == ConnectionStep::Requested && manager_.is_deciding(event.qp)) {
                take_request(event);
            } else if (event.step != ConnectionStep::Established) {
                manager_.forget(event.qp);
            }
        } else if (event.step == ConnectionStep::Requested) {
            id->stage = CmId::Stage::Responded;
            id->tell(CmEvent::ConnectResponse, 0, parameters_of(event));
        } else if (event.step == ConnectionStep::Established) {
            id->stage = std::max(id->stage, CmId::Stage::Connected);
            id->tell(CmEvent::Established);
        } else if (event.vendor_code != 0) {
            id->end(CmEvent::Rejected, event.vendor_code, parameters_from(event.peer));
        } else if (event.cause == Cause::ConnectionLost) {
            id->end(CmEvent::Unreachable, -ETIMEDOUT);
        } else {
            id->end(CmEvent::Disconnected);
        }
    }

    /// The attributes are those that Linux gives, with its RNR timer of code zero.
    [[nodiscard]] ib_uverbs_qp_attr qp_attributes(const CmId& id, u32 state) const override {
        const bool knows_peer = id.link && id.stage >= CmId::Stage::Responded;
        const auto [request, heard] =
            knows_peer ? manager_.exchange_of(*id.link) : cm::RoceManager::Exchange{};
        ib_uverbs_qp_attr given{.qp_attr_mask = IBV_QP_STATE, .qp_state = state, .port_num = 1};
        if (state == IBV_QPS_INIT) {
            given.qp_attr_mask |= IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
            given.qp_access_flags =
                (knows_peer ? IBV_ACCESS_REMOTE_WRITE : 0) |
                (heard.initiator_depth > 0 ? IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC : 0);
            return given;
        }
        refuse_unless(knows_peer && (state == IBV_QPS_RTR || state == IBV_QPS_RTS));
        if (state == IBV_QPS_RTR) {
            given.qp_attr_mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
            given.ah_attr = {.grh = {.flow_label = request.flow_label,
                                     .hop_limit = request.hop_limit,
                                     .traffic_class = request.traffic_class},
                             .is_global = 1,
                             .port_num = 1};
            store_gid(id.remote.ip, given.ah_attr.grh.dgid);
            given.path_mtu = IBV_MTU_256 + request.mtu_log2 - 8;
            given.dest_qp_num = raw(heard.qp);
            given.rq_psn = raw(first_psn(id));
            given.max_dest_rd_atomic = heard.initiator_depth;
            return given;
        }
        given.qp_attr_mask |=
            IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
        given.sq_psn = raw(heard.starting_psn);
        given.timeout = id.ack_timeout.value_or(raw(request.ack_timeout));
        given.retry_cnt = request.retries;
        given.rnr_retry = heard.rnr_retries;
        given.max_rd_atomic = heard.responder_resources;
        return given;
    }

  private:
    static cm::RoceManager::OwnQp qp_in(const rdma_ucm_conn_param& parameters) {
        refuse_unless(parameters.qp_num < 1U << 24U);
        return {QpNumber{parameters.qp_num}, parameters.srq != 0};
    }

    [[nodiscard]] Psn first_psn(const CmId& id) const {
        return Psn{static_cast<u32>(Random(config_.seed, Random::Stream::FirstPsn, id.handle).next()) &
                   kPsnMask};
    }

    [[nodiscard]] RoceOptions options(const CmId& id, const rdma_ucm_conn_param& parameters) const {
        return {.receive_psn = first_psn(id),
                .retries = lesser<u8>(parameters.retry_count, 7),
                .rnr_retries = lesser<u8>(parameters.rnr_retry_count, kEndlessRnrRetries),
                .traffic_class = id.traffic_class,
                .cm_timeout = config_.roce.cm_timeout,
                .cm_retries = static_cast<u8>(config_.roce.cm_retries)};
    }

    [[nodiscard]] rdma_ucm_conn_param parameters_of(const ConnectionEvent& event) const {
        const cm::CmMessage heard = manager_.exchange_of(event.qp).heard;
        rdma_ucm_conn_param parameters = parameters_from(event.peer);
        parameters.qp_num = raw(heard.qp);
        parameters.srq = heard.has_srq ? 1 : 0;
        parameters.retry_count = heard.retries;
        parameters.rnr_retry_count = heard.rnr_retries;
        return parameters;
    }

    void take_request(const ConnectionEvent& event) {
        const cm::CmMessage request = manager_.exchange_of(event.qp).request;
        const CmAddress caller{event.roce.peer, request.addressing.value().source_port};
        if (CmId* const id = on_request_(static_cast<u16>(request.service), caller, parameters_of(event))) {
            link(*id, event.qp);
        } else {
            manager_.forget(event.qp);
        }
    }

    cm::RoceManager& manager_;
    const SystemConfig& config_;
    OnRequest on_request_;
};

}  // namespace

std::unique_ptr<CmTransport> make_roce_transport(Nic& nic, const SystemConfig& config,
                                                 CmTransport::OnRequest on_request) {
    return std::make_unique<RoceTransport>(nic, config, std::move(on_request));
}

}  // namespace stormsim::exec
