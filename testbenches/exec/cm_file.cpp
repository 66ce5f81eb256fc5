#include "testbenches/exec/cm_file.h"

#include <infiniband/verbs.h>
#include <unistd.h>

#include <bit>

#include "models/wire/frame.h"

namespace stormsim::exec {
namespace {

/// The commands have room for either family.
CmAddress address_in(const sockaddr_in6& socket_address) {
    const u16 port = ntohs(socket_address.sin6_port);
    if (socket_address.sin6_family == AF_INET6) {
        return {address_of_gid(socket_address.sin6_addr.s6_addr), port};
    }
    refuse_unless(socket_address.sin6_family == AF_INET, EAFNOSUPPORT);
    sockaddr_in shorter{};
    std::memcpy(&shorter, &socket_address, sizeof shorter);
    return {mapped(Ipv4Address{ntohl(shorter.sin_addr.s_addr)}), port};
}

sockaddr_in6 socket_address_of(const CmAddress& address) {
    sockaddr_in6 longer{.sin6_family = AF_INET6, .sin6_port = htons(address.port)};
    if (is_ipv4(address.ip)) {
        const sockaddr_in shorter{AF_INET, longer.sin6_port, {htonl(static_cast<u32>(address.ip.low))}};
        std::memcpy(&longer, &shorter, sizeof shorter);
    } else {
        store_gid(address.ip, longer.sin6_addr.s6_addr);
    }
    return longer;
}

/// Takes a command that says where its answer goes.
template <class Request>
Request take_question(Command& command) {
    const auto request = command.take<Request>();
    command.response = request.response;
    return request;
}

}  // namespace

void CmFile::execute(Command& command) {
    const auto header = command.take<rdma_ucm_cmd_hdr>();
    command.room = header.out;
    const auto turn = switchboard_.take_turn();
    switch (header.cmd) {
        case RDMA_USER_CM_CMD_CREATE_ID: return create_id(command);
        case RDMA_USER_CM_CMD_DESTROY_ID: return destroy_id(command);
        case RDMA_USER_CM_CMD_MIGRATE_ID: return migrate_id(command);
        case RDMA_USER_CM_CMD_BIND_IP: {
            const auto request = command.take<rdma_ucm_bind_ip>();
            return switchboard_.bind(own_id(request.id), address_in(request.addr));
        }
        case RDMA_USER_CM_CMD_RESOLVE_IP: return resolve_address(command.take<rdma_ucm_resolve_ip>());
        case RDMA_USER_CM_CMD_RESOLVE_ROUTE:
            return resolve_route(own_id(command.take<rdma_ucm_resolve_route>().id));
        case RDMA_USER_CM_CMD_QUERY_ROUTE: return query_route(command);
        case RDMA_USER_CM_CMD_LISTEN: return switchboard_.listen(own_id(command.take<rdma_ucm_listen>().id));
        case RDMA_USER_CM_CMD_CONNECT: {
            const auto request = command.take_or_zeros<rdma_ucm_connect>();
            refuse_unless(request.conn_param.valid != 0);
            return switchboard_.connect(own_id(request.id), request.conn_param);
        }
        case RDMA_USER_CM_CMD_ACCEPT: return accept(command.take_or_zeros<rdma_ucm_accept>());
        case RDMA_USER_CM_CMD_REJECT: return reject(command.take<rdma_ucm_reject>());
        case RDMA_USER_CM_CMD_NOTIFY: return notify(command.take<rdma_ucm_notify>());
        case RDMA_USER_CM_CMD_DISCONNECT:
            return switchboard_.disconnect(own_id(command.take<rdma_ucm_disconnect>().id));
        case RDMA_USER_CM_CMD_INIT_QP_ATTR: return give_qp_attributes(command);
        case RDMA_USER_CM_CMD_GET_EVENT:
            take_question<rdma_ucm_get_event>(command);
            return command.give(channel_.pop());
        case RDMA_USER_CM_CMD_SET_OPTION: return set_option(command.take<rdma_ucm_set_option>());
        default: throw CommandError(EOPNOTSUPP);
    }
}

void CmFile::release() {
    const auto turn = switchboard_.take_turn();
    switchboard_.destroy_ids_of(channel_);
}

CmId& CmFile::own_id(u32 handle) {
    CmId& id = switchboard_.id_of(handle);
    refuse_unless(id.channel == &channel_);
    return id;
}

/// Without InfiniBand's port space, the library uses only the commands for IP addresses.
void CmFile::create_id(Command& command) {
    const auto request = take_question<rdma_ucm_create_id>(command);
    refuse_unless(request.ps == RDMA_PS_TCP, EOPNOTSUPP);
    CmId& id = switchboard_.create_id(&channel_);
    id.user_handle = request.uid;
    command.give(rdma_ucm_create_id_resp{id.handle});
}

void CmFile::destroy_id(Command& command) {
    CmId& id = own_id(take_question<rdma_ucm_destroy_id>(command).id);
    command.give(rdma_ucm_destroy_id_resp{id.events_reported});
    switchboard_.destroy_id(id);
}

void CmFile::migrate_id(Command& command) {
    const auto request = take_question<rdma_ucm_migrate_id>(command);
    CmId& id = switchboard_.id_of(request.id);
    refuse_unless(id.channel != nullptr &&
                  id.channel->tokens().is(client_.pid, static_cast<int>(request.fd)));
    switchboard_.migrate(id, channel_);
    command.give(rdma_ucm_migrate_resp{id.events_reported});
}

void CmFile::resolve_address(const rdma_ucm_resolve_ip& request) {
    const bool has_source = request.src_addr.sin6_family != AF_UNSPEC;
    switchboard_.resolve(own_id(request.id),
                         has_source ? std::optional(address_in(request.src_addr)) : std::nullopt,
                         address_in(request.dst_addr));
}

/// Every peer is on the link.
void CmFile::resolve_route(CmId& id) {
    refuse_unless(id.stage == CmId::Stage::AddressResolved);
    id.stage = CmId::Stage::RouteResolved;
    id.tell(CmEvent::RouteResolved);
}

void CmFile::query_route(Command& command) {
    const CmId& id = own_id(take_question<rdma_ucm_query>(command).id);
    rdma_ucm_query_route_resp route{.src_addr = socket_address_of(id.local), .ibdev_index = ~u32{0}};
    ib_user_path_rec& path = route.ib_route[0];
    if (id.nic != nullptr) {
        route.node_guid = id.nic->guid();
        route.port_num = 1;
        path.pkey = 0xffff;
        store_gid(id.local.ip, path.sgid);
    }
    if (id.stage >= CmId::Stage::AddressResolved) {
        route.dst_addr = socket_address_of(id.remote);
        store_gid(id.remote.ip, path.dgid);
    }
    if (id.stage >= CmId::Stage::RouteResolved && id.nic->settings.protocol == Protocol::Roce) {
        route.num_paths = path.numb_path = 1;
        path.reversible = 1;
        path.mtu = IBV_MTU_256 + std::countr_zero(std::max(path_mtu_for(id.nic->settings.mtu), 256U) / 256);
        path.traffic_class = id.traffic_class;
    }
    command.give(route);
}

void CmFile::give_qp_attributes(Command& command) {
    const auto request = take_question<rdma_ucm_init_qp_attr>(command);
    const CmId& id = own_id(request.id);
    refuse_unless(id.nic != nullptr);
    command.give(switchboard_.transport_of(*id.nic).qp_attributes(id, request.qp_state));
}

/// RoCE's initiator sends it too, without parameters, when its QP is ready.
void CmFile::accept(const rdma_ucm_accept& request) {
    CmId& id = own_id(request.id);
    if (id.stage == CmId::Stage::Responded) {
        switchboard_.transport_of(*id.nic).confirm(id);
        id.stage = CmId::Stage::Connected;
        return;
    }
    refuse_unless(id.stage != CmId::Stage::Ended, ECONNRESET);
    refuse_unless(id.stage == CmId::Stage::Requested && request.conn_param.valid != 0);
    switchboard_.transport_of(*id.nic).accept(id, request.conn_param);
    id.user_handle = request.uid;
    id.stage = CmId::Stage::Accepted;
}

void CmFile::reject(const rdma_ucm_reject& request) {
    CmId& id = own_id(request.id);
    refuse_unless(id.stage == CmId::Stage::Requested);
    switchboard_.transport_of(*id.nic).reject(
        id, {.private_data = {request.private_data, request.private_data + request.private_data_len}});
    id.stage = CmId::Stage::Ended;
}

void CmFile::notify(const rdma_ucm_notify& request) {
    CmId& id = own_id(request.id);
    refuse_unless(id.stage != CmId::Stage::Connected, EISCONN);
    refuse_unless(id.stage == CmId::Stage::Accepted && request.event == IBV_EVENT_COMM_EST);
    switchboard_.transport_of(*id.nic).confirm(id);
}

void CmFile::set_option(const rdma_ucm_set_option& request) {
    CmId& id = own_id(request.id);
    const auto value = [&](auto read) {
        refuse_unless(request.optlen == sizeof read);
        refuse_unless(pread(client_.memory->descriptor(), &read, sizeof read,
                            static_cast<off_t>(request.optval)) == sizeof read,
                      EFAULT);
        return read;
    };
    refuse_unless(request.level == RDMA_OPTION_ID, EOPNOTSUPP);
    switch (request.optname) {
        case RDMA_OPTION_ID_TOS: id.traffic_class = value(u8{}); break;
        case RDMA_OPTION_ID_REUSEADDR: id.shares_port = value(int{}) != 0; break;
        case RDMA_OPTION_ID_ACK_TIMEOUT: id.ack_timeout = value(u8{}); break;
        default: throw CommandError(EOPNOTSUPP);
    }
}

}  // namespace stormsim::exec
