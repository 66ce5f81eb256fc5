// Executes the peer's FPDUs, in order. The key of an empty one is not checked (RFC 5041 section 5.2).

#include "models/microcode/datagram/datagram.h"
#include "models/microcode/iwarp/key_nuance.h"
#include "models/microcode/iwarp/rdmap_payloads.h"
#include "models/microcode/iwarp/ustorm/ustorm.h"
#include "models/microcode/key_work.h"
#include "models/microcode/personality.h"
#include "models/microcode/protection.h"
#include "models/microcode/spill_queue.h"

namespace stormsim::microcode::iwarp::ustorm {
namespace {

/// One FPDU on its way. Each step returns false if it waits for a reply, and is then taken again.
class Execution {
  public:
    Execution(const InboundFpdu& fpdu, UstormIwarp& qp, Step& step)
        : fpdu_(fpdu),
          header_(fpdu.header),
          bytes_(fpdu.header.payload_bytes()),
          qp_(qp),
          scratch_(qp.scratch),
          step_(step) {}

    bool run() {
        switch (header_.opcode()) {
            case RdmapOpcode::Write: return write();
            case RdmapOpcode::ReadRequest: return read_request();
            case RdmapOpcode::ReadResponse: return read_response();
            default: return send();
        }
    }

    void key_work_ended(Cause cause) {
        nuance_ = scratch_.key_work.nuance;
        if (header_.opcode() != RdmapOpcode::ReadResponse) {
            cause == Cause::None ? finish_send() : refuse_send(cause);
        } else if (cause == Cause::None) {
            finish_read();
        } else {
            fault({.cause = cause, .fails_request = true, .reported = true});
        }
    }

    bool refuse(Cause cause, bool reported = false) {
        const bool is_read = header_.opcode() == RdmapOpcode::ReadRequest;
        const bool is_ours = facts_of(cause).terminate_code == TerminateCode{};
        return fault({.header = header_,
                      .read = is_read ? fpdu_.read : PeerRead{},
                      .cause = cause,
                      .has_header = !is_ours,
                      .has_read = is_read && quotes_read_request(facts_of(cause).terminate_code),
                      .fails_request = header_.opcode() == RdmapOpcode::ReadResponse && size(qp_.sinks) > 0,
                      .reported = reported});
    }

  private:
    [[nodiscard]] Claim claim_of(PdNumber pd, Access needed) const {
        return {.pd = pd, .needed = needed, .rights = &qp_.rights, .personality = &qp_.ring.personality};
    }

    /// `first` is the cause that blames the key.
    Cause blame(Cause first, const Translation& pages, const Sge* sges, u32 count, Claim claim) {
        const Violation found = violation(pages, sges, count, claim, step_);
        nuance_ = nuance_of(found, pages, step_.object());
        return first + found;
    }

    bool fault(Offence offence) {
        step_.took(Branch::Failed);
        offence.position = position_in(qp_.ring);
        offence.nuance = nuance_;
        offence.origin = origin_of(header_);
        qp_.failed = true;
        if (scratch_.placed < bytes_) {
            step_.discard(fpdu_.frame);
        }
        step_.send(StreamFault{offence});
        return true;
    }

    bool commit() {
        if (fpdu_.ack.urgency != Urgency::None) {
            step_.start<XstormAck>(size_with(&StreamAck::sacks, 0)).state = fpdu_.ack;
        }
        return true;
    }

    Progress place(Translation& pages, const Sge* sges, u32 offset, Claim claim) {
        Gathering& gathering = scratch_.gathering;
        while (scratch_.placed < bytes_) {
            const Progress progress = gather(gathering, pages, sges, offset + scratch_.placed,
                                             bytes_ - scratch_.placed, claim, step_);
            if (progress != Progress::Done) {
                return progress;
            }
            auto& part = step_.start<PlacePart>(
                size_with(&PlacePart::fragments, gathering.count * static_cast<u32>(sizeof(Fragment))));
            part.frame = fpdu_.frame;
            part.offset = static_cast<u16>(scratch_.placed);
            part.fragment_count = static_cast<u8>(gathering.count);
            scratch_.placed += gathering.bytes;
            part.frees_frame = scratch_.placed == bytes_;
            take(gathering, part.fragments);
        }
        return Progress::Done;
    }

    /// Refused means that the connection has been ended.
    Progress place_tagged(Translation& pages, const Sge& target, u32 offset, Access needed) {
        if (bytes_ > 0 && !allows(qp_.common.access, Access::RemoteWrite)) {
            refuse(Cause::WritesDisabled);
            return Progress::Refused;
        }
        const Claim claim = claim_of(qp_.common.pd, needed);
        const Progress progress = place(pages, &target, offset, claim);
        if (progress == Progress::Refused) {
            refuse(blame(Cause::TaggedKey, pages, &target, 1, claim));
        }
        return progress;
    }

    bool write() {
        step_.took(Branch::Write);
        const Progress progress = place_tagged(
            scratch_.responder_pages, {header_.tagged_offset, bytes_, header_.key}, 0, Access::RemoteWrite);
        return progress == Progress::Done ? commit() : progress == Progress::Refused;
    }

    bool read_request() {
        step_.took(Branch::Read);
        const Sge& source = fpdu_.read.source;
        if (source.bytes > 0) {
            if (!allows(qp_.common.access, Access::RemoteRead)) {
                return refuse(Cause::ReadsDisabled);
            }
            const Claim claim{qp_.common.pd, Access::RemoteRead};
            const Progress progress = check(scratch_.responder_pages, source, claim, step_);
            if (progress != Progress::Done) {
                return progress == Progress::Refused &&
                       refuse(blame(Cause::ReadKey, scratch_.responder_pages, &source, 1, claim));
            }
        }
        step_.send(PeerReadAccepted{fpdu_.read});
        return commit();
    }

    /// A response may go only where our oldest Read asked for it, whatever else its key would allow.
    bool read_response() {
        step_.took(Branch::ReadResponse);
        if (size(qp_.sinks) == 0) {
            return refuse(Cause::UnexpectedOpcode);
        }
        if (!load_front(qp_.sinks, step_)) {
            scratch_.stage = FpduStage::Refilling;
            return false;
        }
        const ReadSink& read = front(qp_.sinks);
        const u32 left = read.sink.bytes - qp_.sink_offset;
        if (bytes_ > 0 && header_.key != read.sink.key) {
            return refuse(Cause::TaggedKey);
        }
        if (bytes_ > left || (header_.last() && bytes_ != left) ||
            (bytes_ > 0 && header_.tagged_offset != read.sink.address + qp_.sink_offset)) {
            return refuse(Cause::TaggedBounds);
        }
        const Progress progress =
            place_tagged(scratch_.requester_pages, read.sink, qp_.sink_offset, Access::LocalWrite);
        if (progress != Progress::Done) {
            return progress == Progress::Refused;
        }
        qp_.sink_offset += bytes_;
        if (!header_.last()) {
            return commit();
        }
        return read.invalidates ? invalidate(read.sink.key, KeyAction::Invalidate) : finish_read();
    }

    bool finish_read() {
        step_.took(Branch::LastPacket);
        pop(qp_.sinks);
        qp_.sink_offset = 0;
        commit();
        step_.send(ReadPlaced{});
        return true;
    }

    bool invalidate(Key key, KeyAction action) {
        step_.took(Branch::Destroyed);
        start_key_work(scratch_.key_work, {.key = key}, {qp_.common.pd, qp_.rights, action}, step_);
        return false;
    }

    bool send() {
        step_.took(Branch::Send);
        const bool shared = qp_.srq != SrqNumber::None;
        ReceiveRequest& receive = shared ? qp_.shared.request : scratch_.receive;
        if (!receive.loaded) {
            if (shared) {
                step_.send_to(ObjectType::Srq, raw(qp_.srq), ClaimReceive{});
                return false;
            }
            if (personality::posted(qp_.ring) == 0) {
                return refuse(Cause::NoReceive);
            }
            if (!personality::load(qp_.ring, scratch_.prefetch, receive, step_)) {
                return false;
            }
            if (!receive.loaded) {
                return refuse(Cause::NoReceive);
            }
        }
        if (receive.cause != Cause::None) {
            return refuse_send(receive.cause);
        }
        if (header_.message_offset > receive.bytes || bytes_ > receive.bytes - header_.message_offset) {
            return refuse_send(Cause::SendTooLong);
        }
        const Claim claim = claim_of(shared ? qp_.shared.pd : qp_.common.pd, Access::LocalWrite);
        const Progress progress =
            place(scratch_.responder_pages, receive.sges, header_.message_offset, claim);
        if (progress != Progress::Done) {
            return progress == Progress::Refused &&
                   refuse_send(blame(Cause::LocalKey, scratch_.responder_pages, receive.sges,
                                     kMostReceiveSges, claim));
        }
        if (!header_.last()) {
            return commit();
        }
        if (!invalidates(header_.opcode())) {
            return finish_send();
        }
        return is_remote(qp_.common.access) ? invalidate(header_.key, KeyAction::RemoteInvalidate)
                                            : refuse_send(Cause::RemoteInvalidateAccess);
    }

    bool finish_send() {
        step_.took(Branch::LastPacket);
        const u16 position = position_in(qp_.ring);
        if (qp_.srq == SrqNumber::None) {
            personality::advance(qp_.ring, scratch_.prefetch);
        }
        Completion& completion = complete_receive(qp_, Status::Success, step_);
        completion.bytes = header_.message_offset + bytes_;
        completion.opcode = raw(header_.opcode());
        completion.position = position;
        completion.solicited = is_solicited(header_.opcode());
        completion.invalidated = invalidates(header_.opcode());
        completion.key = completion.invalidated ? header_.key : Key{};
        return commit();
    }

    bool refuse_send(Cause cause) {
        if (!qp_.host_flushes) {
            ++qp_.ring.number;
            complete_receive(qp_, status_of(cause), step_).cause = cause;
        }
        return refuse(cause, true);
    }

    const InboundFpdu& fpdu_;
    const DdpHeader& header_;
    u32 bytes_;
    UstormIwarp& qp_;
    UstormIwarpScratch& scratch_;
    Step& step_;
    Nuance nuance_ = Nuance::None;
};

Execution in_hand(UstormIwarp& qp, Step& step) { return {qp.scratch.fpdu, qp, step}; }

STORMSIM_SHARED_WORK void resume_fpdu(UstormIwarp& qp, Step& step) { in_hand(qp, step).run(); }

Translation& pages_in_hand(UstormIwarpScratch& scratch) {
    return scratch.fpdu.header.opcode() == RdmapOpcode::ReadResponse ? scratch.requester_pages
                                                                     : scratch.responder_pages;
}

}  // namespace

void inbound_fpdu(const InboundFpdu& fpdu, UstormIwarp& qp, Step& step) {
    if (qp.failed || qp.common.state != QpState::Connected) {
        step.took(Branch::Ignored);
        step.discard(fpdu.frame);
        return;
    }
    UstormIwarpScratch& scratch = qp.scratch;
    scratch.placed = 0;
    if (!Execution(fpdu, qp, step).run()) {
        step.took(Branch::Waiting);
        scratch.fpdu.header = fpdu.header;
        scratch.fpdu.ack = fpdu.ack;
        scratch.fpdu.frame = fpdu.frame;
        if (fpdu.header.opcode() == RdmapOpcode::ReadRequest) {
            scratch.fpdu.read = fpdu.read;
        }
    }
}

void key_arrived(const KeySnapshot& reply, UstormIwarp& qp, Step& step) {
    accept(pages_in_hand(qp.scratch), reply);
    resume_fpdu(qp, step);
}

void hmc_data_arrived(const HmcData& reply, UstormIwarp& qp, Step& step) {
    if (qp.scratch.stage != FpduStage::Refilling) {
        accept(pages_in_hand(qp.scratch), reply, step);
    } else if (qp.scratch.stage = FpduStage::Placing; !refill(qp.sinks, reply, step)) {
        in_hand(qp, step).refuse(Cause::QpCatastrophic);
        return;
    }
    resume_fpdu(qp, step);
}

void wqes_arrived(const HostData& reply, UstormIwarp& qp, Step& step) {
    personality::accept(qp.scratch.prefetch, reply, step);
    qp.is_datagram ? datagram::resume_receiving(qp, step) : resume_fpdu(qp, step);
}

void receive_claimed(const ReceiveClaimed& reply, UstormIwarp& qp, Step& step) {
    qp.shared = reply.receive;
    if (qp.shared.request.loaded) {
        resume_fpdu(qp, step);
    } else {
        in_hand(qp, step).refuse(reply.cause);
    }
}

void key_changed(const KeyChanged& reply, UstormIwarp& qp, Step& step) {
    if (continue_key_work(qp.scratch.key_work, reply, step)) {
        in_hand(qp, step).key_work_ended(qp.scratch.key_work.cause);
    }
}

}  // namespace stormsim::microcode::iwarp::ustorm
