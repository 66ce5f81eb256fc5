// The device, and every object but QPs.

#include "testbenches/exec/verbs_file.h"

#include <infiniband/verbs.h>

#include <bit>

#include "models/wire/frame.h"
#include "testbenches/exec/process_facts.h"

namespace stormsim::exec {
namespace {

/// A width and a lane's speed, in the codes of the verbs, whose product is the nearest that is not below
/// `rate`.
std::pair<u8, u8> width_and_speed(BitRate rate) {
    constexpr std::tuple<BitRate, u8, u8> kPorts[] = {{10_Gbps, 1, 4},  {25_Gbps, 1, 32},  {40_Gbps, 2, 4},
                                                      {50_Gbps, 1, 64}, {100_Gbps, 2, 32}, {200_Gbps, 2, 64}};
    for (const auto& [most, width, speed] : kPorts) {
        if (rate <= most) {
            return {width, speed};
        }
    }
    return {2, 128};
}

}  // namespace

Access access_of(u32 flags) {
    const auto right = [&](u32 flag, Access access) { return (flags & flag) != 0 ? access : Access::None; };
    return right(IBV_ACCESS_LOCAL_WRITE, Access::LocalWrite) |
           right(IBV_ACCESS_REMOTE_WRITE, Access::RemoteWrite) |
           right(IBV_ACCESS_REMOTE_READ, Access::RemoteRead) |
           right(IBV_ACCESS_REMOTE_ATOMIC, Access::RemoteAtomic) | right(IBV_ACCESS_MW_BIND, Access::Bind);
}

void VerbsFile::execute(Command& command) {
    const auto header = command.take<ib_uverbs_cmd_hdr>();
    command.room = header.out_words * sizeof(u32);
    switch (header.command) {
        case IB_USER_VERBS_CMD_GET_CONTEXT: return get_context(command);
        case IB_USER_VERBS_CMD_QUERY_DEVICE: return query_device(command);
        case IB_USER_VERBS_CMD_QUERY_PORT: return query_port(command);
        case IB_USER_VERBS_CMD_ALLOC_PD: return allocate_pd(command);
        case IB_USER_VERBS_CMD_DEALLOC_PD: return free_pd(command.take<ib_uverbs_dealloc_pd>().pd_handle);
        case IB_USER_VERBS_CMD_REG_MR: return register_region(command);
        case IB_USER_VERBS_CMD_DEREG_MR:
            return deregister_region(command.take<ib_uverbs_dereg_mr>().mr_handle);
        case IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL: return create_channel(command);
        case IB_USER_VERBS_CMD_CREATE_CQ: return create_cq(command);
        case IB_USER_VERBS_CMD_DESTROY_CQ:
            return command.give(destroy_cq(take_asking<ib_uverbs_destroy_cq>(command).cq_handle));
        case IB_USER_VERBS_CMD_CREATE_SRQ: return create_srq(command);
        case IB_USER_VERBS_CMD_MODIFY_SRQ: return modify_srq(command);
        case IB_USER_VERBS_CMD_QUERY_SRQ:
            return command.give(find(srqs_, take_asking<ib_uverbs_query_srq>(command).srq_handle).attributes);
        case IB_USER_VERBS_CMD_DESTROY_SRQ:
            return command.give(destroy_srq(take_asking<ib_uverbs_destroy_srq>(command).srq_handle));
        case IB_USER_VERBS_CMD_CREATE_QP: return create_qp(command);
        case IB_USER_VERBS_CMD_MODIFY_QP: return modify_qp(command);
        case IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_MODIFY_QP:
            return modify_qp_extended(command);
        case IB_USER_VERBS_CMD_QUERY_QP: return query_qp(command);
        case IB_USER_VERBS_CMD_DESTROY_QP:
            return command.give(destroy_qp(take_asking<ib_uverbs_destroy_qp>(command).qp_handle));
        case IB_USER_VERBS_CMD_CREATE_AH: return resolve_address(command);
        default: throw CommandError(EOPNOTSUPP);
    }
}

void VerbsFile::ring(u64 offset, std::span<const u8> bytes) {
    burst_end_ = std::max(burst_end_, provider_->end_of_burst(offset, bytes));
    burst_end_ = offset + bytes.size() < burst_end_ ? burst_end_ : 0;
    if (const std::optional<u32> place = provider_->bar_offset(offset); place && offset % sizeof(u32) == 0) {
        nic_.host.write_bar(*place, bytes);
    }
}

void VerbsFile::release() {
    awaits_peers_ = false;
    while (!qps_.empty()) {
        destroy_qp(raw(qps_.begin()->first));
    }
    while (!srqs_.empty()) {
        destroy_srq(raw(srqs_.begin()->first));
    }
    while (!cqs_.empty()) {
        destroy_cq(raw(cqs_.begin()->first));
    }
    while (!regions_.empty()) {
        deregister_region(raw(regions_.begin()->first));
    }
    while (!pds_.empty()) {
        free_pd(raw(*pds_.begin()));
    }
}

std::function<void(u32)> VerbsFile::event_sink(Object& object) {
    return [this, &object](u32 type) {
        object.events += asynchronous_.push(ib_uverbs_async_event_desc{object.user_handle, type}) ? 1 : 0;
    };
}

u32 VerbsFile::events_reported(const Object& object) {
    return object.events - asynchronous_.withdraw(object.user_handle, sizeof(ib_uverbs_async_event_desc));
}

void VerbsFile::get_context(Command& command) {
    take_asking<ib_uverbs_get_context>(command);
    command.descriptor = asynchronous_.reading_end();
    command.give(ib_uverbs_get_context_resp{.num_comp_vectors = 1});
    provider_->answer_context(command);
}

void VerbsFile::query_device(Command& command) const {
    take_asking<ib_uverbs_query_device>(command);
    const Identity& identity = nic_.identity;
    const bool roce = nic_.settings.protocol == Protocol::Roce;
    command.give(ib_uverbs_query_device_resp{.node_guid = nic_.guid(),
                                             .sys_image_guid = nic_.guid(),
                                             .max_mr_size = SparseMemory::kLargestMapping / 2,
                                             .page_size_cap = nic_.ranges.page_bytes,
                                             .vendor_id = identity.vendor,
                                             .vendor_part_id = identity.part,
                                             .max_qp = kMostQps - identity.own_ids,
                                             .max_qp_wr = identity.queue_depth,
                                             .device_cap_flags = roce ? u32{IBV_DEVICE_RC_RNR_NAK_GEN} : 0,
                                             .max_sge = identity.sges,
                                             .max_sge_rd = identity.read_sges,
                                             .max_cq = kMostCqs - identity.own_ids,
                                             .max_cqe = nic_.verbs.largest_cq() / 2,
                                             .max_mr = kMostKeys - 1,
                                             .max_pd = identity.pds,
                                             .max_qp_rd_atom = kMostReads,
                                             .max_res_rd_atom = kMostReads * kMostQps,
                                             .max_qp_init_rd_atom = kMostReads,
                                             .atomic_cap = roce ? u32{IBV_ATOMIC_HCA} : u32{IBV_ATOMIC_NONE},
                                             .max_ah = roce ? u32{INT32_MAX} : 0,
                                             .max_srq = identity.has_srq ? kMostSrqs - 1 : 0,
                                             .max_srq_wr = identity.has_srq ? identity.queue_depth : 0,
                                             .max_srq_sge = identity.has_srq ? identity.sges : 0,
                                             .max_pkeys = 1,
                                             .phys_port_cnt = 1});
}

void VerbsFile::query_port(Command& command) const {
    constexpr u8 kLinkUp = 5;
    refuse_unless(take_asking<ib_uverbs_query_port>(command).port_num == 1);
    const auto [width, speed] = width_and_speed(nics_.config().link.rate);
    const u32 mtu = std::max(path_mtu_for(nic_.settings.mtu), 256U);
    command.give(
        ib_uverbs_query_port_resp{.port_cap_flags = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS,
                                  .max_msg_sz = kMostMessageBytes,
                                  .gid_tbl_len = kGids,
                                  .pkey_tbl_len = 1,
                                  .state = IBV_PORT_ACTIVE,
                                  .max_mtu = IBV_MTU_4096,
                                  .active_mtu = static_cast<u8>(IBV_MTU_256 + std::countr_zero(mtu / 256)),
                                  .max_vl_num = 1,
                                  .active_width = width,
                                  .active_speed = speed,
                                  .phys_state = kLinkUp,
                                  .link_layer = IBV_LINK_LAYER_ETHERNET});
}

PdNumber VerbsFile::own_pd(u32 handle) const {
    refuse_unless(handle <= 0xffff && pds_.contains(static_cast<PdNumber>(handle)));
    return static_cast<PdNumber>(handle);
}

void VerbsFile::allocate_pd(Command& command) {
    take_asking<ib_uverbs_alloc_pd>(command);
    const PdNumber pd = *pds_.insert(nic_.verbs.allocate_pd()).first;
    command.give(ib_uverbs_alloc_pd_resp{raw(pd)});
    provider_->answer_pd(command, pd);
}

void VerbsFile::free_pd(u32 handle) {
    const PdNumber pd = own_pd(handle);
    const auto uses = [&](const auto& entry) { return entry.second.pd == pd; };
    refuse_unless(std::ranges::none_of(regions_, uses) && std::ranges::none_of(qps_, uses) &&
                      std::ranges::none_of(srqs_, uses),
                  EBUSY);
    pds_.erase(pd);
    nic_.verbs.free_pd(pd);
}

void VerbsFile::register_region(Command& command) {
    const auto request = take_asking<ib_uverbs_reg_mr>(command);
    const PdNumber pd = own_pd(request.pd_handle);
    if (const std::optional<u32> handle = provider_->register_queue(command, request.start, request.length)) {
        return command.give(ib_uverbs_reg_mr_resp{*handle});
    }
    const Access access = access_of(request.access_flags);
    const bool writable = allows(access, Access::LocalWrite);
    refuse_unless((request.access_flags & IBV_ACCESS_ON_DEMAND) == 0, EOPNOTSUPP);
    refuse_unless(writable ||
                  (request.access_flags & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)) == 0);
    const VirtualAddress start{request.start};
    refuse_unless(may_access(client_.pid, start, request.length, writable), EFAULT);
    auto memory = std::make_unique<ClientRange>(nic_.ranges, client_.memory, start, request.length,
                                                ClientRange::Use{.writable = writable});
    RegionAttributes attributes{.pd = pd, .address = start, .bytes = request.length, .access = access};
    attributes.memory = memory.get();
    if (request.hca_va != request.start) {
        attributes.io_address = VirtualAddress{request.hca_va};
    }
    const Key key = nic_.verbs.register_region(attributes);
    regions_[key] = {std::move(memory), pd};
    command.give(ib_uverbs_reg_mr_resp{raw(key), raw(key), raw(key)});
}

void VerbsFile::deregister_region(u32 handle) {
    if (provider_->deregister_queue(handle)) {
        return;
    }
    find(regions_, handle);
    nic_.verbs.deregister_region(Key{handle});
    regions_.erase(Key{handle});
}

void VerbsFile::create_channel(Command& command) {
    take_asking<ib_uverbs_create_comp_channel>(command);
    // A program destroys a channel by closing it, which nobody tells us.
    if (channels_.size() >= 2 * channels_in_use_ + 16) {
        const std::set<ino_t> open = sockets_of(client_.pid);
        std::erase_if(channels_, [&](const auto& channel) { return !open.contains(channel->inode()); });
        channels_in_use_ = channels_.size();
    }
    command.descriptor = channels_.emplace_back(std::make_shared<EventQueue>())->reading_end();
    command.give(ib_uverbs_create_comp_channel_resp{});
}

void VerbsFile::create_cq(Command& command) {
    const auto request = take_asking<ib_uverbs_create_cq>(command);
    Cq made{{request.user_handle}};
    if (const int descriptor = request.comp_channel; descriptor >= 0) {
        const auto channel = std::ranges::find_if(
            channels_, [&](const auto& each) { return each->is(client_.pid, descriptor); });
        refuse_unless(channel != channels_.end(), EBADF);
        made.channel = *channel;
    }
    const CqNumber number = nic_.verbs.create_user_cq(provider_->read_cq(command, request.cqe, made.memory));
    Cq& cq = cqs_[number] = std::move(made);
    nic_.on_cq_event[number] = event_sink(cq);
    nic_.on_notification[number] = [&cq] {
        cq.notifications += cq.channel && cq.channel->push(ib_uverbs_comp_event_desc{cq.user_handle}) ? 1 : 0;
    };
    command.give(ib_uverbs_create_cq_resp{raw(number), request.cqe});
    provider_->answer_cq(command, number);
}

ib_uverbs_destroy_cq_resp VerbsFile::destroy_cq(u32 handle) {
    const Cq& cq = find(cqs_, handle);
    const CqNumber number{handle};
    try {
        nic_.verbs.destroy_cq(number);
    } catch (const VerbsError&) {
        throw CommandError(EBUSY);
    }
    const u32 unread =
        cq.channel ? cq.channel->withdraw(cq.user_handle, sizeof(ib_uverbs_comp_event_desc)) : 0;
    const ib_uverbs_destroy_cq_resp reported{cq.notifications - unread, events_reported(cq)};
    nic_.on_cq_event.erase(number);
    nic_.on_notification.erase(number);
    cqs_.erase(number);
    return reported;
}

void VerbsFile::create_srq(Command& command) {
    const auto request = take_asking<ib_uverbs_create_srq>(command);
    refuse_unless(request.max_sge <= nic_.identity.sges);
    Srq made{{request.user_handle}, {request.max_wr, nic_.identity.sges}, own_pd(request.pd_handle)};
    const SrqNumber number = nic_.verbs.create_srq({.pd = made.pd,
                                                    .depth = request.max_wr,
                                                    .sges = nic_.identity.sges,
                                                    .user = provider_->read_srq(command, made.memory)});
    Srq& srq = srqs_[number] = std::move(made);
    nic_.on_srq_event[number] = [&srq, sink = event_sink(srq)](u32 type) {
        srq.attributes.srq_limit = type == IBV_EVENT_SRQ_LIMIT_REACHED ? 0 : srq.attributes.srq_limit;
        sink(type);
    };
    command.give(ib_uverbs_create_srq_resp{raw(number), request.max_wr, nic_.identity.sges, raw(number)});
    provider_->answer_srq(command, number);
}

void VerbsFile::modify_srq(Command& command) {
    const auto request = command.take<ib_uverbs_modify_srq>();
    Srq& srq = find(srqs_, request.srq_handle);
    refuse_unless(request.attr_mask == IBV_SRQ_LIMIT);
    srq.attributes.srq_limit = request.srq_limit;
    nic_.verbs.modify_srq(SrqNumber{request.srq_handle}, request.srq_limit);
}

u32 VerbsFile::destroy_srq(u32 handle) {
    const Srq& srq = find(srqs_, handle);
    const SrqNumber number{handle};
    try {
        nic_.verbs.destroy_srq(number);
    } catch (const VerbsError&) {
        throw CommandError(EBUSY);
    }
    const u32 reported = events_reported(srq);
    nic_.on_srq_event.erase(number);
    srqs_.erase(number);
    return reported;
}

}  // namespace stormsim::exec
