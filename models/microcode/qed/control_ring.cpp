#include "models/microcode/qed/control_ring.h"

#include "models/hsi/qed/ramrods.h"
#include "models/microcode/xstorm/commands.h"

namespace stormsim::microcode::qed_rings {
namespace {

using qed::Command;
using qed::Ramrod;

HostCommand meaning_of(Command ramrod, bool has_data, Step& step) {
    if (ramrod == Command::ModifyQp && !has_data) {
        return HostCommand::StopQp;
    }
    for (const qed::RamrodMeaning& each : qed::kRamrods) {
        step.looped();
        if (each.ramrod == ramrod) {
            return each.command;
        }
    }
    return HostCommand::Unknown;
}

}  // namespace

void fetch_command(const XstormFunction& function, Step& step) {
    const u32 offset = function.consumer % qed::kControlRingEntries * Ramrod::kBytes;
    step.send(ReadHost{.address = function.ring + offset, .bytes = Ramrod::kBytes});
}

bool continue_command(XstormFunction& function, const HostData& reply, Step& step) {
    bool has_settings = reply.bytes != 0;
    if (function.reading_settings) {
        function.reading_settings = false;
    } else if (reply.bytes == 0) {
        return true;  // With no echo to answer to, there is nothing to report
    } else {
        const u8* ramrod = bytes_in(reply.words);
        const u64 data = Ramrod::data.get(ramrod);
        const HostCommand command = meaning_of(Command{Ramrod::command.get(ramrod)}, data != 0, step);
        function.object = Ramrod::object.get(ramrod);
        function.echo = Echo{Ramrod::echo.get(ramrod)};
        function.command = raw(command);
        const u32 bytes = commands::settings_bytes(command);
        if (bytes > 0 && data != 0) {
            function.reading_settings = true;
            step.send(ReadHost{.address = HostAddress{data}, .bytes = bytes});
            return false;
        }
        has_settings = bytes == 0;
    }
    const CommandResult result = has_settings
                                     ? commands::start(HostCommand{function.command},
                                                       {function.object, function.echo}, reply.words, step)
                                     : CommandResult::BadParameter;
    if (result != CommandResult::Success) {
        step.took(Branch::Refused);
        step.finish_command(function.echo, result);
    }
    return true;
}

}  // namespace stormsim::microcode::qed_rings
