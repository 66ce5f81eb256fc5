#include "models/microcode/xstorm/commands.h"

#include "models/microcode/personality.h"
#include "models/microcode/protection.h"
#include "models/microcode/xstorm/flags.h"
#include "models/microcode/xstorm/object_commands.h"

namespace stormsim::microcode::commands {
namespace {

constexpr u32 kMostSpillEntries = 1U << 15U;
constexpr u8 kMostRetries = 7;
constexpr u32 kSmallestMss = 64;
constexpr u32 kSmallestRawFrame = 60;

constexpr bool is_valid_spill(const SpillRing& ring) {
    return is_power_of_two(ring.entries) && ring.entries >= hmc::kRingGranule &&
           ring.entries <= kMostSpillEntries && ring.first % hmc::kRingGranule == 0;
}

CommandResult init_function(const Target& target, const FunctionSettings& settings, Step& step) {
    const bool valid =
        is_power_of_two(settings.event_entries) && is_power_of_two(settings.notification_entries);
    return pass_on(valid, ObjectType::Function, 0, InitFunction{{settings, target.echo}}, step);
}

CommandResult set_port_network(const Target& target, const PortNetwork& network, Step& step) {
    if (is_ipv4(network.ipv6)) {
        return CommandResult::BadParameter;
    }
    step.send(SetPortNetwork{network});
    step.finish_command(target.echo);
    return CommandResult::Success;
}

CommandResult register_region(const Target& target, const RegionSettings& settings, Step& step) {
    const bool valid = index_of(settings.key) == target.index && settings.page_log2 >= kSmallestPageLog2 &&
                       settings.page_log2 <= kLargestPageLog2 && settings.bytes <= ~raw(settings.address) &&
                       are_region_rights(settings.access);
    return pass_on(valid, ObjectType::Key, target.index, RegisterRegion{{settings, target.echo}}, step);
}

CommandResult deregister_region(const Target& target, Step& step) {
    return pass_on(true, ObjectType::Key, target.index, DeregisterRegion{{target.echo}}, step);
}

CommandResult create_cq(const Target& target, const CqSettings& settings, Step& step) {
    return pass_on(settings.entries > 0, ObjectType::Cq, target.index, CreateCq{{settings, target.echo}},
                   step);
}

CommandResult destroy_cq(const Target& target, Step& step) {
    return pass_on(true, ObjectType::Cq, target.index, DestroyCq{{target.echo}}, step);
}

CommandResult create_qp(ObjectType type, const Target& target, const QpSettings& settings, Step& step) {
    const bool valid =
        is_valid(settings) && (type != ObjectType::Qp || settings.personality == Personality::Qed);
    return pass_on(valid, type, target.index, TstormCreateQp{{settings, target.echo}}, step);
}

bool is_valid_connection(const ConnectionSettings& settings) {
    return (raw(settings.send_psn) | raw(settings.receive_psn) | raw(settings.route.qp)) <= kPsnMask &&
           settings.mtu_log2 >= 8 && settings.mtu_log2 <= 12 && settings.ack_interval > 0 &&
           settings.retries <= kMostRetries && settings.rnr_retries <= kEndlessRnrRetries &&
           settings.rnr_timer_code < 32 && settings.outbound_read_limit <= kMostReads &&
           settings.inbound_read_limit <= kMostReads;
}

CommandResult connect_qp(const Target& target, const ConnectionSettings& settings, Step& step) {
    return pass_on(is_valid_connection(settings), ObjectType::Qp, target.index,
                   TstormConnectQp{{settings, target.echo}}, step);
}

CommandResult modify_qp(const Target& target, const QpModification& settings, Step& step) {
    constexpr u32 kWqeAlignment = 16;
    const bool valid = is_valid_connection(settings.connection) && raw(settings.path.route.qp) <= kPsnMask &&
                       settings.type <= QpType::Management && settings.next_position % kWqeAlignment == 0 &&
                       (settings.type == QpType::XrcReceive) == (settings.domain != XrcDomain::None) &&
                       has_valid_flags(settings);
    return pass_on(valid, ObjectType::Qp, target.index, TstormModifyQp{{settings, target.echo}}, step);
}

CommandResult query_qp(const Target& target, const QpQuery& settings, Step& step) {
    return pass_on(true, ObjectType::Qp, target.index, QueryQp{{settings, target.echo}}, step);
}

CommandResult stop_qp(ObjectType type, const Target& target, StopCause cause, Step& step) {
    return pass_on(true, type, target.index, TstormStopQp{{.echo = target.echo, .cause = cause}}, step);
}

CommandResult open_raw_queue(const Target& target, const RawQueueSettings& settings, Step& step) {
    return pass_on(is_power_of_two(settings.slots), ObjectType::Function, 0,
                   OpenRawQueue{{settings, target.echo}}, step);
}

CommandResult send_raw_frame(const Target& target, const RawFrameSettings& settings, Step& step) {
    return pass_on(settings.bytes >= kSmallestRawFrame && settings.bytes <= kLargestRawFrame,
                   ObjectType::Function, 0, RawFramePosted{{settings, target.echo}}, step);
}

CommandResult open_stream(const Target& target, const OpenSettings& settings, Step& step) {
    const bool valid = is_reassembly_ring(settings.reassembly_bytes) &&
                       settings.opening <= Opening::Established && is_valid(settings.path, settings.tcp) &&
                       is_window(settings.tcp.receive_window) && has_valid_flags(settings);
    return pass_on(valid, ObjectType::IwarpQp, target.index, OpenStream{{settings, target.echo}}, step);
}

CommandResult send_startup(const Target& target, const StartupSettings& settings, Step& step) {
    return pass_on(settings.bytes > 0 && settings.bytes <= kMostStartupBytes, ObjectType::IwarpQp,
                   target.index, TstormSendStartup{{settings, target.echo}}, step);
}

CommandResult start_rdma(const Target& target, const RdmaSettings& settings, Step& step) {
    return pass_on(is_valid(settings) && has_valid_flags(settings), ObjectType::IwarpQp, target.index,
                   TstormStartRdma{{settings, target.echo}}, step);
}

CommandResult close_stream(const Target& target, const CloseSettings& settings, Step& step) {
    return pass_on(has_valid_flags(settings), ObjectType::IwarpQp, target.index,
                   CloseStream{{settings, target.echo}}, step);
}

/// A command's data, as whatever its function takes.
struct AnySettings {
    const u64* words;

    template <class Settings>
    operator const Settings&() const {  // NOLINT(google-explicit-constructor)
        return *reinterpret_cast<const Settings*>(words);
    }
};

}  // namespace

bool is_valid(const QpSettings& settings) {
    return settings.personality <= Personality::Nes &&
           personality::is_valid_ring(settings.personality, settings.send_ring, settings.send_ring_bytes) &&
           (settings.srq != SrqNumber::None ||
            personality::is_valid_ring(settings.personality, settings.receive_ring,
                                       settings.receive_ring_bytes)) &&
           raw(settings.srq) < kMostSrqs && raw(settings.send_cq) < kMostCqs &&
           raw(settings.receive_cq) < kMostCqs && is_valid_spill(settings.sent_requests) &&
           is_valid_spill(settings.outbound_reads) && is_valid_spill(settings.inbound_reads);
}

bool is_valid(const TcpPath& path, const TcpSettings& tcp) {
    return is_ipv4(path.local) == is_ipv4(path.remote) && tcp.mss >= kSmallestMss &&
           tcp.mss <= kLargestMulpdu && tcp.initial_rto > 0 && tcp.min_rto > 0 && tcp.max_rto > 0 &&
           tcp.ack_interval > 0;
}

bool is_valid(const RdmaSettings& settings) {
    return (settings.mulpdu == 0 ||
            (settings.mulpdu >= kSmallestMulpdu && settings.mulpdu <= kLargestMulpdu)) &&
           settings.inbound_read_limit <= kMostReads && settings.outbound_read_limit <= kMostReads &&
           settings.version <= RdmaVersion::Ietf && settings.rtr <= Rtr::Read;
}

u32 settings_bytes(HostCommand command) {
    switch (command) {
        case HostCommand::InitFunction: return sizeof(FunctionSettings);
        case HostCommand::OpenRawQueue: return sizeof(RawQueueSettings);
        case HostCommand::SendRawFrame: return sizeof(RawFrameSettings);
        case HostCommand::RegisterRegion: return sizeof(RegionSettings);
        case HostCommand::CreateKey: return sizeof(KeySettings);
        case HostCommand::CreateSrq: return sizeof(SrqSettings);
        case HostCommand::ModifySrq: return sizeof(SrqLimit);
        case HostCommand::CreateCq: return sizeof(CqSettings);
        case HostCommand::CreateQp:
        case HostCommand::CreateIwarpQp: return sizeof(QpSettings);
        case HostCommand::ConnectQp: return sizeof(ConnectionSettings);
        case HostCommand::ModifyQp: return sizeof(QpModification);
        case HostCommand::QueryQp: return sizeof(QpQuery);
        case HostCommand::OpenStream: return sizeof(OpenSettings);
        case HostCommand::SendStartup: return sizeof(StartupSettings);
        case HostCommand::StartRdma: return sizeof(RdmaSettings);
        case HostCommand::CloseStream: return sizeof(CloseSettings);
        case HostCommand::SetPortNetwork: return sizeof(PortNetwork);
        default: return 0;
    }
}

CommandResult start(HostCommand command, const Target& target, const u64* settings, Step& step) {
    const AnySettings data{settings};
    switch (command) {
        case HostCommand::InitFunction: return init_function(target, data, step);
        case HostCommand::OpenRawQueue: return open_raw_queue(target, data, step);
        case HostCommand::SendRawFrame: return send_raw_frame(target, data, step);
        case HostCommand::RegisterRegion: return register_region(target, data, step);
        case HostCommand::DeregisterRegion: return deregister_region(target, step);
        case HostCommand::CreateCq: return create_cq(target, data, step);
        case HostCommand::DestroyCq: return destroy_cq(target, step);
        case HostCommand::CreateKey: return create_key(target, data, step);
        case HostCommand::CreateSrq: return create_srq(target, data, step);
        case HostCommand::ModifySrq: return modify_srq(target, data, step);
        case HostCommand::DestroySrq: return destroy_srq(target, step);
        case HostCommand::CreateQp: return create_qp(ObjectType::Qp, target, data, step);
        case HostCommand::ConnectQp: return connect_qp(target, data, step);
        case HostCommand::ModifyQp: return modify_qp(target, data, step);
        case HostCommand::QueryQp: return query_qp(target, data, step);
        case HostCommand::StopQp: return stop_qp(ObjectType::Qp, target, StopCause::Command, step);
        case HostCommand::DestroyQp: return stop_qp(ObjectType::Qp, target, StopCause::Destroy, step);
        case HostCommand::CreateIwarpQp: return create_qp(ObjectType::IwarpQp, target, data, step);
        case HostCommand::OpenStream: return open_stream(target, data, step);
        case HostCommand::SendStartup: return send_startup(target, data, step);
        case HostCommand::StartRdma: return start_rdma(target, data, step);
        case HostCommand::CloseStream: return close_stream(target, data, step);
        case HostCommand::ResetStream: return stop_qp(ObjectType::IwarpQp, target, StopCause::Command, step);
        case HostCommand::DestroyIwarpQp:
            return stop_qp(ObjectType::IwarpQp, target, StopCause::Destroy, step);
        case HostCommand::SetPortNetwork: return set_port_network(target, data, step);
        default: return CommandResult::UnknownCommand;
    }
}

}  // namespace stormsim::microcode::commands
