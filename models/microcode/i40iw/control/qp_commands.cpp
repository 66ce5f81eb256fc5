// A QP's life. Its image behind the HMC keeps the context as the host gave it, so that an upload returns even
// the fields that the storms have no use for.

#include "models/hsi/i40iw/rings.h"
#include "models/microcode/i40iw/control/command.h"
#include "models/microcode/xstorm/hosted_commands.h"

namespace stormsim::microcode::i40iw_control {
namespace {

using Qp = cqp::QpCommand;

constexpr u32 kHalfImage = hmc::bytes_of(hmc::Object::QpImage);
constexpr u32 kMostSentRequests = 1U << 15U;
static_assert(cqp::kQpContextBytes + sizeof(QpNotes) == 2 * kHalfImage);
static_assert(__builtin_offsetof(ControlCommand, notes) ==
              __builtin_offsetof(ControlCommand, buffer) + cqp::kQpContextBytes);

/// Every command for a QP has its id in the same place.
u32 qp_of(const Run& run) { return run[Qp::id]; }
bool names_qp(const Run& run) { return qp_of(run) != 0 && qp_of(run) < run.count(fpm::Type::Qp); }

u8* high_image(const Run& run) {
    return reinterpret_cast<u8*>(&run.command) + __builtin_offsetof(ControlCommand, buffer) + kHalfImage;
}

constexpr u32 round_down_to_power(u32 value) {
    while ((value & (value - 1)) != 0) {
        value &= value - 1;
    }
    return value;
}

/// Has nothing to do after HighImage. It returns None once the image is in the buffer.
STORMSIM_SHARED_WORK Error load_image(const Run& run, u32 type) {
    switch (run.stage()) {
        case Stage::Begin:
            return names_qp(run) ? run.read_object(hmc::Object::QpImage, 2 * qp_of(run), Stage::LowImage)
                                 : Error::BadParameter;
        case Stage::LowImage:
            copy_words(run.buffer(), run.reply_bytes(), kHalfImage / 8, run.step);
            return run.read_object(hmc::Object::QpImage, 2 * qp_of(run) + 1, Stage::HighImage);
        case Stage::HighImage:
            copy_words(high_image(run), run.reply_bytes(), kHalfImage / 8, run.step);
            if (run.command.notes.type == 0) {
                return Error::WrongState;
            }
            return run.command.notes.type == type ? Error::None : Error::BadParameter;
        default: return Error::None;
    }
}

Error check_creation(const Run& run) {
    const auto type = static_cast<cqp::QpType>(run[Qp::type]);
    const auto state = static_cast<cqp::IwarpState>(run[Qp::next_state]);
    const bool is_known = (type == cqp::QpType::Iwarp && state == cqp::IwarpState::Idle) ||
                          (type == cqp::QpType::Uda && state == cqp::IwarpState::Rts);
    if (!names_qp(run) || !is_known || !run.has(Qp::cqs_valid) || run[Qp::context] % 4 != 0 ||
        run[Qp::shadow] % 8 != 0) {
        return Error::BadParameter;
    }
    return run.has(Qp::virtual_queues) ? Error::Unsupported
                                       : run.read_object(hmc::Object::IwarpQp, qp_of(run), Stage::Probe);
}

Error start_creation(const Run& run) {
    using Q = cqp::QueueContext;
    const u8* const context = run.buffer();
    copy_words(run.buffer(), run.reply_bytes(), cqp::kQpContextBytes / 8, run.step);
    run.command.notes = {.type = static_cast<u8>(run[Qp::type])};
    const auto type = static_cast<cqp::QpType>(run[Qp::type]);
    HostedQpSettings settings{cqp::read_queues(context),
                              cqp::read_extras(context, type, HostAddress{run[Qp::shadow]})};
    place_spill_rings(run, qp_of(run), settings.qp);
    const u32 srq = raw(settings.qp.srq);
    const u32 wqe_bytes = settings.extras.receive_wqe_bytes;
    const bool has_receives = Q::uses_srq.get(context) != 0
                                  ? srq != 0 && srq < run.count(fpm::Type::Srq) && type == cqp::QpType::Iwarp
                                  : wqe_bytes <= i40iw::kLargestReceiveWqe;
    if (!has_receives || Q::send_cq.get(context) >= run.count(fpm::Type::Cq) ||
        Q::receive_cq.get(context) >= run.count(fpm::Type::Cq) ||
        (type == cqp::QpType::Uda && settings.extras.largest_datagram == 0)) {
        return Error::BadParameter;
    }
    return run.await(commands::create_hosted_qp(run.target(qp_of(run)), settings, run.step), Stage::Answer);
}

/// The first datagram QP is Linux's queue for setting connections up.
void announce_datagram_qp(const Run& run) {
    run.step.send_to(ObjectType::IwarpQp, qp_of(run),
                     SetWireTraits{.traits = {.statistics_set = raw(run.step.object().function)}});
    if (run.control.neighbour_qp == 0) {
        run.control.neighbour_qp = static_cast<u16>(qp_of(run));
        run.step.send(SetNeighbourQp{.qp = qp_of(run), .valid = true});
    }
}

Error stop(const Run& run, StopCause cause, Stage next) {
    return run.ask(ObjectType::IwarpQp, qp_of(run), TstormStopQp{{.echo = run.echo(), .cause = cause}}, next);
}

Error ask_for_state(const Run& run, bool freezes) {
    return run.ask(ObjectType::IwarpQp, qp_of(run), UploadStream{.echo = run.echo(), .freezes = freezes},
                   Stage::QpState);
}

}  // namespace

STORMSIM_SHARED_WORK void place_spill_rings(const Run& run, u32 qp, QpSettings& settings) {
    const auto part_of = [&](fpm::Type type, u32 most) {
        return lesser(round_down_to_power(run.count(type) / run.count(fpm::Type::Qp)), most);
    };
    const u32 sent = part_of(fpm::Type::TransmitFifo, kMostSentRequests);
    const u32 outbound = lesser(sent / 4, kMostReads);
    const u32 inbound = part_of(fpm::Type::InboundRead, 2 * kMostReads);
    settings.sent_requests = {qp * sent, sent};
    settings.outbound_reads = {qp * outbound, outbound};
    settings.inbound_reads = {qp * inbound, inbound};
}

STORMSIM_SHARED_WORK Error store_image(const Run& run) {
    return run.stage() == Stage::Answer
               ? run.store_object(hmc::Object::QpImage, 2 * qp_of(run), run.buffer(), Stage::LowStore)
               : run.store_object(hmc::Object::QpImage, 2 * qp_of(run) + 1, high_image(run), Stage::Last);
}

Error create_qp(const Run& run) {
    switch (run.stage()) {
        case Stage::Begin: return check_creation(run);
        case Stage::Probe: return run.read_object(hmc::Object::QpImage, 2 * qp_of(run), Stage::LowImage);
        case Stage::LowImage:
            return run.read_host(HostAddress{run[Qp::context]}, cqp::kQpContextBytes, Stage::Buffer);
        case Stage::Buffer: return start_creation(run);
        case Stage::Answer:
            if (run[Qp::type] == raw(cqp::QpType::Uda)) {
                announce_datagram_qp(run);
            }
            return store_image(run);
        default: return store_image(run);
    }
}

Error modify_qp(const Run& run) {
    using enum cqp::IwarpState;
    const auto next = static_cast<cqp::IwarpState>(run[Qp::next_state]);
    if (run.has(Qp::virtual_queues) || (run.has(Qp::mss_change) && next != Rts)) {
        return cqp::Error::Unsupported;
    }
    if (const cqp::Error error = load_image(run, run[Qp::type]); error != cqp::Error::None) {
        return error;
    }
    if (run[Qp::type] == raw(cqp::QpType::Uda) && next != Error && next != Invalid) {
        return cqp::Error::WrongState;
    }
    if (run.stage() == Stage::HighImage && (next == Idle || next == Rts)) {
        return ask_for_state(run, false);
    }
    switch (next) {
        case Invalid: return cqp::Error::None;
        case Idle:
            return run.reply<StreamUploaded>().state == RdmaState::Idle ? cqp::Error::None
                                                                        : cqp::Error::WrongState;
        case Rts: return move_to_rts(run);
        case Closing: return run.ask(ObjectType::IwarpQp, qp_of(run), CloseStream{{.echo = run.echo()}});
        case Terminate: return move_to_terminate(run);
        case Error:
            return stop(run, run.has(Qp::reset) ? StopCause::Command : StopCause::Silence, Stage::Last);
        default: return cqp::Error::BadParameter;
    }
}

Error destroy_qp(const Run& run) {
    if (const Error error = load_image(run, run[Qp::type]); error != Error::None) {
        return error;
    }
    if (run.stage() == Stage::HighImage) {
        return stop(run, StopCause::Destroy, Stage::Answer);
    }
    release_address(run);
    if (run.control.neighbour_qp == qp_of(run)) {
        run.control.neighbour_qp = 0;
        run.step.send(SetNeighbourQp{});
    }
    run.command.notes = {};
    return run.store_object(hmc::Object::QpImage, 2 * qp_of(run) + 1, high_image(run), Stage::Last);
}

Error flush_qp(const Run& run) {
    using C = cqp::FlushCommand;
    const bool flushes = run.has(C::sends) || run.has(C::receives);
    const bool generates = run.has(C::generate_event);
    if (!names_qp(run) || !(flushes || generates)) {
        return Error::BadParameter;
    }
    if (run.stage() == Stage::Begin && flushes) {
        const bool given = run.has(C::user_codes);
        const FlushSettings settings{.send_code = given ? run[C::send_code] : C::kFlushedCode,
                                     .receive_code = given ? run[C::receive_code] : C::kFlushedCode,
                                     .sends = run.has(C::sends),
                                     .receives = run.has(C::receives)};
        return run.ask(ObjectType::IwarpQp, qp_of(run), TstormFlush{{settings, run.echo()}},
                       generates ? Stage::Answer : Stage::Last);
    }
    return run.ask(ObjectType::IwarpQp, qp_of(run),
                   EchoEvent{run.echo(), run[C::event_code] | (run[C::event_source] << 16U)});
}

Error suspend_or_resume(const Run& run) {
    if (!names_qp(run)) {
        return Error::BadParameter;
    }
    return run.opcode() == Opcode::SuspendQp
               ? run.ask(ObjectType::IwarpQp, qp_of(run), SuspendStream{{run.echo()}})
               : run.ask(ObjectType::IwarpQp, qp_of(run), ResumeStream{{run.echo()}});
}

Error upload_context(const Run& run) {
    using C = cqp::UploadCommand;
    const HostAddress buffer{run[C::buffer]};
    if (run.has(C::raw_format) || raw(buffer) % 4 != 0) {
        return run.has(C::raw_format) ? Error::Unsupported : Error::BadParameter;
    }
    if (const Error error = load_image(run, run[C::type]); error != Error::None) {
        return error;
    }
    if (run.stage() == Stage::HighImage) {
        return run.read_host(buffer, cqp::kQpContextBytes, Stage::Buffer);
    }
    if (run.stage() == Stage::Buffer) {
        return ask_for_state(run, run.has(C::freeze));
    }
    const auto& uploaded = run.reply<StreamUploaded>();
    const bool is_datagram = run[C::type] == raw(cqp::QpType::Uda);
    if (run.command.notes.has_address != 0) {
        cqp::write_variables(uploaded.variables, run.buffer());
    } else {
        cqp::TcpContext::state.set(run.buffer(), cqp::code_of(uploaded.variables.state));
    }
    run.write_host(buffer, run.buffer(), cqp::kQpContextBytes);
    run.command.result = raw(cqp::iwarp_state_of(
        is_datagram && uploaded.state == RdmaState::Idle ? RdmaState::Rts : uploaded.state));
    return Error::None;
}

}  // namespace stormsim::microcode::i40iw_control
