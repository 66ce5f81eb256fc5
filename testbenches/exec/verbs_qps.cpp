// The commands for QPs.

#include <infiniband/verbs.h>

#include "testbenches/exec/protocol.h"
#include "testbenches/exec/verbs_file.h"

namespace stormsim::exec {
namespace {

static_assert(raw(QpPhase::SendError) == IBV_QPS_SQE && raw(QpPhase::Error) == IBV_QPS_ERR);

QpType type_of(u8 verbs_type) {
    switch (verbs_type) {
        case IBV_QPT_RC: return QpType::Rc;
        case IBV_QPT_UC: return QpType::Uc;
        case IBV_QPT_UD: return QpType::Ud;
        default: throw CommandError(EOPNOTSUPP);
    }
}

/// 4.096 us times a power of two, where zero means never.
u32 timeout_microseconds(u8 code) {
    refuse_unless(code < 32);
    return code == 0 ? 0 : static_cast<u32>(lesser<u64>(divide_up<u64>(u64{4096} << code, 1000), 1U << 30U));
}

/// Keeps what `ibv_query_qp` is to say.
void remember(const ib_uverbs_modify_qp& request, ib_uverbs_query_qp_resp& kept) {
    const auto keep = [&](u32 attribute, auto& place, const auto& value) {
        place = (request.attr_mask & attribute) != 0 ? value : place;
    };
    keep(IBV_QP_STATE, kept.qp_state, request.qp_state);
    keep(IBV_QP_ACCESS_FLAGS, kept.qp_access_flags, request.qp_access_flags);
    keep(IBV_QP_QKEY, kept.qkey, request.qkey);
    keep(IBV_QP_AV, kept.dest, request.dest);
    keep(IBV_QP_PATH_MTU, kept.path_mtu, request.path_mtu);
    keep(IBV_QP_TIMEOUT, kept.timeout, request.timeout);
    keep(IBV_QP_RETRY_CNT, kept.retry_cnt, request.retry_cnt);
    keep(IBV_QP_RNR_RETRY, kept.rnr_retry, request.rnr_retry);
    keep(IBV_QP_MAX_QP_RD_ATOMIC, kept.max_rd_atomic, request.max_rd_atomic);
    keep(IBV_QP_MAX_DEST_RD_ATOMIC, kept.max_dest_rd_atomic, request.max_dest_rd_atomic);
    keep(IBV_QP_MIN_RNR_TIMER, kept.min_rnr_timer, request.min_rnr_timer);
    keep(IBV_QP_DEST_QPN, kept.dest_qp_num, request.dest_qp_num);
}

}  // namespace

void VerbsFile::create_qp(Command& command) {
    const auto request = take_asking<ib_uverbs_create_qp>(command);
    Identity most = nic_.identity;
    if (request.qp_type == IBV_QPT_UD) {
        most.inline_bytes = lesser(most.inline_bytes, kMostDatagramInlineBytes);
    }
    refuse_unless(request.max_send_sge <= most.sges && request.max_inline_data <= most.inline_bytes &&
                  (request.is_srq != 0 || request.max_recv_sge <= most.sges));
    find(cqs_, request.send_cq_handle);
    find(cqs_, request.recv_cq_handle);
    QpAttributes attributes{.pd = own_pd(request.pd_handle),
                            .send_cq = CqNumber{request.send_cq_handle},
                            .receive_cq = CqNumber{request.recv_cq_handle},
                            .send_depth = std::max(request.max_send_wr, 1U),
                            .receive_depth = request.is_srq != 0 ? 0 : std::max(request.max_recv_wr, 1U),
                            .signal_all = request.sq_sig_all != 0,
                            .sges = most.sges,
                            .inline_bytes = most.inline_bytes,
                            .type = type_of(request.qp_type)};
    if (request.is_srq != 0) {
        find(srqs_, request.srq_handle);
        attributes.srq = SrqNumber{request.srq_handle};
    }
    Qp made{{request.user_handle}, {}, attributes.type, attributes.pd};
    provider_->read_qp(command, attributes, made.memory);
    made.attributes = std::make_unique<ib_uverbs_query_qp_resp>();
    const bool as_asked = most.grants_as_asked;
    const ib_uverbs_query_qp_resp& granted =
        *made.attributes = {.max_send_wr = attributes.send_depth,
                            .max_recv_wr = attributes.receive_depth,
                            .max_send_sge = as_asked ? request.max_send_sge : most.sges,
                            .max_recv_sge = as_asked ? request.max_recv_sge : most.sges,
                            .max_inline_data = as_asked ? request.max_inline_data : most.inline_bytes,
                            .port_num = 1,
                            .sq_sig_all = request.sq_sig_all};
    const QpNumber number = nic_.verbs.create_qp(attributes);
    nic_.on_qp_event[number] = event_sink(qps_[number] = std::move(made));
    command.give(ib_uverbs_create_qp_resp{raw(number), raw(number), attributes.send_depth,
                                          attributes.receive_depth, granted.max_send_sge,
                                          granted.max_recv_sge, granted.max_inline_data});
    provider_->answer_qp(command, number);
}

void VerbsFile::modify_qp(Command& command) {
    const auto request = command.take<ib_uverbs_modify_qp>();
    Qp& qp = find(qps_, request.qp_handle);
    refuse_unless((request.attr_mask & IBV_QP_STATE) == 0 || request.qp_state <= IBV_QPS_ERR);
    refuse_unless((request.attr_mask & IBV_QP_PORT) == 0 || request.port_num == 1);
    if (nic_.settings.protocol == Protocol::Roce) {
        modify_roce_qp(QpNumber{request.qp_handle}, qp, request);
    } else {
        modify_iwarp_qp(QpNumber{request.qp_handle}, request);
    }
    remember(request, *qp.attributes);
}

/// Only libirdma sends it, and only for a QP that it knows to be in error already.
void VerbsFile::modify_qp_extended(Command& command) {
    command.take<ib_uverbs_ex_cmd_hdr>();
    const ib_uverbs_modify_qp request = command.take<ib_uverbs_ex_modify_qp>().base;
    find(qps_, request.qp_handle);
    refuse_unless(request.attr_mask == IBV_QP_STATE && request.qp_state == IBV_QPS_ERR, EOPNOTSUPP);
    provider_->modify_qp_extended(command, QpNumber{request.qp_handle});
}

void VerbsFile::modify_roce_qp(QpNumber number, Qp& qp, const ib_uverbs_modify_qp& request) {
    const auto has = [&](u32 attribute) { return (request.attr_mask & attribute) != 0; };
    const auto given = [&](u32 attribute, auto value) {
        return has(attribute) ? std::optional(value) : std::nullopt;
    };
    refuse_unless(!has(IBV_QP_ALT_PATH | IBV_QP_CAP | IBV_QP_RATE_LIMIT), EOPNOTSUPP);
    refuse_unless(!has(IBV_QP_PKEY_INDEX) || request.pkey_index == 0);
    refuse_unless(!has(IBV_QP_PATH_MTU) ||
                  (request.path_mtu >= IBV_MTU_256 && request.path_mtu <= IBV_MTU_4096));
    QpChange change{
        .phase = QpPhase{has(IBV_QP_STATE) ? request.qp_state : qp.attributes->qp_state},
        .access = given(IBV_QP_ACCESS_FLAGS, access_of(request.qp_access_flags) | Access::LocalWrite),
        .queue_key = given(IBV_QP_QKEY, Key{request.qkey}),
        .mtu_log2 = given(IBV_QP_PATH_MTU, static_cast<u8>(request.path_mtu - IBV_MTU_256 + 8)),
        .receive_psn = given(IBV_QP_RQ_PSN, Psn{request.rq_psn & kPsnMask}),
        .inbound_read_limit = given(IBV_QP_MAX_DEST_RD_ATOMIC, request.max_dest_rd_atomic),
        .rnr_timer_code = given(IBV_QP_MIN_RNR_TIMER, request.min_rnr_timer),
        .send_psn = given(IBV_QP_SQ_PSN, Psn{request.sq_psn & kPsnMask}),
        .outbound_read_limit = given(IBV_QP_MAX_QP_RD_ATOMIC, request.max_rd_atomic),
        .retries = given(IBV_QP_RETRY_CNT, request.retry_cnt),
        .rnr_retries = given(IBV_QP_RNR_RETRY, request.rnr_retry),
        .report_drained = has(IBV_QP_EN_SQD_ASYNC_NOTIFY) && request.en_sqd_async_notify != 0};
    if (has(IBV_QP_TIMEOUT)) {
        change.ack_timeout_microseconds = timeout_microseconds(request.timeout);
    }
    if (change.send_psn && qp.type == QpType::Rc) {
        change.ack_interval = nics_.config().roce.ack_interval;
    }
    if (has(IBV_QP_AV)) {
        const ib_uverbs_qp_dest& peer = request.dest;
        if (peer.is_global == 0) {
            throw VerbsError("RoCE needs a GID in the address; give ibv_rc_pingpong and its like `-g 0`");
        }
        refuse_unless(peer.sgid_index < kGids);
        RocePath& path = change.path.emplace(
            nics_.path(nic_, address_of_gid(peer.dgid),
                       QpNumber{has(IBV_QP_DEST_QPN) ? request.dest_qp_num : qp.attributes->dest_qp_num}));
        path.traffic_class = peer.traffic_class;
        path.flow_label = peer.flow_label;
        path.hop_limit = peer.hop_limit == 64 ? 0 : peer.hop_limit;
    }
    if (qp.type == QpType::Ud && !qp.is_new && change.phase == QpPhase::ReadyToSend &&
        nic_.verbs.query_qp(number).phase == QpPhase::SendError) {
        throw VerbsError("libqedr cannot go on after a send has failed; take the QP to Error and Reset");
    }
    refuse_unless(!qp.is_new || change.phase <= QpPhase::Init);
    if (!qp.is_new || change.phase == QpPhase::Init) {
        nic_.verbs.modify_qp(number, change);
        qp.is_new = false;
    }
}

/// Only a connection takes an iWARP QP to its working state. Its SQD is Closing.
void VerbsFile::modify_iwarp_qp(QpNumber number, const ib_uverbs_modify_qp& request) {
    const bool has_state = (request.attr_mask & IBV_QP_STATE) != 0;
    if (has_state && request.qp_state >= IBV_QPS_SQD) {
        switchboard_.stop_qp(nic_, number, request.qp_state == IBV_QPS_SQD);
    } else if (has_state && request.qp_state == IBV_QPS_RESET && switchboard_.phase_of(nic_, number)) {
        throw VerbsError("an iWARP QP carries one connection in its life");
    } else if ((request.attr_mask & IBV_QP_DEST_QPN) != 0) {
        const bool has_gid = (request.attr_mask & IBV_QP_AV) != 0 && request.dest.is_global != 0;
        switchboard_.name_peer(nic_, number,
                               has_gid ? std::optional(address_of_gid(request.dest.dgid)) : std::nullopt,
                               request.dest_qp_num);
    }
}

void VerbsFile::query_qp(Command& command) {
    const u32 handle = take_asking<ib_uverbs_query_qp>(command).qp_handle;
    Qp& qp = find(qps_, handle);
    ib_uverbs_query_qp_resp& attributes = *qp.attributes;
    if (nic_.settings.protocol == Protocol::Roce && !qp.is_new) {
        const QpReport report = nic_.verbs.query_qp(QpNumber{handle});
        attributes.qp_state = raw(report.phase);
        attributes.sq_psn = raw(report.send_psn);
        attributes.rq_psn = raw(report.receive_psn);
        attributes.sq_draining = report.draining ? 1 : 0;
    }
    if (nic_.settings.protocol == Protocol::Iwarp) {
        attributes.qp_state =
            raw(switchboard_.phase_of(nic_, QpNumber{handle}).value_or(QpPhase{attributes.qp_state}));
    }
    attributes.cur_qp_state = attributes.qp_state;
    command.give(attributes);
}

/// Each WQE carries its whole destination, so nothing is kept of an address handle.
void VerbsFile::resolve_address(Command& command) {
    const auto request = take_asking<ib_uverbs_create_ah>(command);
    const ib_uverbs_ah_attr& peer = request.attr;
    static_cast<void>(own_pd(request.pd_handle));
    if (peer.is_global == 0) {
        throw VerbsError("RoCE needs a GID in the address; give ibv_ud_pingpong and its like `-g 0`");
    }
    refuse_unless(peer.port_num == 1 && peer.grh.sgid_index < kGids && peer.grh.flow_label < 1U << 20U);
    const RocePath path = nics_.path(nic_, address_of_gid(peer.grh.dgid), QpNumber{});
    command.give(ib_uverbs_create_ah_resp{});
    command.give(NextHop{raw(path.route.mac), path.vlan});
}

u32 VerbsFile::destroy_qp(u32 handle) {
    const Qp& qp = find(qps_, handle);
    const QpNumber number{handle};
    nic_.on_qp_event.erase(number);
    if (nic_.settings.protocol == Protocol::Iwarp) {
        awaits_peers_ = awaits_peers_ && switchboard_.await_named_peer(nic_, number);
        switchboard_.forget_qp(nic_, number);
    }
    nic_.verbs.destroy_qp(number);
    const u32 reported = events_reported(qp);
    qps_.erase(number);
    return reported;
}

}  // namespace stormsim::exec
