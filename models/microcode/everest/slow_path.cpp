// Ramrods. Those that concern the port are served here, and the others become host commands.

#include "models/hsi/everest/slow_path.h"

#include "models/microcode/everest/cookies.h"
#include "models/microcode/everest/everest.h"
#include "models/microcode/everest/ramrod_echo.h"
#include "models/microcode/xstorm/commands.h"
#include "models/microcode/xstorm/flags.h"

namespace stormsim::microcode::everest_rings {
namespace {

using everest::Command;
using everest::Ramrod;

u32 data_bytes(HostCommand command) {
    switch (command) {
        case HostCommand::InitFunction: return sizeof(everest::FunctionSetup);
        case HostCommand::InitSeed:
        case HostCommand::UpdateSeed: return sizeof(u64);
        case HostCommand::AnswerSyn: return sizeof(everest::SynAnswer);
        default: return commands::settings_bytes(command);
    }
}

CommandResult init_function(XstormFunction& function, const everest::FunctionSetup& setup, Step& step) {
    constexpr u32 kSmallestMtu = 576;
    if (function.connection_limit != 0) {
        return CommandResult::WrongState;
    }
    if (setup.event_pages == 0 || setup.event_pages > everest::kMostEventPages || setup.connections == 0 ||
        setup.mtu < kSmallestMtu || setup.forwarding > everest::Forwarding::Rdma) {
        return CommandResult::BadParameter;
    }
    function.connection_limit = setup.connections;
    function.cookies = {.mtu = setup.mtu, .wanted = setup.forwarding == everest::Forwarding::Rdma};
    step.send(InitEventPages{setup.first_event_page, setup.status_block, function.cookies,
                             setup.event_pages * everest::kEventsPerPage, function.echo});
    return CommandResult::Success;
}

CommandResult set_seed(XstormFunction& function, bool first, u64 seed, Step& step) {
    CookieJar& jar = function.cookies;
    if (!jar.wanted || jar.seeded == first) {
        return CommandResult::WrongState;
    }
    jar.seeds[jar.current] = first ? seed : jar.seeds[jar.current];
    jar.current ^= 1U;
    jar.seeds[jar.current] = seed;
    jar.seeded = true;
    step.send(SetCookieJar{{jar, function.echo}});
    return CommandResult::Success;
}

CommandResult answer_syn(const XstormFunction& function, const everest::SynAnswer& answer, Step& step) {
    const TcpSettings& own = answer.tcp;
    const PeerSyn& peer = answer.peer;
    if (!function.cookies.seeded) {
        return CommandResult::WrongState;
    }
    if (is_ipv4(answer.path.local) != is_ipv4(answer.path.remote) || !commands::has_valid_flags(answer)) {
        return CommandResult::BadParameter;
    }
    const bool scaled = own.window_scale && peer.has_window_scale;
    const bool stamped = own.timestamps && peer.has_timestamps;
    step.send(SegmentPosted{
        .segment = {.path = answer.path,
                    .options = {.mss = own.mss,
                                .window_scale = scaled ? window_scale_for(own.receive_window) : u8{0},
                                .has_window_scale = scaled,
                                .sack_permitted = own.sack && peer.sack_permitted},
                    .tcp = {.sequence = make_cookie(function.cookies, answer.path, peer, step),
                            .acknowledgement = peer.sequence + 1,
                            .echo = stamped ? peer.timestamp : 0,
                            .window = static_cast<u16>(lesser<u32>(own.receive_window, 0xffff)),
                            .flags = TcpFlags::Syn | TcpFlags::Ack,
                            .has_timestamps = stamped}},
        .echo = function.echo});
    return CommandResult::Success;
}

CommandResult close_port(XstormFunction& function, Step& step) {
    function.port_closed = true;
    step.send(EnableRawQueue{.enabled = false});
    step.finish_command(function.echo);
    return CommandResult::Success;
}

constexpr bool needs_open_port(HostCommand command) {
    return command == HostCommand::OpenRawQueue || command == HostCommand::SendRawFrame ||
           command == HostCommand::AnswerSyn || command == HostCommand::OpenStream ||
           command == HostCommand::ClosePort;
}

CommandResult start_ramrod(XstormFunction& function, const u64* data, Step& step) {
    const HostCommand meaning = everest::facts_of(Command{function.command}).meaning;
    if (function.port_closed && needs_open_port(meaning)) {
        return CommandResult::WrongState;
    }
    if (meaning == HostCommand::CreateIwarpQp && function.object >= function.connection_limit) {
        RamrodEcho echo = unpack(function.echo);
        echo.failure = everest::Code::ConnectionLimit;
        function.echo = pack(echo);
        return CommandResult::BadParameter;
    }
    switch (meaning) {
        case HostCommand::InitFunction:
            return init_function(function, *reinterpret_cast<const everest::FunctionSetup*>(data), step);
        case HostCommand::InitSeed:
        case HostCommand::UpdateSeed:
            return set_seed(function, meaning == HostCommand::InitSeed, *data, step);
        case HostCommand::AnswerSyn:
            return answer_syn(function, *reinterpret_cast<const everest::SynAnswer*>(data), step);
        case HostCommand::ClosePort: return close_port(function, step);
        default: return commands::start(meaning, {function.object, function.echo}, data, step);
    }
}

}  // namespace

void fetch_command(const XstormFunction& function, Step& step) {
    step.send(
        ReadHost{.address = function.ring + function.consumer % everest::kSlowPathEntries * Ramrod::kBytes,
                 .bytes = Ramrod::kBytes});
}

bool continue_command(XstormFunction& function, const HostData& reply, Step& step) {
    if (!function.reading_settings) {
        if (reply.bytes == 0) {
            return true;
        }
        const u8* ramrod = bytes_in(reply.words);
        function.command = Ramrod::command.get(ramrod);
        function.object = Ramrod::object.get(ramrod);
        const everest::CommandFacts& facts = everest::facts_of(Command{function.command});
        function.echo = pack({Ramrod::echo.get(ramrod), facts.source, facts.success, facts.failure});
        if (const u32 bytes = data_bytes(facts.meaning); bytes > 0) {
            function.reading_settings = true;
            step.send(ReadHost{.address = HostAddress{Ramrod::data.get(ramrod)}, .bytes = bytes});
            return false;
        }
    }
    function.reading_settings = false;
    if (const auto result =
            reply.bytes == 0 ? CommandResult::BadParameter : start_ramrod(function, reply.words, step);
        result != CommandResult::Success) {
        step.took(Branch::Refused);
        step.finish_command(function.echo, result);
    }
    return true;
}

}  // namespace stormsim::microcode::everest_rings
