#include "testbenches/system/node_setup.h"

#include <algorithm>

namespace stormsim {

PageLevels page_levels(const HostConfig& host) {
    return std::array{PageLevels::None, PageLevels::One, PageLevels::Two}.at(host.page_list_levels);
}

DriverSettings driver_settings(u32 node, const SystemConfig& system, FunctionId function) {
    const u32 stride = std::max(16U, static_cast<u32>(system.nodes.size()));
    const u32 host_number = stride * raw(function) + node + 1;
    const u32 subnet = system.nodes.size() < 255 ? 0xc0000200U : 0xc6120000U;
    const StreamSetup shared = iwarp_settings(system, node, {});
    const NodeConfig& config = system.nodes[node];
    DriverSettings settings{.mac = MacAddress{0x020000000000U + host_number},
                            .ip = Ipv4Address{subnet + host_number},
                            .descriptors = config.chip.hmc.descriptors,
                            .page_levels = page_levels(config.host),
                            .poll_latency = config.host.poll_latency,
                            .personality = config.personality,
                            .protocol = system.protocol,
                            .mtu = static_cast<u16>(system.link.mtu.count()),
                            .seed = system.seed,
                            .direct_packets = config.host.direct_packets,
                            .recovery_poll = config.chip.doorbell.overflow == DoorbellOverflow::Drop
                                                 ? std::optional(config.host.recovery_poll)
                                                 : std::nullopt,
                            .everest = config.everest,
                            .i40iw = config.i40iw,
                            .tcp = shared.options.tcp,
                            .mulpdu = shared.offer.mulpdu,
                            .virtual_functions = function == FunctionId{} ? config.virtual_functions : 0};
    if (system.ip.version == IpVersion::V6) {
        settings.ipv6 = IpAddress{0x2001'0db8'0000'0000U, host_number};
    }
    if (system.ip.vlan != 0) {
        settings.vlan = static_cast<u16>(system.ip.vlan);
    }
    return settings;
}

std::array<ConnectionEvent, kNodes> connect_stream(const StreamEnd& initiator, const StreamEnd& acceptor,
                                                   u16 port) {
    const auto outcome = [](const StreamEnd& end, Duration timeout) {
        std::optional<ConnectionEvent> event;
        do {
            event = end.verbs.connections().wait_for_connection_event(timeout);
        } while (event && event->qp != end.qp);
        return event;
    };
    Connections& responder = acceptor.verbs.connections();
    responder.listen_and_accept(port, acceptor.qp, acceptor.setup.options, acceptor.setup.offer);
    try {
        initiator.verbs.connections().connect(initiator.qp, responder.address(), port,
                                              initiator.setup.options, initiator.setup.offer);
    } catch (const VerbsError&) {
        responder.stop_listening(port);  // Or its QP would take the next caller's SYN
        throw;
    }
    const ConnectionEvent first = outcome(initiator, kForever).value();

    // The responder may never hear of an initiator that has failed.
    const Duration grace = std::chrono::microseconds(acceptor.setup.options.tcp.initial_rto);
    std::optional second = outcome(acceptor, first.step == ConnectionStep::Established ? kForever : grace);
    if (!second) {
        acceptor.verbs.move_to_error(acceptor.qp);
        second = outcome(acceptor, kForever);
    }
    return {first, second.value()};
}

}  // namespace stormsim
