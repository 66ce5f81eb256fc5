// The changes of state that need more than the command: handing a connection over, and terminating it.

#include "models/hsi/i40iw/events.h"
#include "models/hsi/i40iw/statistics.h"
#include "models/microcode/i40iw/control/command.h"
#include "models/microcode/xstorm/hosted_commands.h"

namespace stormsim::microcode::i40iw_control {
namespace {

using Modify = cqp::QpCommand;
using Rdma = cqp::RdmaContext;
using Tcp = cqp::TcpContext;

template <class... Fields>
bool agree(const u8* left, const u8* right, Fields... fields) {
    return ((fields.get(left) == fields.get(right)) && ...);
}

Error check_context(const Run& run, const u8* given) {
    const u8* const image = run.buffer();
    if ((Rdma::snap.get(given) | Rdma::second_vlan.get(given) | Rdma::push_mode.get(given)) != 0 ||
        Rdma::iwarp_mode.get(given) == 0 ||
        (run.has(Modify::cqs_valid) &&
         !agree(given, image, cqp::QueueContext::send_cq, cqp::QueueContext::receive_cq))) {
        return Error::Unsupported;
    }
    const bool reloads = run.command.notes.has_address != 0;
    const bool keeps_framing = agree(given, image, Rdma::ddp_version, Rdma::send_markers,
                                     Rdma::send_marker_offset, Rdma::receive_marker_offset);
    const bool has_set = Rdma::uses_statistics_set.get(given) != 0;
    if (has_set && !run.is_pf()) {
        return Error::NotPermitted;
    }
    const bool valid = Rdma::ddp_version.get(given) == Rdma::rdmap_version.get(given) &&
                       (!reloads || keeps_framing) &&
                       (!has_set || Rdma::statistics_set.get(given) < i40iw::kStatisticsSets);
    return valid ? Error::None : Error::BadParameter;
}

/// Puts the host's context into the buffer, but for what the QP keeps.
void merge_context(const Run& run, const u8* given) {
    u8* const image = run.buffer();
    u64 kept[cqp::kQpContextBytes / 8];
    copy_words(kept, image, sizeof kept / 8, run.step);
    copy_words(image, given, sizeof kept / 8, run.step);
    const auto keep = [&](const auto& field) { field.set(image, field.get(bytes_in(kept))); };
    reflect::for_each_member<cqp::QueueContext>(
        [&](const char* /*name*/, const auto* field) { keep(*field); });
    if (!run.has(Modify::ord_valid)) {
        keep(Rdma::outbound_reads);
    }
    if (run.has(Modify::mss_change)) {
        Tcp::mss.set(image, run[Modify::new_mss]);
    }
}

Error report_entry(const Run& run, i40iw::EventCode code) {
    return run.ask(ObjectType::IwarpQp, run[Modify::id], EchoEvent{run.echo(), raw(code)}, Stage::Event);
}

Error take_context(const Run& run) {
    if (const Error error = check_context(run, run.reply_bytes()); error != Error::None) {
        return error;
    }
    merge_context(run, run.reply_bytes());
    const u32 local = Tcp::local_address_index.get(run.buffer());
    const u32 remote = Tcp::arp_index.get(run.buffer());
    if (local >= cqp::kLocalAddresses || run.control.addresses.macs[local] == MacAddress{}) {
        return report_entry(run, i40iw::EventCode::InvalidMacEntry);
    }
    return remote < run.count(fpm::Type::Arp) ? run.read_object(hmc::Object::ArpEntry, remote, Stage::Lookup)
                                              : report_entry(run, i40iw::EventCode::InvalidArpEntry);
}

Error start_offload(const Run& run) {
    const auto& neighbour = run.reply<i40iw::ArpEntry>();
    if (neighbour.valid == 0) {
        return report_entry(run, i40iw::EventCode::InvalidArpEntry);
    }
    QpSettings rings{};
    place_spill_rings(run, run[Modify::id], rings);
    OffloadSettings settings = cqp::read_connection(run.buffer(), run.control.defaults);
    if (2U * settings.rdma.inbound_read_limit > rings.inbound_reads.entries) {
        return Error::NoRoom;
    }
    settings.rdma.outbound_read_limit =
        static_cast<u8>(lesser<u32>(settings.rdma.outbound_read_limit, rings.outbound_reads.entries));
    settings.path.remote_mac = MacAddress{raw(neighbour.mac) & cqp::ArpCommand::mac.kMask};
    settings.traits.local_mac = run.control.addresses.macs[Tcp::local_address_index.get(run.buffer())];
    if (Rdma::uses_statistics_set.get(run.buffer()) == 0) {
        settings.traits.statistics_set = raw(run.step.object().function);
    }
    settings.traits.loops_back = run.has(Modify::force_loopback);
    settings.variables.retries_used = run.command.retries_used;
    settings.variables.probes_sent = run.command.probes_sent;
    return run.await(commands::offload(run.target(run[Modify::id]), settings, run.step), Stage::Answer);
}

/// RFC 5040 section 4.8. The DDP header's first byte follows the control word and the length.
u32 terminate_length(const u8* payload) {
    constexpr u32 kControlBytes = 4;
    constexpr u32 kTagged = 0x80;
    const u32 follows = payload[2];
    const bool has_header = (follows & kTerminateHasDdpHeader) != 0;
    const bool tagged = (payload[kControlBytes + kMpaLengthBytes] & kTagged) != 0;
    return kControlBytes + (has_header || (follows & kTerminateHasLength) != 0 ? kMpaLengthBytes : 0) +
           (has_header ? (tagged ? kTaggedHeaderBytes : kUntaggedHeaderBytes) : 0) +
           ((follows & kTerminateHasReadRequest) != 0 ? kReadRequestBytes : 0);
}

}  // namespace

void release_address(const Run& run) {
    const QpNotes& notes = run.command.notes;
    u16& users = run.control.addresses.users[notes.address_index % cqp::kLocalAddresses];
    if (notes.has_address != 0 && users > 0) {
        --users;
    }
}

Error move_to_rts(const Run& run) {
    switch (run.stage()) {
        case Stage::QpState: {
            const auto& qp = run.reply<StreamUploaded>();
            if (qp.state > RdmaState::Rts) {
                return Error::WrongState;
            }
            if (!run.has(Modify::tcp_valid) || !run.has(Modify::arp_index_valid) ||
                run[Modify::context] % 4 != 0) {
                return Error::BadParameter;
            }
            run.command.retries_used = qp.variables.retries_used;
            run.command.probes_sent = qp.variables.probes_sent;
            return run.read_host(HostAddress{run[Modify::context]}, cqp::kQpContextBytes, Stage::Buffer);
        }
        case Stage::Buffer: return take_context(run);
        case Stage::Lookup: return start_offload(run);
        case Stage::Event: return Error::BadParameter;
        case Stage::Answer: {
            const auto index = static_cast<u8>(Tcp::local_address_index.get(run.buffer()));
            release_address(run);
            ++run.control.addresses.users[index];
            run.command.notes.has_address = 1;
            run.command.notes.address_index = index;
            return store_image(run);
        }
        default: return store_image(run);
    }
}

Error move_to_terminate(const Run& run) {
    using enum cqp::TerminateAction;
    const auto action = static_cast<cqp::TerminateAction>(run[Modify::terminate_action]);
    TerminateSettings settings{.payload = cqp::read_q2(run.buffer()),
                               .sends_fin = action == TerminateAndFin || action == FinOnly};
    if (action == TerminateAndFin || action == TerminateOnly) {
        if (run.stage() == Stage::HighImage) {
            return run.read_host(settings.payload, sizeof(u64), Stage::Buffer);
        }
        settings.bytes = static_cast<u8>(terminate_length(run.reply_bytes()));
        if ((settings.bytes & Modify::terminate_bytes.kMask) != run[Modify::terminate_bytes]) {
            return Error::BadParameter;
        }
    }
    return run.await(commands::terminate(run.target(run[Modify::id]), settings, run.step));
}

}  // namespace stormsim::microcode::i40iw_control
