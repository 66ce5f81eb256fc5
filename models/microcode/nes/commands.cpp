// nes's own ramrods. One about a context reads it, reads the stored image and the tables, and asks Tstorm how
// the QP stands. Only then does it act and store the new image, so that a refused one changes nothing.

#include "models/hsi/qed/ramrods.h"
#include "models/microcode/nes/nes.h"
#include "models/microcode/nes/qp_image.h"
#include "models/microcode/xstorm/hosted_commands.h"

namespace stormsim::microcode::nes_rings {
namespace {

using nes::Command;

constexpr u32 kHalfWords = hmc::bytes_of(hmc::Object::QpImage) / 8;
constexpr u32 kContextWords = nes::QpContext::kBytes / 8;

u64* image_words(NesControl& control) { return reinterpret_cast<u64*>(&control.image); }

bool end_command(XstormFunction& function, CommandResult result, Step& step) {
    if (result != CommandResult::Success) {
        step.took(Branch::Refused);
    }
    function.nes.stage = NesStage::None;
    step.finish_command(function.echo, result);
    return true;
}

bool refuse_command(XstormFunction& function, Step& step) {
    return end_command(function, CommandResult::BadParameter, step);
}

bool read_object(NesControl& control, NesStage stage, hmc::Object type, u32 index, Step& step) {
    control.stage = stage;
    step.send(ReadHmc{.index = index, .type = type, .count = 1});
    return false;
}

bool read_half(XstormFunction& function, u32 half, Step& step) {
    return read_object(function.nes, half == 0 ? NesStage::FirstHalf : NesStage::SecondHalf,
                       hmc::Object::QpImage, function.object * nes::kImageHalves + half, step);
}

bool store_half(XstormFunction& function, u32 half, Step& step) {
    function.nes.stage = half == 0 ? NesStage::FirstStore : NesStage::SecondStore;
    auto& store = step.start<StoreHmc>();
    store = {.index = function.object * nes::kImageHalves + half, .type = hmc::Object::QpImage, .count = 1};
    copy_words(store.words, image_words(function.nes) + half * kHalfWords, kHalfWords, step);
    return false;
}

bool ask_for_variables(XstormFunction& function, Step& step) {
    const Command command = function.nes.command;
    function.nes.stage = NesStage::Variables;
    step.send_to(ObjectType::IwarpQp, function.object,
                 UploadStream{function.echo, command == Command::UploadQp || command == Command::ReloadQp});
    return false;
}

nes::Table table_of(Command command) {
    if (command == Command::SetArpEntry) {
        return nes::kArpTable;
    }
    return command == Command::SetSourceIp ? nes::kSourceIpTable : nes::kNicTable;
}

bool begin_command(XstormFunction& function, const u8* ramrod, Step& step) {
    NesControl& control = function.nes;
    const Command command = control.command = Command{qed::Ramrod::command.get(ramrod)};
    control.data = HostAddress{qed::Ramrod::data.get(ramrod)};
    function.object = qed::Ramrod::object.get(ramrod);
    function.echo = Echo{qed::Ramrod::echo.get(ramrod)};
    if (command > Command::SetNicAddress) {
        return end_command(function, CommandResult::UnknownCommand, step);
    }
    const bool sets_entry = command >= Command::SetArpEntry;
    if (function.object >= (sets_entry ? table_of(command).entries : kMostQps)) {
        return refuse_command(function, step);
    }
    if (command == Command::SuspendQp) {
        step.send_to(ObjectType::IwarpQp, function.object, SuspendStream{{function.echo}});
        return true;
    }
    if (command == Command::ResumeQp) {
        step.send_to(ObjectType::IwarpQp, function.object, ResumeStream{{function.echo}});
        return true;
    }
    if (control.data == HostAddress{}) {
        return refuse_command(function, step);
    }
    if (command == Command::UploadQp) {
        return read_half(function, 0, step);
    }
    const u32 qp_bytes = command == Command::ReloadQp ? nes::QpContext::kBytes : u32{sizeof(nes::QpImage)};
    control.stage = NesStage::Data;
    step.send(
        ReadHost{.address = control.data, .bytes = sets_entry ? u32{sizeof(nes::TableEntry)} : qp_bytes});
    return false;
}

bool take_data(XstormFunction& function, const HostData& reply, Step& step) {
    NesControl& control = function.nes;
    if (reply.bytes == 0) {
        return refuse_command(function, step);
    }
    if (control.command >= Command::SetArpEntry) {
        step.took(Branch::Write);
        control.stage = NesStage::EntryStore;
        step.send(StoreHmc{.index = table_of(control.command).first + function.object,
                           .type = hmc::Object::ArpEntry,
                           .count = 1,
                           .words = {reply.words[0], reply.words[1]}});
        return false;
    }
    copy_words(image_words(control), reply.words, reply.bytes / 8, step);
    const bool sound =
        control.command != Command::CreateQp || can_create(control.image, raw(step.object().function));
    return sound ? read_half(function, 0, step) : refuse_command(function, step);
}

bool take_half(XstormFunction& function, const HmcData& reply, u32 half, Step& step) {
    NesControl& control = function.nes;
    const Command command = control.command;
    const bool offloads = command == Command::OffloadQp || command == Command::ReloadQp;
    if (offloads && !keeps_fixed_fields(control, reply.words, half, step)) {
        return refuse_command(function, step);
    }
    if (command == Command::UploadQp) {
        copy_words(image_words(control) + half * kHalfWords, reply.words, kHalfWords, step);
    } else if (command == Command::ReloadQp && half == 1) {
        copy_words(&control.image.supplement, reply.words + (kContextWords - kHalfWords),
                   sizeof(nes::Supplement) / 8, step);
    } else if (command == Command::OffloadQp && half == 1) {
        // The spill rings are those of the QP's creation.
        copy_words(&control.image.supplement, reply.words + (kContextWords - kHalfWords),
                   3 * sizeof(SpillRing) / 8, step);
    }
    if (half == 0) {
        return read_half(function, 1, step);
    }
    if (!offloads) {
        return ask_for_variables(function, step);
    }
    return can_offload(control.image)
               ? read_object(control, NesStage::ArpEntry, hmc::Object::ArpEntry,
                             nes::QpContext::arp_index.get(bytes_in(control.image.context)), step)
               : refuse_command(function, step);
}

bool upload_context(XstormFunction& function, const TcpVariables& variables, Step& step) {
    step.took(Branch::Read);
    auto& write = step.start<WriteHostBlock>(size_with(&WriteHostBlock::words, nes::QpContext::kBytes));
    write.address = function.nes.data;
    write.bytes = nes::QpContext::kBytes;
    write.reserved = 0;
    copy_words(write.words, function.nes.image.context, kContextWords, step);
    nes::write_variables(variables, bytes_in(write.words));
    return end_command(function, CommandResult::Success, step);
}

CommandResult start_on_qp(const XstormFunction& function, const StreamUploaded& now, Step& step) {
    const NesControl& control = function.nes;
    const commands::Target target{function.object, function.echo};
    // Tstorm refuses a query only of a QP that does not exist.
    const bool exists = now.result == CommandResult::Success;
    if (control.command == Command::CreateQp) {
        return exists ? CommandResult::WrongState
                      : commands::create_hosted_qp(target, qp_settings_of(control.image), step);
    }
    step.took(Branch::FirstPacket);
    const bool is_new = control.command == Command::OffloadQp;
    if (!exists || (is_new && now.variables.state != TcpState::Unused)) {
        return CommandResult::WrongState;
    }
    const OffloadSettings settings = offload_settings_of(control);
    const TcpVariables& given = settings.variables;
    const bool in_place = is_new || (given.send_unacknowledged == now.variables.send_unacknowledged &&
                                     given.send_max == now.variables.send_max &&
                                     given.receive_next == now.variables.receive_next);
    return in_place ? commands::offload(target, settings, step) : CommandResult::BadParameter;
}

}  // namespace

STORMSIM_SHARED_WORK bool continue_command(XstormFunction& function, const HostData& reply, Step& step) {
    if (function.nes.stage == NesStage::Data) {
        step.took(Branch::Decoded);
        return take_data(function, reply, step);
    }
    const u8* const ramrod = bytes_in(reply.words);
    if (function.reading_settings || reply.bytes == 0 ||
        qed::Ramrod::command.get(ramrod) < raw(Command::CreateQp)) {
        return qed_rings::continue_command(function, reply, step);
    }
    step.took(Branch::NewRequest);
    return begin_command(function, ramrod, step);
}

STORMSIM_SHARED_WORK bool continue_command(XstormFunction& function, const HmcData& reply, Step& step) {
    using nes::QpContext;
    NesControl& control = function.nes;
    if (reply.bytes == 0) {
        return refuse_command(function, step);
    }
    const u8* const context = bytes_in(control.image.context);
    const nes::TableEntry entry{reply.words[0], reply.words[1]};
    const MacAddress mac{entry.low & 0xffff'ffff'ffffU};
    switch (control.stage) {
        case NesStage::FirstHalf: return take_half(function, reply, 0, step);
        case NesStage::SecondHalf: return take_half(function, reply, 1, step);
        case NesStage::ArpEntry:
            control.remote_mac = mac;
            return mac == MacAddress{}
                       ? refuse_command(function, step)
                       : read_object(control, NesStage::SourceIp, hmc::Object::ArpEntry,
                                     nes::kSourceIpTable.first + QpContext::source_ip_index.get(context),
                                     step);
        case NesStage::SourceIp:
            if (entry == IpAddress{} ||
                (control.command == Command::ReloadQp && entry != control.image.supplement.source)) {
                return refuse_command(function, step);
            }
            control.image.supplement.source = entry;
            return read_object(control, NesStage::NicAddress, hmc::Object::ArpEntry,
                               nes::kNicTable.first + QpContext::nic_index.get(context), step);
        default: control.local_mac = mac; return ask_for_variables(function, step);
    }
}

STORMSIM_SHARED_WORK bool continue_command(XstormFunction& function, const StreamUploaded& news, Step& step) {
    if (function.nes.command == Command::UploadQp) {
        return news.result == CommandResult::Success ? upload_context(function, news.variables, step)
                                                     : end_command(function, news.result, step);
    }
    const CommandResult result = start_on_qp(function, news, step);
    return result == CommandResult::Success ? store_half(function, 0, step)
                                            : end_command(function, result, step);
}

/// The QP answers a command about its image. The image's place has been read, and so can be written.
STORMSIM_SHARED_WORK bool continue_command(XstormFunction& function, const PagesStored& reply, Step& step) {
    if (function.nes.stage == NesStage::EntryStore) {
        return end_command(function, reply.ok ? CommandResult::Success : CommandResult::BadParameter, step);
    }
    if (function.nes.stage == NesStage::FirstStore) {
        return store_half(function, 1, step);
    }
    function.nes.stage = NesStage::None;
    return true;
}

}  // namespace stormsim::microcode::nes_rings
