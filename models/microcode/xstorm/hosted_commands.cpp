#include "models/microcode/xstorm/hosted_commands.h"

namespace stormsim::microcode::commands {

CommandResult create_hosted_qp(const Target& target, const HostedQpSettings& settings, Step& step) {
    return pass_on(is_valid(settings.qp) && settings.extras.largest_datagram <= kLargestRawFrame,
                   ObjectType::IwarpQp, target.index, TstormCreateHostedQp{{settings, target.echo}}, step);
}

CommandResult offload(const Target& target, const OffloadSettings& settings, Step& step) {
    const TcpVariables& variables = settings.variables;
    const bool in_order = distance(variables.send_unacknowledged, variables.send_next) <=
                          distance(variables.send_unacknowledged, variables.send_max);
    const bool valid = is_valid(settings.path, settings.tcp) && is_valid(settings.rdma) && in_order &&
                       (settings.reassembly_bytes == 0 || is_reassembly_ring(settings.reassembly_bytes)) &&
                       settings.exception_qp < kMostQps && settings.send_scale <= kLargestWindowScale &&
                       settings.receive_scale <= kLargestWindowScale && is_window(variables.receive_window) &&
                       is_window(variables.congestion_window) && variables.send_window <= kLargestWindow;
    return pass_on(valid, ObjectType::IwarpQp, target.index, TstormOffload{{settings, target.echo}}, step);
}

CommandResult terminate(const Target& target, const TerminateSettings& settings, Step& step) {
    return pass_on(settings.bytes <= kSmallestMulpdu - kUntaggedHeaderBytes, ObjectType::IwarpQp,
                   target.index, TstormTerminate{{settings, target.echo}}, step);
}

}  // namespace stormsim::microcode::commands
