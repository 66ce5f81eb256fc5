#include "testbenches/exec/nics.h"

#include <endian.h>
#include <fmt/format.h>
#include <infiniband/verbs.h>

#include "testbenches/exec/protocol.h"
#include "testbenches/host/cm/roce_manager.h"
#include "testbenches/system/node_setup.h"

namespace stormsim::exec {
namespace {

std::optional<ibv_event_type> verbs_event(AsyncEvent event) {
    switch (event) {
        case AsyncEvent::InvalidRequest: return IBV_EVENT_QP_REQ_ERR;
        case AsyncEvent::AccessViolation: return IBV_EVENT_QP_ACCESS_ERR;
        case AsyncEvent::QpError:
        case AsyncEvent::TerminateReceived: return IBV_EVENT_QP_FATAL;
        case AsyncEvent::Established: return IBV_EVENT_COMM_EST;
        case AsyncEvent::Drained: return IBV_EVENT_SQ_DRAINED;
        case AsyncEvent::LastReceive: return IBV_EVENT_QP_LAST_WQE_REACHED;
        case AsyncEvent::CqOverflow:
        case AsyncEvent::CqError: return IBV_EVENT_CQ_ERR;
        case AsyncEvent::SrqLimit: return IBV_EVENT_SRQ_LIMIT_REACHED;
        case AsyncEvent::SrqError: return IBV_EVENT_SRQ_ERR;
        default: return std::nullopt;
    }
}

template <class Number, class Handler, class... Arguments>
void tell_owner(const std::map<Number, Handler>& owners, Number number, Arguments... arguments) {
    if (const auto found = owners.find(number); found != owners.end()) {
        found->second(arguments...);
    }
}

void pass_on(Nic& nic, const AsyncReport& report) {
    if (report.event == AsyncEvent::DeviceError) {
        throw std::runtime_error(fmt::format("the NIC of node {} has failed", nic.node));
    }
    if (nic.event_watcher) {
        nic.event_watcher(report);
    }
    const std::optional<ibv_event_type> event = verbs_event(report.event);
    if (event == IBV_EVENT_CQ_ERR) {
        tell_owner(nic.on_cq_event, report.cq, *event);
    } else if (event && report.srq != SrqNumber::None) {
        tell_owner(nic.on_srq_event, report.srq, *event);
    } else if (event) {
        tell_owner(nic.on_qp_event, report.qp, *event);
    }
}

/// As in `0000:0000:0000:0001`.
std::string in_groups(u64 value) {
    return fmt::format("{:04x}:{:04x}:{:04x}:{:04x}", value >> 48U, (value >> 32U) & 0xffffU,
                       (value >> 16U) & 0xffffU, value & 0xffffU);
}

}  // namespace

u64 Nic::guid() const {
    const u64 mac = raw(settings.mac) ^ 0x0200'0000'0000U;  // Modified EUI-64, as in RFC 4291
    return htobe64(((mac >> 24U) << 40U) | (u64{0xfffe} << 24U) | (mac & 0xffffffU));
}

IpAddress address_of_gid(const u8 (&gid)[16]) {
    u64 halves[2];
    std::memcpy(halves, gid, sizeof halves);
    return {be64toh(halves[0]), be64toh(halves[1])};
}

void store_gid(const IpAddress& address, u8 (&gid)[16]) {
    const u64 halves[] = {htobe64(address.high), htobe64(address.low)};
    std::memcpy(gid, halves, sizeof halves);
}

Nics::Nics(Testbed& testbed, const SystemConfig& config, bool has_peer)
    : testbed_(testbed), config_(config), has_peer_(has_peer) {
    for (u32 node = 0; node < (has_peer ? 1 : testbed.nodes()); ++node) {
        nics_.push_back({node,
                         testbed.verbs(node),
                         testbed.host(node),
                         driver_settings(node, config),
                         identity_of(config.nodes[node].personality, config.protocol),
                         {testbed.host_memory(node), config.nodes[node].host.page_size.count()}});
    }
}

void Nics::start() {
    if (has_peer_) {
        nics_.front().verbs.connections();  // The manager answers ARP, and RoCE's starts at its first use
    }
    for (Nic& nic : nics_) {
        testbed_.spawn([&nic] {
            while (const std::optional<CqNumber> cq = nic.verbs.wait_for_cq_event(kForever)) {
                tell_owner(nic.on_notification, *cq);
            }
        });
        testbed_.spawn([&nic] {
            while (const std::optional<AsyncReport> report = nic.verbs.wait_for_async_event(kForever)) {
                pass_on(nic, *report);
            }
        });
    }
}

Nic* Nics::with_address(const IpAddress& address) {
    const auto found = std::ranges::find(nics_, address, &Nic::address);
    return found == nics_.end() ? nullptr : &*found;
}

RocePath Nics::path(const Nic& from, const IpAddress& to, QpNumber qp) {
    const Nic* const peer = with_address(to);
    if (peer == nullptr && has_peer_ && config_.protocol == Protocol::Roce) {
        const auto found = dynamic_cast<cm::RoceManager&>(from.verbs.connections()).find_path(to, qp);
        refuse_unless(found.has_value(), EHOSTUNREACH);
        return *found;
    }
    refuse_unless(peer != nullptr, EHOSTUNREACH);
    return peer->verbs.path_to(qp);
}

void Nics::write_sysfs(const std::filesystem::path& folder) const {
    const auto write = [&](const std::string& name, const std::string& text) {
        const std::filesystem::path path = folder / "class" / name;
        std::filesystem::create_directories(path.parent_path());
        store_file(path, text + '\n');
    };
    write("infiniband_verbs/abi_version", "6");
    write("misc/rdma_cm/abi_version", "4");
    for (const Nic& nic : nics_) {
        const std::string file = fmt::format("infiniband_verbs/uverbs{}/", nic.node);
        const std::string device = fmt::format("infiniband/storm{}/", nic.node);
        write(file + "ibdev", fmt::format("storm{}", nic.node));
        write(file + "dev", fmt::format("{}:{}", kDeviceMajor, nic.node));
        write(file + "abi_version", std::to_string(nic.identity.abi_version));
        write(device + "device/modalias",
              fmt::format("pci:v{:08X}d{:08X}sv0", nic.identity.vendor, nic.identity.part));
        write(device + "node_type", config_.protocol == Protocol::Roce ? "1: CA" : "4: RNIC");
        write(device + "node_guid", in_groups(be64toh(nic.guid())));
        write(device + "ports/1/pkeys/0", "0xffff");
        for (u32 index = 0; index < kGids; ++index) {
            write(fmt::format("{}ports/1/gids/{}", device, index),
                  in_groups(nic.address().high) + ':' + in_groups(nic.address().low));
            write(fmt::format("{}ports/1/gid_attrs/types/{}", device, index), "RoCE v2");
        }
    }
}

}  // namespace stormsim::exec
