#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "models/hsi/control.h"
#include "rtl_bridge/pressure_config.h"
#include "testbenches/host/everest/everest_config.h"
#include "testbenches/host/host_config.h"
#include "testbenches/host/i40iw/i40iw_config.h"
#include "testbenches/system/iwarp_config.h"
#include "testbenches/workload/segmentation.h"
#include "testbenches/workload/workload_config.h"
#include "tlm/config/chip_config.h"
#include "tlm/config/fabric_config.h"
#include "tlm/config/link_config.h"
#include "tlm/config/timing_config.h"

namespace stormsim {

struct WorkloadPlan;

/// The nodes of a direct link, and the ends of any connection.
inline constexpr u32 kNodes = 2;
/// A node is a host of the fabric.
inline constexpr u32 kMostNodes = kMostHosts;

/// What every RoCE connection is set up with. An empty optional is "auto".
struct RoceConfig {
    STORMSIM_RECORD(RoceConfig);
    STORMSIM_PARAMETER(std::optional<Bytes>, path_mtu, {}, .min = 256_B, .max = 4_KiB, .power_of_two = true,
                       .meaning = "Payload per packet; auto is the largest that link.mtu allows",
                       .source = "Linux's iboe_get_mtu");
    STORMSIM_PARAMETER(u32, ack_interval, 16, .min = 1, .max = 65535,
                       .meaning = "Packets between ACK requests within a message", .source = "assumed");
    STORMSIM_PARAMETER(Duration, ack_timeout, 67109us, .min = 1us, .max = 60s,
                       .meaning = "Wait for an ACK before sending again, in whole microseconds",
                       .source = "perftest's timeout of 14: 4.096 us x 2^14");
    STORMSIM_PARAMETER(u32, retries, 7, .min = 0, .max = 7,
                       .meaning = "Retries without progress before a QP fails", .source = "perftest");
    STORMSIM_PARAMETER(u32, rnr_retries, 7, .min = 0, .max = 7,
                       .meaning = "Retries after a receiver-not-ready NAK; 7 never runs out",
                       .source = "perftest");
    STORMSIM_PARAMETER(u32, rnr_timer, 12, .min = 0, .max = 31,
                       .meaning = "InfiniBand's code for the delay that an RNR NAK asks for; 12 is 0.64 ms",
                       .source = "perftest");
    STORMSIM_PARAMETER(u32, read_limit, 51, .min = 1, .max = kMostReads,
                       .meaning = "Reads outstanding on one QP", .source = "qed's ORD");
    STORMSIM_PARAMETER(std::optional<u64>, first_psn, {}, .min = 0, .max = kPsnMask,
                       .meaning = "PSN that each QP starts from; auto draws one from the seed",
                       .source = "perftest draws one at random");
    STORMSIM_PARAMETER(
        u32, traffic_class, 0, .min = 0, .max = 255,
        .meaning = "DSCP and ECN byte of each packet; its top three bits are also a VLAN's priority",
        .source = "perftest");
    STORMSIM_PARAMETER(RoceService, service, RoceService::Rc, .choices = {"rc", "uc", "ud", "xrc"},
                       .meaning = "Type of a workload's QPs", .source = "perftest");
    STORMSIM_PARAMETER(bool, connection_manager, false,
                       .meaning = "Connect QPs by messages on QP 1, as rdma_cm does, and not out of band",
                       .source = "perftest, without its option -R");
    STORMSIM_PARAMETER(Duration, cm_timeout, 4096ns * (1U << 20U), .min = 1us, .max = 60s,
                       .meaning = "Wait for the answer to such a message; rounded up to 4.096 us x 2^n",
                       .source = "Linux's rdma_cm: 4.096 us x 2^20");
    STORMSIM_PARAMETER(u32, cm_retries, 15, .min = 0, .max = 15,
                       .meaning = "Repeats of such a message before the connection fails",
                       .source = "Linux's rdma_cm");
};

struct LimitsConfig {
    STORMSIM_RECORD(LimitsConfig);
    STORMSIM_PARAMETER(std::optional<Duration>, stall, {}, .min = 1us, .max = 3600s,
                       .meaning =
                           "Simulated time without progress that counts as a hang; auto is well "
                           "above what all the retries take",
                       .source = "assumed");
};

/// What can differ between nodes. In a scenario the chip's groups stand beside `host`, not under `chip`.
struct NodeConfig {
    STORMSIM_RECORD(NodeConfig);
    STORMSIM_PARAMETER(Personality, personality, Personality::Qed,
                       .choices = {"qed", "everest", "i40iw", "nes"}, .meaning = "Host interface of the NIC",
                       .source = "assumed");
    STORMSIM_FIELD(HostConfig, host);
    STORMSIM_FIELD(EverestConfig, everest);
    STORMSIM_FIELD(I40iwConfig, i40iw);
    ChipConfig chip;
    u32 virtual_functions = 0;  ///< For Testbed::virtual_function. No scenario has any
};

/// The members that this record describes are the global ones; `nodes` is not among them.
struct SystemConfig {
    STORMSIM_RECORD(SystemConfig);
    STORMSIM_PARAMETER(u64, seed, 1, .min = 0, .max = ~u64{0}, .meaning = "Seed of every random choice",
                       .source = "assumed");
    STORMSIM_PARAMETER(Protocol, protocol, Protocol::Roce, .choices = {"roce", "iwarp"},
                       .meaning = "Transport", .source = "assumed");
    STORMSIM_FIELD(LinkConfig, link);
    STORMSIM_FIELD(FabricConfig, fabric);
    STORMSIM_FIELD(RoceConfig, roce);
    STORMSIM_FIELD(IpConfig, ip);
    STORMSIM_FIELD(TcpConfig, tcp);
    STORMSIM_FIELD(IwarpConfig, iwarp);
    STORMSIM_FIELD(WorkloadConfig, workload);
    STORMSIM_FIELD(LimitsConfig, limits);
    STORMSIM_FIELD(PressureConfig, rtl);
    STORMSIM_FIELD(TimingConfig, timing);
    std::vector<NodeConfig> nodes = std::vector<NodeConfig>(kNodes);  ///< See `fitted`
};

/// Calls `visitor(name, value, details...)` for each top-level key of a scenario that one node can
/// override. `Node` is NodeConfig, const or not.
template <class Node, class Visitor>
void for_each_node_key(Node& node, Visitor visitor) {
    reflect::for_each_member<NodeConfig>([&](const char* name, auto member, const auto&... details) {
        visitor(name, node.*member, details...);
    });
    reflect::for_each_member<ChipConfig>(
        [&](const char* name, auto member) { visitor(name, node.chip.*member); });
}

/// The same for the keys that hold for the whole system.
template <class System, class Visitor>
void for_each_global_key(System& system, Visitor visitor) {
    reflect::for_each_member<SystemConfig>([&](const char* name, auto member, const auto&... details) {
        visitor(name, system.*member, details...);
    });
}

/// Reads the topology file, if there is one. Throws InputError.
[[nodiscard]] u32 node_count(const SystemConfig& config);
/// With as many `nodes` as the fabric has, those added being like the last, and with the workload told of
/// them. A Scenario's config is fitted already, and `validate`, `simulate` and Testbed fit what they get.
[[nodiscard]] SystemConfig fitted(SystemConfig config);
/// What the NIC of `node` is plugged into.
[[nodiscard]] LinkConfig link_of(const SystemConfig& config, u32 node);
/// Of a fitted config. Throws InputError.
[[nodiscard]] WorkloadPlan plan_workload(const SystemConfig& config);

/// Checks what the range of no single parameter can, and reads the size distribution. Throws InputError,
/// or returns warnings.
std::vector<std::string> validate(const SystemConfig& config);
/// The same for one who has fitted it and made the plan, and so has checked the workload already.
std::vector<std::string> validate(const SystemConfig& config, const WorkloadPlan& plan);

[[nodiscard]] Bytes path_mtu(const SystemConfig& config);
[[nodiscard]] Segmentation segmentation_of(const SystemConfig& config);
/// Whether the node that accepted a connection may send before the other has.
[[nodiscard]] bool either_may_send_first(const SystemConfig& config);
/// The longest that an iWARP connection takes to give up on its peer and close.
[[nodiscard]] Duration longest_tcp_silence(const SystemConfig& config);
/// The longest that a frame spends between two nodes, in queues too.
[[nodiscard]] Duration longest_transit(const SystemConfig& config);
[[nodiscard]] Duration stall_limit(const SystemConfig& config);

}  // namespace stormsim
