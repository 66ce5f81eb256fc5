#include "models/microcode/iwarp/xstorm/source.h"

#include "models/microcode/iwarp/rdmap_payloads.h"
#include "models/microcode/personality.h"
#include "models/microcode/spill_queue.h"

namespace stormsim::microcode::iwarp::xstorm {
namespace {

/// For empty tagged messages, whose key nobody checks. Some NICs refuse zero all the same.
constexpr Key kAnyKey{1};

bool load_request(XstormIwarp& qp, const LoggedMessage& message, Step& step) {
    XstormIwarpScratch& scratch = qp.scratch;
    WorkRing& ring = qp.rdmap.ring;
    const u32 number = ring.number - static_cast<u16>(ring.number - message.request_number);
    const bool resending = number != ring.number;
    WorkRing& reader = resending ? scratch.resend_ring : ring;
    if (resending != scratch.resending || reader.number != number) {
        step.took(Branch::Refilled);
        reader = ring;
        personality::seek(reader, scratch.prefetch, number, message.position());
        reader.rereading = resending;
        scratch.resending = resending;
        scratch.request.loaded = false;
    }
    return scratch.request.loaded || personality::load(reader, scratch.prefetch, scratch.request, step);
}

RdmapOpcode send_opcode(const SendRequest& request) {
    using enum RdmapOpcode;
    return request.solicited ? (request.invalidates ? SendSolicitedInvalidate : SendSolicited)
                             : (request.invalidates ? SendInvalidate : Send);
}

RdmapOpcode rtr_opcode(Rtr rtr) {
    return rtr == Rtr::Read ? RdmapOpcode::ReadRequest
                            : (rtr == Rtr::Send ? RdmapOpcode::Send : RdmapOpcode::Write);
}

TerminateCode terminate_code(const XstormIwarp& qp) {
    const Offence& offence = qp.offence;
    if (offence.cause == Cause::Requested) {
        return offence.code;
    }
    return qp.rdmap.settings.vendor_terminate_codes
               ? personality::terminate_code(qp.rdmap.ring.personality, offence.cause)
               : facts_of(offence.cause).terminate_code;
}

}  // namespace

bool load_source(XstormIwarp& qp, const LoggedMessage& message, Step& step) {
    XstormIwarpScratch& scratch = qp.scratch;
    if (has_wqe(message.kind)) {
        return load_request(qp, message, step);
    }
    if (message.kind != Outgoing::Response || scratch.read_number == entry_tag(message.place)) {
        return true;
    }
    step.took(Branch::Refilled);
    scratch.stage = SendStage::PeerRead;
    scratch.read_number = entry_tag(message.place);
    read_entry<PeerRead>(qp.rdmap.peer_reads, message.place, step);
    return false;
}

PeerRead read_of(const SendRequest& request) {
    const Sge sink = request.sge_count > 0 ? request.sges[0] : Sge{.key = kAnyKey};
    return {{request.remote_address, request.bytes, request.remote_key}, sink.address, sink.key};
}

Source::Source(XstormIwarp& qp, const LoggedMessage& message, Step& step)
    : qp_(qp), step_(step), kind_(message.kind) {
    const RdmaSettings& settings = qp.rdmap.settings;
    const PeerRead& read = qp.scratch.read;
    switch (kind_) {
        case Outgoing::Request:
        case Outgoing::Read: describe_request(message); break;
        case Outgoing::Response:
            step.took(Branch::Responding);
            header_ = ddp_header(RdmapOpcode::ReadResponse, settings.version);
            header_.tagged_offset = read.sink_address;
            header_.key = read.sink_key;
            sges_ = &read.source;
            bytes_ = read.source.bytes;
            break;
        case Outgoing::Rtr:
            step.took(Branch::FirstPacket);
            header_ = ddp_header(rtr_opcode(settings.rtr), settings.version);
            header_.key = header_.tagged() ? kAnyKey : Key{};
            header_.msn = header_.tagged() ? 0 : 1;
            bytes_ = settings.rtr == Rtr::Read ? kReadRequestBytes : 0;
            break;
        case Outgoing::Terminate:
            step.took(Branch::Nak);
            header_ = ddp_header(RdmapOpcode::Terminate, settings.version);
            header_.msn = 1;
            bytes_ = qp.policy.host_terminates ? qp.rdmap.startup.bytes : terminate_bytes(qp.offence);
            break;
        case Outgoing::Streaming:
            step.took(Branch::Destroyed);
            describe_request(message);
            most_ = bytes_;
            usable_ = usable_ && sges_ != nullptr && bytes_ <= kMostStartupBytes;
            return;
        default:
            step.took(Branch::MissedResponse);
            most_ = bytes_ = qp.rdmap.startup.bytes;
            usable_ = kind_ == Outgoing::Startup;
            return;
    }
    most_ = settings.mulpdu - header_.bytes();
}

void Source::describe_request(const LoggedMessage& message) {
    const SendRequest& request = qp_.scratch.request;
    const RdmaVersion version = qp_.rdmap.settings.version;
    usable_ = request.loaded && request.cause == Cause::None && request.operation <= Operation::Send &&
              (kind_ == Outgoing::Read) == (request.operation == Operation::Read) &&
              (!request.is_inline || request.bytes <= kMostIwarpInlineBytes);
    if (kind_ == Outgoing::Read) {
        step_.took(Branch::Read);
        header_ = ddp_header(RdmapOpcode::ReadRequest, version);
        header_.msn = message.msn;
        bytes_ = kReadRequestBytes;
        return;
    }
    if (request.operation == Operation::Write) {
        step_.took(Branch::Write);
        header_ = ddp_header(RdmapOpcode::Write, version);
        header_.tagged_offset = request.remote_address;
        header_.key = request.remote_key;
    } else {
        header_ = ddp_header(send_opcode(request), version);
        header_.key = request.invalidates ? request.remote_key : Key{};
        header_.msn = message.msn;
    }
    sges_ = request.is_inline ? nullptr : request.sges;
    bytes_ = request.bytes;
}

u32 Source::stream_bytes(TcpSequence start) const {
    if (is_unframed()) {
        return bytes_;
    }
    u32 full = 0;
    if (bytes_ > most_) {
        step_.took(Branch::Gap);
        full = (bytes_ - 1) / most_;
    }
    return framing_at(qp_.rdmap, start)
        .with_markers(full * fpdu_bytes(header_.bytes() + most_) +
                      fpdu_bytes(header_.bytes() + bytes_ - full * most_));
}

FpduPlace Source::locate(TcpSequence start, TcpSequence sequence) const {
    if (is_unframed()) {
        return {start, 0};
    }
    const MpaFraming framing = framing_at(qp_.rdmap, start);
    const u32 each = fpdu_bytes(header_.bytes() + most_);
    const u32 before = framing.without_markers(distance(start, sequence)) / each;
    return {start + framing.with_markers(before * each), before * most_};
}

u32 Source::fpdu_bytes_at(const FpduPlace& place) const {
    if (is_unframed()) {
        return bytes_;
    }
    const u32 bytes = fpdu_bytes(header_.bytes() + payload_at(place));
    if (!qp_.rdmap.settings.send_markers) {
        return bytes;
    }
    step_.took(Branch::Markers);
    return framing_at(qp_.rdmap, place.start).with_markers(bytes);
}

Claim Source::claim(bool may_wait) const {
    return {qp_.common.pd, kind_ == Outgoing::Response ? Access::RemoteRead : Access::None, may_wait,
            &qp_.rights, &qp_.rdmap.ring.personality};
}

Translation& Source::pages() const {
    return kind_ == Outgoing::Response ? qp_.scratch.responder_pages : qp_.scratch.requester_pages;
}

Progress Source::fetch(const FpduPlace& place, bool may_wait) {
    if (sges_ == nullptr) {
        return Progress::Done;
    }
    qp_.scratch.responding = kind_ == Outgoing::Response;
    return gather(qp_.scratch.gathering, pages(), sges_, place.offset, payload_at(place), claim(may_wait),
                  step_);
}

Violation Source::refusal() const {
    return violation(pages(), sges_, kind_ == Outgoing::Response ? 1 : qp_.scratch.request.sge_count,
                     claim(true), step_);
}

FpduCommand& Source::start_inline(const FpduPlace& place) {
    step_.took(Branch::Inline);
    const XstormIwarpScratch& scratch = qp_.scratch;
    const u32 bytes = payload_at(place);
    auto& message = step_.start<SendInlineFpdu>(size_with(&SendInlineFpdu::payload, round_up<u32>(bytes, 8)));
    if (kind_ == Outgoing::Request) {
        personality::copy_inline(qp_.rdmap.ring, scratch.prefetch, bytes_, message.payload, step_);
        // Only the smallest MULPDUs cut inline data.
        u8* const data = bytes_in(message.payload);
        for (u32 index = 0; place.offset > 0 && index < bytes; ++index) {
            step_.copied(1);
            data[index] = data[place.offset + index];
        }
    } else if (kind_ == Outgoing::Terminate) {
        encode_terminate(qp_.offence, terminate_code(qp_), message.payload);
    } else if (bytes > 0) {
        encode_read_request(kind_ == Outgoing::Read
                                ? read_of(scratch.request)
                                : PeerRead{.source = {.key = kAnyKey}, .sink_key = kAnyKey},
                            message.payload);
    }
    message.command.fragment_count = 0;
    return message.command;
}

FpduCommand& Source::send(const FpduPlace& place, TcpSequence from, u32 bytes, bool ends_fpdu) {
    Gathering& gathering = qp_.scratch.gathering;
    const bool unframed = is_unframed();
    const bool is_hosts =
        kind_ == Outgoing::Startup || (kind_ == Outgoing::Terminate && qp_.policy.host_terminates);
    if (is_hosts) {
        gathering.fragments[0] = qp_.rdmap.startup;
        gathering.count = 1;
    }
    FpduCommand* command = nullptr;
    if (sges_ != nullptr || is_hosts) {
        auto& message = step_.start<SendFpdu>(
            size_with(&SendFpdu::fragments, gathering.count * static_cast<u32>(sizeof(Fragment))));
        command = &message.command;
        command->fragment_count = static_cast<u8>(gathering.count);
        take(gathering, message.fragments);
    } else {
        command = &start_inline(place);
    }
    const u32 payload = payload_at(place);
    const bool last = place.offset + payload == bytes_;
    DdpHeader& header = command->header = header_;
    header.ulpdu_bytes = static_cast<u16>(unframed ? payload : header_.bytes() + payload);
    header.ddp_control |= last ? DdpHeader::kLast : 0;
    if (header_.tagged()) {
        header.tagged_offset = header_.tagged_offset + place.offset;
    } else {
        header.message_offset = place.offset;
    }
    command->path = qp_.tcp.path;
    command->tcp =
        headers_for(qp_.tcp, from, last && ends_fpdu ? TcpFlags::Ack | TcpFlags::Psh : TcpFlags::Ack);
    command->framing = framing_at(qp_.rdmap, place.start);
    command->skip = static_cast<u16>(distance(place.start, from));
    command->bytes = static_cast<u16>(bytes);
    command->unframed = unframed;
    command->retransmission = command->hold = false;
    return *command;
}

u32 Source::send_more(const FpduCommand& first, FpduPlace& place, u32 room, u32 most) {
    Gathering& gathering = qp_.scratch.gathering;
    Translation& translation = pages();
    const u32 plain_bytes = fpdu_bytes(first.header.ulpdu_bytes);
    MpaFraming framing = first.framing;
    u32 bytes = first.bytes;
    u32 sent = 0;
    for (; sent < most && sges_ != nullptr && bytes_ - place.offset > most_; ++sent) {
        if (framing.markers) {
            framing = framing.after(bytes);
            bytes = framing.with_markers(plain_bytes);
            room = bytes <= qp_.tcp.terms.mss ? room : 0;
        }
        if (bytes > room) {
            break;
        }
        if (Fragment fragment; next_in_page(translation, most_, fragment)) {
            step_.copied(1);
            auto& message = step_.start<SendNextFpdu>(size_with(&SendNextFpdu::fragments, sizeof fragment));
            message.fragment_count = 1;
            message.reserved = 0;
            message.fragments[0] = fragment;
        } else if (gather(gathering, translation, sges_, place.offset, most_, claim(false), step_) ==
                   Progress::Done) {
            auto& message = step_.start<SendNextFpdu>(
                size_with(&SendNextFpdu::fragments, gathering.count * static_cast<u32>(sizeof(Fragment))));
            message.fragment_count = gathering.count;
            message.reserved = 0;
            take(gathering, message.fragments);
        } else {
            break;
        }
        place = {place.start + bytes, place.offset + most_};
        room -= bytes;
    }
    return sent;
}

}  // namespace stormsim::microcode::iwarp::xstorm
