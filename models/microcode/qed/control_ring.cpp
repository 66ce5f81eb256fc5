#include "models/microcode/qed/control_ring.h"

#include "models/hsi/qed/ramrods.h"
#include "models/microcode/xstorm/commands.h"

namespace stormsim::microcode::qed_rings {
namespace {

using qed::Command;
using qed::Ramrod;

constexpr u32 settings_bytes(Command command) {
    switch (command) {
        case Command::InitFunction: return sizeof(FunctionSettings);
        case Command::RegisterRegion: return sizeof(RegionSettings);
        case Command::CreateCq: return sizeof(CqSettings);
        case Command::CreateQp: return sizeof(QpSettings);
        case Command::ModifyQp: return sizeof(ConnectionSettings);
        default: return 0;
    }
}

template <class Settings>
const Settings& settings_in(const HostData& reply) {
    return *reinterpret_cast<const Settings*>(reply.words);
}

CommandResult start_with_settings(Command command, const commands::Target& target, const HostData& reply,
                                  Step& step) {
    switch (command) {
        case Command::InitFunction: return init_function(target, settings_in<FunctionSettings>(reply), step);
        case Command::RegisterRegion:
            return register_region(target, settings_in<RegionSettings>(reply), step);
        case Command::CreateCq: return create_cq(target, settings_in<CqSettings>(reply), step);
        case Command::CreateQp: return create_qp(target, settings_in<QpSettings>(reply), step);
        default: return connect_qp(target, settings_in<ConnectionSettings>(reply), step);
    }
}

CommandResult start_without_settings(Command command, const commands::Target& target, Step& step) {
    switch (command) {
        case Command::DeregisterRegion: return deregister_region(target, step);
        case Command::DestroyCq: return destroy_cq(target, step);
        case Command::ModifyQp: return stop_qp(target, StopCause::Command, step);
        case Command::DestroyQp: return stop_qp(target, StopCause::Destroy, step);
        default:
            return settings_bytes(command) > 0 ? CommandResult::BadParameter : CommandResult::UnknownCommand;
    }
}

}  // namespace

void fetch_command(const XstormFunction& function, Step& step) {
    const u32 offset = function.consumer % qed::kControlRingEntries * Ramrod::kBytes;
    step.send(ReadHost{.address = function.ring + offset, .bytes = Ramrod::kBytes});
}

bool continue_command(XstormFunction& function, const HostData& reply, Step& step) {
    CommandResult result = CommandResult::BadParameter;
    if (function.reading_settings) {
        function.reading_settings = false;
        if (reply.bytes != 0) {
            result =
                start_with_settings(Command{function.command}, {function.object, function.echo}, reply, step);
        }
    } else if (reply.bytes == 0) {
        return true;  // With no echo to answer to, there is nothing to report
    } else {
        const u8* ramrod = bytes_in(reply.words);
        function.object = Ramrod::object.get(ramrod);
        function.echo = Echo{Ramrod::echo.get(ramrod)};
        function.command = Ramrod::command.get(ramrod);
        const u32 bytes = settings_bytes(Command{function.command});
        if (const u64 data = Ramrod::data.get(ramrod); bytes > 0 && data != 0) {
            function.reading_settings = true;
            step.send(ReadHost{.address = HostAddress{data}, .bytes = bytes});
            return false;
        }
        result = start_without_settings(Command{function.command}, {function.object, function.echo}, step);
    }
    if (result != CommandResult::Success) {
        step.took(Branch::Refused);
        step.finish_command(function.echo, result);
    }
    return true;
}

}  // namespace stormsim::microcode::qed_rings
