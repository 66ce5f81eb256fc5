#include "models/microcode/xstorm/commands.h"

#include "models/microcode/personality.h"

namespace stormsim::microcode::commands {
namespace {

constexpr u32 kMostSpillEntries = 1U << 15U;
constexpr u8 kMostRetries = 7;

constexpr bool is_power_of_two(u32 value) { return value != 0 && (value & (value - 1)) == 0; }

constexpr bool is_valid(const SpillRing& ring) {
    return is_power_of_two(ring.entries) && ring.entries >= hmc::kRingGranule &&
           ring.entries <= kMostSpillEntries && ring.first % hmc::kRingGranule == 0;
}

template <class Command>
CommandResult start(bool valid, ObjectType type, u32 index, const Command& command, Step& step) {
    if (!valid || index >= most_objects(type)) {
        return CommandResult::BadParameter;
    }
    step.send_to(type, index, command);
    return CommandResult::Success;
}

}  // namespace

CommandResult init_function(const Target& target, const FunctionSettings& settings, Step& step) {
    const bool valid =
        is_power_of_two(settings.event_entries) && is_power_of_two(settings.notification_entries);
    return start(valid, ObjectType::Function, 0, InitFunction{{settings, target.echo}}, step);
}

CommandResult register_region(const Target& target, const RegionSettings& settings, Step& step) {
    // A peer may write only where the owner itself may.
    const bool valid =
        index_of(settings.key) == target.index && settings.page_log2 >= 12 && settings.page_log2 <= 30 &&
        settings.bytes <= ~raw(settings.address) &&
        (allows(settings.access, Access::LocalWrite) || !allows(settings.access, Access::RemoteWrite));
    return start(valid, ObjectType::Key, target.index, RegisterRegion{{settings, target.echo}}, step);
}

CommandResult deregister_region(const Target& target, Step& step) {
    return start(true, ObjectType::Key, target.index, DeregisterRegion{{target.echo}}, step);
}

CommandResult create_cq(const Target& target, const CqSettings& settings, Step& step) {
    return start(settings.entries > 0, ObjectType::Cq, target.index, CreateCq{{settings, target.echo}}, step);
}

CommandResult destroy_cq(const Target& target, Step& step) {
    return start(true, ObjectType::Cq, target.index, DestroyCq{{target.echo}}, step);
}

CommandResult create_qp(const Target& target, const QpSettings& settings, Step& step) {
    const bool valid = personality::is_valid_ring(settings.send_ring, settings.send_ring_bytes) &&
                       personality::is_valid_ring(settings.receive_ring, settings.receive_ring_bytes) &&
                       raw(settings.send_cq) < kMostCqs && raw(settings.receive_cq) < kMostCqs &&
                       is_valid(settings.sent_requests) && is_valid(settings.outbound_reads) &&
                       is_valid(settings.inbound_reads);
    return start(valid, ObjectType::Qp, target.index, TstormCreateQp{{settings, target.echo}}, step);
}

CommandResult connect_qp(const Target& target, const ConnectionSettings& settings, Step& step) {
    const bool valid =
        (raw(settings.send_psn) | raw(settings.receive_psn) | raw(settings.route.qp)) <= kPsnMask &&
        settings.mtu_log2 >= 8 && settings.mtu_log2 <= 12 && settings.ack_interval > 0 &&
        settings.retries <= kMostRetries && settings.rnr_retries <= kEndlessRnrRetries &&
        settings.rnr_timer_code < 32 && settings.outbound_read_limit <= kMostReads &&
        settings.inbound_read_limit <= kMostReads;
    return start(valid, ObjectType::Qp, target.index, TstormConnectQp{{settings, target.echo}}, step);
}

CommandResult stop_qp(const Target& target, StopCause cause, Step& step) {
    return start(true, ObjectType::Qp, target.index, TstormStopQp{{.echo = target.echo, .cause = cause}},
                 step);
}

}  // namespace stormsim::microcode::commands
