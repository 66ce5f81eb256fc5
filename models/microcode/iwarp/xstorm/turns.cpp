// A turn sends segments of one message: bytes that Tstorm wants again, or else new ones.

#include "models/microcode/datagram/datagram.h"
#include "models/microcode/iwarp/key_nuance.h"
#include "models/microcode/iwarp/range_set.h"
#include "models/microcode/iwarp/xstorm/source.h"
#include "models/microcode/key_work.h"
#include "models/microcode/personality.h"
#include "models/microcode/spill_queue.h"

namespace stormsim::microcode::iwarp::xstorm {
namespace {

bool has_new_bytes(const XstormIwarp& qp) {
    return qp.log.open.kind != Outgoing::None || next_message(qp) != Outgoing::None;
}

bool has_work(const XstormIwarp& qp) {
    return qp.phase != SendPhase::Ended && !qp.suspended &&
           (qp.tcp.resend.count > 0 || (!qp.tcp.blocked && has_new_bytes(qp)));
}

class Turn {
  public:
    Turn(XstormIwarp& qp, Step& step) : qp_(qp), tcp_(qp.tcp), log_(qp.log), step_(step) {}

    void run() {
        if (qp_.phase == SendPhase::Ended || qp_.suspended ||
            (tcp_.resend.count > 0 ? resend() : tcp_.blocked || send_new())) {
            end();
        }
    }

    void end() {
        if (tcp_.blocked) {
            step_.took(Branch::Duplicate);
            step_.send(WindowClosed{});
            release_withheld(qp_, step_);
        }
        step_.send(TurnDone{static_cast<u16>(packets_), has_work(qp_), ended_message_});
    }

  private:
    // These two return false if they wait for a reply. Once a segment has gone, a miss ends the turn instead.

    bool resend() {
        step_.took(Branch::Rewound);
        TcpSequence from = tcp_.resend.ranges[0].start;
        TcpSequence start{};
        const LoggedMessage* const message = find_message(qp_, from, start, step_);
        if (message == nullptr || !load_source(qp_, *message, step_)) {
            return false;
        }
        Source source(qp_, *message, step_);
        const TcpSequence until = from + lesser(distance(from, tcp_.resend.ranges[0].end),
                                                message->stream_bytes - distance(start, from));
        FpduPlace place = source.locate(start, from);
        lose_places();
        Progress progress = Progress::Done;
        while (packets_ < qp_.scratch.budget && precedes(from, until) && progress == Progress::Done) {
            progress = source.has(place) ? source.fetch(place, packets_ == 0) : Progress::Refused;
            if (progress == Progress::Done) {
                const u32 left = left_of(source, place, from);
                const u32 bytes = lesser(lesser<u32>(left, tcp_.terms.mss), distance(from, tcp_.sent));
                send(source, place, from, bytes, left).retransmission = true;
            }
        }
        if (progress == Progress::Waiting && packets_ == 0) {
            return false;
        }
        lose_places();
        tcp_.resent = from;
        cut_before(tcp_.resend, from, step_);
        if (progress == Progress::Refused || packets_ == 0) {
            break_down(qp_, step_);
        }
        return true;
    }

    bool send_new() {
        const bool opens = log_.open.kind == Outgoing::None;
        if (opens) {
            if (const Progress progress = open_message(qp_, step_); progress != Progress::Done) {
                ended_message_ = true;
                return progress == Progress::Refused;
            }
        } else if (!is_all_sent() && !load_source(qp_, log_.open, step_)) {
            return false;
        }
        Source source(qp_, log_.open, step_);
        if (opens) {
            log_.open.stream_bytes = source.stream_bytes(log_.open_start);
        }
        const TcpSequence before = tcp_.sent;
        const bool after_idle = restarts_after_idle();
        const Progress progress = send_open(source);
        if (progress == Progress::Waiting && packets_ == 0) {
            return false;
        }
        if (progress == Progress::Refused) {
            refuse(source);
        }
        if (tcp_.sent != before || tcp_.blocked) {
            tcp_.sent_at = qp_.scratch.now;
            step_.send(SegmentsSent{tcp_.sent, qp_.scratch.now, false, tcp_.blocked, after_idle});
        }
        if (log_.open.kind != Outgoing::None && is_all_sent()) {
            close_message(qp_, step_);
            ended_message_ = true;
        }
        return true;
    }

    Progress send_open(Source& source) {
        FpduPlace place{log_.fpdu_start, log_.open_offset};
        Progress progress = Progress::Done;
        while (packets_ < qp_.scratch.budget && !is_all_sent()) {
            if (!source.has(place)) {
                progress = Progress::Refused;
                break;
            }
            const u32 left = left_of(source, place, tcp_.sent);
            const u32 bytes = within_window(lesser<u32>(left, tcp_.terms.mss));
            if (bytes == 0) {
                tcp_.blocked = true;
                break;
            }
            if (tcp_.held + bytes > tcp_.terms.mss) {
                release_held(qp_, step_);
                ++packets_;
                continue;
            }
            if (progress = source.fetch(place, packets_ == 0); progress != Progress::Done) {
                break;
            }
            const bool hold = tcp_.terms.nagle && holds_back(bytes, left);
            const TcpSequence announced = tcp_.announced;
            FpduCommand& command = send(source, place, tcp_.sent, bytes, left);
            tcp_.announced = hold ? announced : tcp_.announced;
            command.hold = hold;
            tcp_.held = static_cast<u16>(hold ? tcp_.held + bytes : 0);
            if (command.skip == 0 && bytes == left && !is_all_sent()) {
                const u32 room =
                    lesser(usable_window(), log_.open.stream_bytes - distance(log_.open_start, tcp_.sent));
                packets_ += source.send_more(command, place, room, qp_.scratch.budget - packets_);
                tcp_.sent = place.start;
            }
        }
        log_.fpdu_start = place.start;
        log_.open_offset = place.offset;
        return progress;
    }

    [[nodiscard]] bool is_all_sent() const {
        return distance(log_.open_start, tcp_.sent) >= log_.open.stream_bytes;
    }

    static u32 left_of(const Source& source, const FpduPlace& place, TcpSequence from) {
        return source.fpdu_bytes_at(place) - distance(place.start, from);
    }

    [[nodiscard]] u32 usable_window() const {
        return precedes(tcp_.sent, tcp_.limit) ? distance(tcp_.sent, tcp_.limit) : 0;
    }

    /// An FPDU is cut to fit the window only if no acknowledgement will come to widen that.
    [[nodiscard]] u32 within_window(u32 bytes) const {
        const u32 usable = usable_window();
        return bytes <= usable ? bytes : (tcp_.acknowledged == tcp_.sent ? usable : 0);
    }

    /// Nagle's rule, for the end of a message. Segments are filled with whole FPDUs only.
    [[nodiscard]] bool holds_back(u32 bytes, u32 left) const {
        return bytes == left && distance(log_.open_start, tcp_.sent) + bytes == log_.open.stream_bytes &&
               tcp_.held + bytes < tcp_.terms.mss && distance(tcp_.acknowledged, tcp_.sent) > tcp_.held;
    }

    /// RFC 5681 section 4.1.
    bool restarts_after_idle() {
        if (tcp_.acknowledged != tcp_.sent || distance(tcp_.sent_at, qp_.scratch.now) <= tcp_.rto) {
            return false;
        }
        tcp_.limit = earlier(tcp_.limit, tcp_.sent + tcp_.terms.initial_window);
        return true;
    }

    FpduCommand& send(Source& source, FpduPlace& place, TcpSequence& from, u32 bytes, u32 left) {
        FpduCommand& command = source.send(place, from, bytes, bytes == left);
        ++packets_;
        from = from + bytes;
        if (bytes == left) {
            place = {from, place.offset + source.payload_at(place)};
        }
        return command;
    }

    void lose_places() {
        lose_place(qp_.scratch.requester_pages);
        lose_place(qp_.scratch.responder_pages);
    }

    /// The open message's next FPDU cannot be made. The stream survives that only between FPDUs.
    void refuse(const Source& source) {
        if (tcp_.sent != log_.fpdu_start || !source.has({log_.fpdu_start, log_.open_offset})) {
            break_down(qp_, step_);
            return;
        }
        const Violation found = source.refusal();
        const Nuance nuance = nuance_of(found, source.pages(), step_.object());
        if (log_.open.kind == Outgoing::Response) {
            // RFC 5040 section 4.8: the header that is quoted describes what was still to be sent.
            PeerRead rest = qp_.scratch.read;
            rest.source = {rest.source.address + log_.open_offset, rest.source.bytes - log_.open_offset,
                           rest.source.key};
            rest.sink_address = rest.sink_address + log_.open_offset;
            refuse_read(qp_, rest, Cause::ReadKey + found, nuance, step_);
        } else {
            fail_request(qp_, Cause::LocalKey + found, nuance, step_);
        }
        cut_message(qp_);
    }

    XstormIwarp& qp_;
    XstormTcp& tcp_;
    MessageLog& log_;
    Step& step_;
    u32 packets_ = 0;
    bool ended_message_ = false;
};

STORMSIM_SHARED_WORK void resume_turn(XstormIwarp& qp, Step& step) { Turn(qp, step).run(); }

Translation& pages_in_hand(XstormIwarpScratch& scratch) {
    return scratch.responding ? scratch.responder_pages : scratch.requester_pages;
}

}  // namespace

void want_turn(XstormIwarp& qp, Step& step) {
    if (has_work(qp)) {
        step.send(WantTurn{});
    }
}

void send_turn(const StreamTurn& turn, XstormIwarp& qp, Step& step) {
    if (step.is_stale(qp.common) || qp.common.state == QpState::Free) {
        step.took(Branch::Ignored);
        step.send(TurnDone{});
        return;
    }
    if (turn.rung) {
        take_doorbell(qp, turn.doorbell, step);
    }
    qp.scratch.now = turn.now;
    qp.scratch.budget =
        static_cast<u8>(lesser<u32>(turn.packets > 0 ? turn.packets : 1, kMostPacketsPerTurn));
    if (qp.phase == SendPhase::Datagram) [[unlikely]] {
        Step copy = step;
        datagram::run_turn(qp, copy);
        step.catch_up_with(copy);
        return;
    }
    Turn(qp, step).run();
}

void key_arrived(const KeySnapshot& reply, XstormIwarp& qp, Step& step) {
    accept(pages_in_hand(qp.scratch), reply);
    resume_turn(qp, step);
}

void hmc_data_arrived(const HmcData& reply, XstormIwarp& qp, Step& step) {
    if (qp.phase == SendPhase::Datagram) [[unlikely]] {
        datagram::route_arrived(reply, qp, step);
        return;
    }
    XstormIwarpScratch& scratch = qp.scratch;
    const SendStage stage = scratch.stage;
    scratch.stage = SendStage::Pages;
    if (stage == SendStage::Retiring) {
        step.took(Branch::Acknowledged);
        refill(qp.log.entries, reply, step) ? retire(qp, step) : break_down(qp, step);
        return;
    }
    if (stage == SendStage::Pages) {
        accept(pages_in_hand(scratch), reply, step);
    } else if (reply.bytes == 0) {
        break_down(qp, step);
    } else if (stage == SendStage::PeerRead) {
        scratch.read = *reinterpret_cast<const PeerRead*>(reply.words);
    } else {
        scratch.entry = *reinterpret_cast<const LoggedMessage*>(reply.words);
    }
    resume_turn(qp, step);
}

void wqes_arrived(const HostData& reply, XstormIwarp& qp, Step& step) {
    personality::accept(qp.scratch.prefetch, reply, step);
    qp.phase == SendPhase::Datagram ? datagram::run_turn(qp, step) : resume_turn(qp, step);
}

void key_changed(const KeyChanged& reply, XstormIwarp& qp, Step& step) {
    if (continue_key_work(qp.scratch.key_work, reply, step)) {
        finish_key_change(qp, qp.scratch.key_work.cause, step);
        Turn(qp, step).end();
    }
}

}  // namespace stormsim::microcode::iwarp::xstorm
