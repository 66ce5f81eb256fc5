#include "models/microcode/i40iw/queues/completions.h"

#include "models/hsi/i40iw/datagram.h"
#include "models/hsi/i40iw/rings.h"
#include "models/microcode/cstorm/cq_state.h"

namespace stormsim::microcode::i40iw_queues {
namespace {

using i40iw::Cqe;
using i40iw::CqShadow;

constexpr u32 kCqeWords = Cqe::kBytes / 8;

void describe_datagram(FrameForm form, u8* cqe) {
    using i40iw::UdaCqe;
    using i40iw::UdaL3;
    using i40iw::UdaL4;
    const UdaL3 l3 =
        has(form, FrameForm::Ipv4) ? UdaL3::Ipv4 : (has(form, FrameForm::Ipv6) ? UdaL3::Ipv6 : UdaL3::Other);
    const UdaL4 l4 =
        has(form, FrameForm::Tcp) ? UdaL4::Tcp : (has(form, FrameForm::Udp) ? UdaL4::Udp : UdaL4::Other);
    UdaCqe::l3.set(cqe, raw(l3));
    UdaCqe::l4.set(cqe, raw(l4));
    UdaCqe::tagged.set(cqe, has(form, FrameForm::Tagged));
}

/// Fills a CQE of zeros, but for its valid bit.
void encode_cqe(const Completion& completion, u8* cqe, Step& step) {
    Cqe::qp_handle.set(cqe, completion.qp_handle);
    Cqe::qp.set(cqe, completion.qp.index);
    Cqe::wqe_index.set(cqe, completion.position);
    if (!completion.is_receive) {
        Cqe::is_send.set(cqe, 1);
        Cqe::opcode.set(cqe, completion.opcode);
    } else if (completion.srq != SrqNumber::None) {
        step.took(Branch::Send);
        Cqe::shared.set(cqe, 1);
        Cqe::wqe_index.set(cqe, completion.shared_id);
        Cqe::shared_context.set(cqe, completion.shared_id >> 32U);
    }
    if (completion.status != Status::Success) {
        step.took(Branch::Nak);
        Cqe::error.set(cqe, 1);
        Cqe::code.set(cqe, completion.bytes);
    } else if (completion.is_receive) {
        step.took(Branch::Receive);
        Cqe::length.set(cqe, completion.bytes);
        Cqe::solicited.set(cqe, completion.solicited);
        Cqe::invalidated.set(cqe, completion.invalidated);
        Cqe::invalidated_key.set(cqe, raw(completion.key));
        if (const FrameForm form{completion.opcode}; has(form, FrameForm::Datagram)) {
            step.took(Branch::Responding);
            describe_datagram(form, cqe);
        }
    }
}

/// Returns the zeros that will be written to the current slot.
u8* start_cqe(const CstormCq& cq, Step& step) {
    const u32 stride = has(cq.options, CqOptions::WideEntries) ? Cqe::kWideBytes : Cqe::kBytes;
    auto& write = step.start<WriteHost>();
    write = {.address = cq.ring + u64{cq.slot} * stride, .bytes = Cqe::kBytes};
    return bytes_in(write.words);
}

u32 free_entries(const CstormCq& cq) {
    return cq.entries - 1 - lesser(cq.producer - cq.consumer, cq.entries - 1);
}

void read_shadow(CstormCq& cq, ShadowNeed need, Step& step) {
    cq.need = need;
    step.send(ReadHost{.address = cq.shadow, .bytes = CqShadow::kUsedBytes});
}

void notify_ceq_if_armed(CstormCq& cq, Step& step) {
    if (cq.awaits_acknowledgement || !cstorm::take_arming(cq) || !has(cq.options, CqOptions::HasCeq)) {
        return;
    }
    cq.awaits_acknowledgement = has(cq.options, CqOptions::MasksEvents);
    step.send_to_function(NotifyCeq{.handle = cq.handle, .ceq = cq.ceq});
}

/// Writes the CQE in hand, for which there is room.
void deliver_cqe(CstormCq& cq, Step& step) {
    u8* const cqe = start_cqe(cq, step);
    copy_words(cqe, cq.scratch.cqe, kCqeWords, step);
    Cqe::valid.set(cqe, !cq.odd_pass);
    cstorm::move_producer(cq, Cqe::solicited.get(cqe) != 0 || Cqe::error.get(cqe) != 0, step);
    notify_ceq_if_armed(cq, step);
}

void lose_cqe(const CstormCq& cq, Step& step) {
    const u8* const cqe = bytes_in(cq.scratch.cqe);
    if (cq.need == ShadowNeed::RoomForRequest && Cqe::error.get(cqe) == 0) {
        cstorm::fail_qp({Cqe::qp.get(cqe), ObjectType::IwarpQp, step.object().function, cq.qp_epoch},
                        Cqe::is_send.get(cqe) == 0, step);
    }
}

/// Only a new look at the consumer can say that the CQ has overflowed. Below the threshold the look comes
/// behind each CQE, so that it seldom delays one.
void submit_cqe(CstormCq& cq, ShadowNeed if_full, Step& step) {
    const bool checks = has(cq.options, CqOptions::ChecksOverflow);
    if (checks && free_entries(cq) == 0) {
        read_shadow(cq, if_full, step);
        return;
    }
    deliver_cqe(cq, step);
    if (checks && free_entries(cq) < cq.watermark) {
        read_shadow(cq, ShadowNeed::Consumer, step);
    }
}

/// False if the host claims to have consumed what was never written.
bool take_consumer(const u8* shadow, CstormCq& cq) {
    if (CqShadow::select.get(shadow) != (cq.resizes & CqShadow::select.kMask)) {
        return true;  // It is still in an earlier ring
    }
    const u32 index = CqShadow::consumer.get(shadow);
    const u32 unread = cq.slot - index + (index > cq.slot ? cq.entries : 0);
    if (index >= cq.entries || unread > cq.producer - cq.consumer) {
        return false;
    }
    cstorm::move_consumer(cq, cq.producer - unread);
    return true;
}

/// A read may find the arming of a doorbell that is still on its way. The sequence keeps it from counting
/// twice.
void take_shadow_arming(const u8* shadow, CstormCq& cq, Step& step) {
    const auto sequence = static_cast<u8>(CqShadow::arm_sequence.get(shadow));
    if (sequence != cq.arm_sequence) {
        step.took(Branch::Decoded);
        cq.arm_sequence = sequence;
        cq.armed_any = cq.armed_any || CqShadow::arm_any.get(shadow) != 0;
        cq.armed_solicited = cq.armed_solicited || CqShadow::arm_solicited.get(shadow) != 0;
        notify_ceq_if_armed(cq, step);
    }
}

bool is_in_service(const CstormCq& cq, Step& step) {
    if (!cq.shadowed || cq.failed) {
        step.took(Branch::Ignored);
        return false;
    }
    return true;
}

bool has_valid_ring(const ShadowedCqSettings& settings) {
    return raw(settings.ring) % Cqe::kBytes == 0 && settings.entries >= i40iw::kFewestCqEntries &&
           settings.entries <= i40iw::kMostCqRingEntries;
}

bool has_valid_ceq(const ShadowedCqSettings& settings) {
    return !settings.has_ceq || settings.ceq < i40iw::kMostCeqs;
}

/// A command that names no CEQ, such as Linux's resize, leaves the CQ with the one that it has.
void take_cq_options(const ShadowedCqSettings& settings, bool wide_entries, CstormCq& cq) {
    const auto given = [](bool wanted, CqOptions option) { return wanted ? option : CqOptions::None; };
    cq.options = given(settings.has_ceq || has(cq.options, CqOptions::HasCeq), CqOptions::HasCeq) |
                 given(settings.checks_overflow, CqOptions::ChecksOverflow) |
                 given(settings.masks_events, CqOptions::MasksEvents) |
                 given(wide_entries, CqOptions::WideEntries);
    cq.ceq = settings.has_ceq ? settings.ceq : cq.ceq;
    cq.watermark = settings.threshold;
}

bool answer_cq_command(Echo echo, bool valid, bool in_state, Step& step) {
    step.finish_command(echo, !valid ? CommandResult::BadParameter
                                     : (in_state ? CommandResult::Success : CommandResult::WrongState));
    if (!valid || !in_state) {
        step.took(Branch::Refused);
    }
    return valid && in_state;
}

}  // namespace

STORMSIM_SHARED_WORK void write_cqe(const CstormCq& cq, const Completion& completion, Step& step) {
    u8* const cqe = start_cqe(cq, step);
    encode_cqe(completion, cqe, step);
    Cqe::valid.set(cqe, !cq.odd_pass);
}

void complete_shadowed(const Completion& completion, CstormCq& cq, Step& step) {
    cq.scratch = {};
    encode_cqe(completion, bytes_in(cq.scratch.cqe), step);
    cq.qp_epoch = completion.qp.epoch;
    submit_cqe(cq, ShadowNeed::RoomForRequest, step);
}

void command_completed(const CommandCompleted& command, CstormCq& cq, Step& step) {
    if (!is_in_service(cq, step)) {
        return;
    }
    cq.scratch = {};
    u8* const cqe = bytes_in(cq.scratch.cqe);
    Cqe::qp_handle.set(cqe, command.handle);
    Cqe::return_value.set(cqe, command.return_value);
    Cqe::code.set(cqe, command.code);
    Cqe::wqe_index.set(cqe, command.wqe_index);
    Cqe::error.set(cqe, command.code != 0);
    Cqe::opcode.set(cqe, command.opcode);
    Cqe::is_send.set(cqe, 1);
    submit_cqe(cq, ShadowNeed::RoomForCommand, step);
}

void arm_cq(const ArmCq& /*doorbell*/, CstormCq& cq, Step& step) {
    if (is_in_service(cq, step)) {
        read_shadow(cq, ShadowNeed::Arming, step);
    }
}

void cq_event_consumed(const CqEventConsumed& /*doorbell*/, CstormCq& cq, Step& step) {
    if (is_in_service(cq, step)) {
        cq.awaits_acknowledgement = false;
        notify_ceq_if_armed(cq, step);
    }
}

void shadow_arrived(const HostData& reply, CstormCq& cq, Step& step) {
    const u8* const shadow = bytes_in(reply.words);
    const bool sound = reply.bytes != 0 && take_consumer(shadow, cq);
    if (cq.need == ShadowNeed::Consumer) {
        // A CEQE may have taken this hold's room, so an error waits for a look that something depends on.
        step.took(Branch::Refilled);
    } else if (!sound) {
        cstorm::fail_cq(cq, AsyncEvent::CqError, step);
        lose_cqe(cq, step);
    } else if (cq.need == ShadowNeed::Arming) {
        take_shadow_arming(shadow, cq, step);
    } else if (free_entries(cq) > 0) {
        deliver_cqe(cq, step);
    } else {
        cstorm::fail_cq(cq, AsyncEvent::CqOverflow, step);
        lose_cqe(cq, step);
    }
}

void create_shadowed_cq(const CreateShadowedCq& command, CstormCq& cq, Step& step) {
    const ShadowedCqSettings& settings = command.settings;
    const bool valid = has_valid_ring(settings) && has_valid_ceq(settings) && raw(settings.shadow) % 8 == 0;
    if (answer_cq_command(command.echo, valid, !cstorm::exists(cq), step)) {
        cq = {.ring = settings.ring,
              .handle = settings.handle,
              .entries = settings.entries,
              .personality = Personality::I40iw,
              .shadowed = true,
              .shadow = settings.shadow};
        take_cq_options(settings, settings.wide_entries, cq);
    }
}

// What is unread in the old ring stays there, and takes no room in the new one.
void modify_shadowed_cq(const ModifyShadowedCq& command, CstormCq& cq, Step& step) {
    const ShadowedCqSettings& settings = command.settings;
    const bool valid = (!settings.resizes || has_valid_ring(settings)) && has_valid_ceq(settings);
    if (!answer_cq_command(command.echo, valid, cq.shadowed && !cq.failed, step)) {
        return;
    }
    take_cq_options(settings,
                    settings.resizes ? settings.wide_entries : has(cq.options, CqOptions::WideEntries), cq);
    if (settings.resizes) {
        step.took(Branch::Refilled);
        cq.ring = settings.ring;
        cq.entries = settings.entries;
        cq.slot = 0;
        cq.odd_pass = false;
        ++cq.resizes;
        cstorm::move_consumer(cq, cq.producer);
    }
}

}  // namespace stormsim::microcode::i40iw_queues
