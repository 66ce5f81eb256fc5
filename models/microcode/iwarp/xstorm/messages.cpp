// Which message enters the stream next. Requests and Read Responses take turns, a whole message at a time.

#include "models/microcode/iwarp/xstorm/source.h"
#include "models/microcode/key_work.h"
#include "models/microcode/personality.h"
#include "models/microcode/spill_queue.h"

namespace stormsim::microcode::iwarp::xstorm {
namespace {

Cause judge(const SendRequest& request, const XstormIwarp& qp) {
    const RdmaSettings& settings = qp.rdmap.settings;
    if (request.cause != Cause::None) {
        return request.cause;
    }
    if (has(request.mode, RequestMode::Streaming)) [[unlikely]] {
        if (!qp.may_stream || request.operation != Operation::Send || request.is_inline ||
            request.bytes == 0) {
            return Cause::BadWqe;
        }
        return request.bytes > kMostStartupBytes ? Cause::BadLength : Cause::None;
    }
    if (request.operation == Operation::Read) {
        if (request.sge_count > 1 || request.is_inline || (request.invalidates && request.sge_count == 0)) {
            return Cause::BadWqe;
        }
        return settings.outbound_read_limit == 0 ? Cause::ZeroOrd : Cause::None;
    }
    return request.is_inline && request.bytes > kMostIwarpInlineBytes ? Cause::BadLength : Cause::None;
}

bool must_wait(const SendRequest& request, const RdmapSender& rdmap) {
    const u32 reads = rdmap.reads_started - rdmap.reads_placed;
    // Until they are acknowledged, earlier requests may need their keys again.
    const bool after_all = request.local_fenced || request.operation == Operation::Terminate ||
                           (request.fenced && request.operation == Operation::LocalInvalidate);
    return (after_all && rdmap.finished != rdmap.ring.number) || (request.fenced && reads > 0) ||
           (request.operation == Operation::Read && reads >= rdmap.settings.outbound_read_limit);
}

void start_read(RdmapSender& rdmap, const Sge& sink, bool invalidates, Step& step) {
    ++rdmap.reads_started;
    ++rdmap.read_msn;
    step.send(SinkPosted{sink, invalidates});
}

void next_request(XstormIwarp& qp) {
    qp.scratch.request.loaded = false;
    personality::advance(qp.rdmap.ring, qp.scratch.prefetch);
}

/// Notes what the current request's completion will need.
void describe_report(const XstormIwarp& qp, LoggedMessage& message) {
    const SendRequest& request = qp.scratch.request;
    message.report = request.signalled ? LoggedMessage::kSignalled : 0;
    if (qp.policy.completes_each) {
        message.report |= request.opcode;
        message.place |= qp.rdmap.ring.wqe_bytes / kPositionUnit << LoggedMessage::kSizeShift;
    }
}

/// Completes the current request, which sends nothing, in its order.
void finish_locally(XstormIwarp& qp, Step& step) {
    LoggedMessage message{.place = qp.rdmap.ring.position, .kind = Outgoing::KeyChange};
    describe_report(qp, message);
    next_request(qp);
    if (size(qp.log.entries) > 0) {
        push(qp.log.entries, message, step);
    } else if (finish_request(qp, message, step); qp.rdmap.retiring_signalled) {
        complete_requests(qp, Status::Success, Cause::None, step);
    }
}

Progress open_request(XstormIwarp& qp, LoggedMessage& message, Step& step) {
    RdmapSender& rdmap = qp.rdmap;
    const SendRequest& request = qp.scratch.request;
    if (const Cause cause = judge(request, qp); cause != Cause::None) {
        const bool is_streaming = cause == Cause::BadLength && has(request.mode, RequestMode::Streaming);
        fail_request(qp, cause, is_streaming ? Nuance::Streaming : request.nuance, step);
        return Progress::Refused;
    }
    if (must_wait(request, rdmap)) {
        step.took(Branch::Ignored);
        rdmap.waits = true;
        return Progress::Refused;
    }
    describe_report(qp, message);
    if (request.mode != RequestMode::Plain) [[unlikely]] {
        step.took(Branch::Waiting);
        rdmap.may_send = qp.heard_fpdu || !has(request.mode, RequestMode::AwaitsFpdu);
        if (has(request.mode, RequestMode::Streaming)) {
            message.kind = Outgoing::Streaming;
            return Progress::Done;
        }
    }
    switch (request.operation) {
        case Operation::Write: return Progress::Done;
        case Operation::Send: message.msn = rdmap.send_msn++; return Progress::Done;
        case Operation::Read: {
            const PeerRead read = read_of(request);
            message.kind = Outgoing::Read;
            message.msn = rdmap.read_msn;
            start_read(rdmap, {read.sink_address, request.bytes, read.sink_key}, request.invalidates, step);
            return Progress::Done;
        }
        case Operation::Terminate:
            step.took(Branch::Nak);
            rdmap.may_send = false;
            step.send(StreamFault{{.code = request.terminate_code, .cause = Cause::Requested}});
            [[fallthrough]];
        case Operation::Nop: finish_locally(qp, step); return Progress::Refused;
        default:
            step.took(Branch::Destroyed);
            start_key_work(qp.scratch.key_work, request.key_order,
                           {qp.common.pd, qp.rights, key_action(request.operation)}, step);
            return Progress::Waiting;
    }
}

void open_rtr(RdmapSender& rdmap, Step& step) {
    rdmap.rtr_owed = false;
    if (rdmap.settings.rtr == Rtr::Read) {
        start_read(rdmap, {}, false, step);
    } else if (rdmap.settings.rtr == Rtr::Send) {
        ++rdmap.send_msn;
    }
}

/// False if there is no request after all, or if it comes too late. A close may have waited to learn that.
bool has_request(XstormIwarp& qp, Step& step) {
    const bool loaded = qp.scratch.request.loaded;
    const Cause closing = qp.pending_close;
    if (closing == Cause::None) [[likely]] {
        return loaded;
    }
    step.took(Branch::LastPacket);
    close(qp, closing, step);
    qp.rdmap.may_send = !loaded;
    return false;
}

/// An offloaded stream's FPDUs begin behind what was streamed. False if markers could not lie between words.
bool begin_fpdus(XstormIwarp& qp) {
    RdmapSender& rdmap = qp.rdmap;
    qp.may_stream = false;
    rdmap.origin = rdmap.settings.send_markers ? rdmap.origin : qp.tcp.sent;
    return distance(rdmap.origin, qp.tcp.sent) % 4 == 0;
}

/// Keeps the send queue from going on, and its current request from completing with success.
void halt_requests(RdmapSender& rdmap, Cause cause) {
    rdmap.failure = cause;
    rdmap.failed_request = rdmap.ring.number;
}

}  // namespace

Outgoing next_message(const XstormIwarp& qp) {
    const RdmapSender& rdmap = qp.rdmap;
    if (rdmap.startup_owed) {
        return Outgoing::Startup;
    }
    if (qp.phase != SendPhase::Rdma) {
        return qp.phase == SendPhase::Terminating ? Outgoing::Terminate : Outgoing::None;
    }
    if (!rdmap.may_send || size(qp.log.entries) >= qp.log.entries.ring.entries) {
        return Outgoing::None;
    }
    if (rdmap.rtr_owed) {
        return Outgoing::Rtr;
    }
    // Requests leave room in the log, or two ends whose Reads await each other's responses could both fill
    // it.
    const u32 entries = qp.log.entries.ring.entries;
    const bool requests =
        rdmap.failure == Cause::None && !rdmap.waits && personality::posted(rdmap.ring) > 0 &&
        size(qp.log.entries) + lesser<u32>(rdmap.settings.inbound_read_limit, entries / 2) < entries;
    // A Read Request stays in its ring until the response is retired, beside as many as the peer may send.
    const bool responses = rdmap.reads_answered != rdmap.reads_accepted &&
                           rdmap.reads_answered - rdmap.answers_retired + rdmap.settings.inbound_read_limit <
                               rdmap.peer_reads.entries;
    if (responses && !(requests && rdmap.responded_last)) {
        return Outgoing::Response;
    }
    return requests ? Outgoing::Request : Outgoing::None;
}

Progress open_message(XstormIwarp& qp, Step& step) {
    RdmapSender& rdmap = qp.rdmap;
    MessageLog& log = qp.log;
    const Outgoing kind = next_message(qp);
    if (kind == Outgoing::None) {
        return Progress::Refused;
    }
    step.took(Branch::NewRequest);
    LoggedMessage message{.place = kind == Outgoing::Response ? rdmap.reads_answered : rdmap.ring.position,
                          .request_number = static_cast<u16>(rdmap.ring.number),
                          .kind = kind};
    if (!load_source(qp, message, step)) {
        return Progress::Waiting;
    }
    if (kind == Outgoing::Request) {
        const Progress progress = has_request(qp, step) ? open_request(qp, message, step) : Progress::Refused;
        if (progress != Progress::Done) {
            return progress;
        }
    } else if (kind == Outgoing::Rtr) {
        open_rtr(rdmap, step);
    }
    if (qp.may_stream && message.kind != Outgoing::Streaming && !begin_fpdus(qp)) {
        break_down(qp, step);
        return Progress::Refused;
    }
    rdmap.startup_owed = false;
    rdmap.responded_last = kind == Outgoing::Response;
    log.open = message;
    log.fpdu_start = log.open_start;
    log.open_offset = 0;
    return Progress::Done;
}

void close_message(XstormIwarp& qp, Step& step) {
    step.took(Branch::LastPacket);
    MessageLog& log = qp.log;
    RdmapSender& rdmap = qp.rdmap;
    const Outgoing kind = log.open.kind;
    log.open.stream_bytes = distance(log.open_start, qp.tcp.sent);
    push(log.entries, log.open, step);
    log.open.kind = Outgoing::None;
    log.open_start = qp.tcp.sent;
    if (kind == Outgoing::Response) {
        ++rdmap.reads_answered;
    } else if (kind == Outgoing::Terminate) {
        qp.phase = qp.policy.host_terminates && !qp.fin_follows ? SendPhase::Halted : SendPhase::Closing;
        release_withheld(qp, step);
        if (qp.policy.reports_steps) {
            step.send(OwnMarker{{.milestone = Milestone::TerminateSent, .tcp_state = qp.tcp_state}});
        }
    } else if (has_wqe(kind) && rdmap.failure == Cause::None) {
        next_request(qp);
    }
    if (qp.phase == SendPhase::Closing) {
        want_answer_turn(qp, step);
    }
}

void cut_message(XstormIwarp& qp) {
    MessageLog& log = qp.log;
    RdmapSender& rdmap = qp.rdmap;
    if (rdmap.failure == Cause::None) {
        halt_requests(rdmap, Cause::Requested);
        rdmap.fault_raised = true;
    }
    if (log.open.kind > Outgoing::Startup) {
        qp.tcp.blocked = false;  // It may have no more to send
        const u32 under_way =
            qp.tcp.sent == log.fpdu_start
                ? 0
                : framing_at(rdmap, log.fpdu_start).with_markers(fpdu_bytes(rdmap.settings.mulpdu));
        log.open.stream_bytes =
            lesser(log.open.stream_bytes, distance(log.open_start, log.fpdu_start) + under_way);
    }
}

void finish_key_change(XstormIwarp& qp, Cause cause, Step& step) {
    if (cause == Cause::None) {
        finish_locally(qp, step);
    } else {
        fail_request(qp, cause, qp.scratch.key_work.nuance, step);
    }
}

void fail_request(XstormIwarp& qp, Cause cause, Nuance nuance, Step& step) {
    halt_requests(qp.rdmap, cause);
    qp.failure_nuance = nuance;
    raise_failure(qp, step);
}

void raise_failure(XstormIwarp& qp, Step& step) {
    step.took(Branch::Failed);
    RdmapSender& rdmap = qp.rdmap;
    if (rdmap.finished == rdmap.failed_request) {
        rdmap.fault_raised = true;
        step.send(StreamFault{{.cause = rdmap.failure,
                               .fails_request = true,
                               .reported = true,
                               .position = position_in(rdmap.ring),
                               .nuance = qp.failure_nuance,
                               .origin = Origin::SendQueue}});
    }
}

void refuse_read(XstormIwarp& qp, const PeerRead& read, Cause cause, Nuance nuance, Step& step) {
    step.took(Branch::Failed);
    DdpHeader header = ddp_header(RdmapOpcode::ReadRequest, qp.rdmap.settings.version);
    header.ddp_control |= DdpHeader::kLast;
    header.ulpdu_bytes = kUntaggedHeaderBytes + kReadRequestBytes;
    header.msn = read.msn;
    const bool has_read = quotes_read_request(facts_of(cause).terminate_code);
    qp.rdmap.may_send = false;
    step.send(StreamFault{{.header = header,
                           .read = read,
                           .cause = cause,
                           .has_header = true,
                           .has_read = has_read,
                           .nuance = nuance,
                           .origin = cause == Cause::TooManyReads ? Origin::PeerRead : Origin::Response}});
}

void peer_read_accepted(const PeerReadAccepted& accepted, XstormIwarp& qp, Step& step) {
    RdmapSender& rdmap = qp.rdmap;
    if (qp.phase != SendPhase::Rdma) {
        step.took(Branch::Ignored);
        return;
    }
    const u32 waiting = rdmap.reads_accepted - rdmap.reads_answered;
    if (waiting >= rdmap.settings.inbound_read_limit) {
        refuse_read(qp, accepted.read, Cause::TooManyReads, Nuance::None, step);
        return;
    }
    write_entry(rdmap.peer_reads, rdmap.reads_accepted, accepted.read, step);
    if (waiting == 0) {
        step.took(Branch::FirstPacket);
        qp.scratch.read = accepted.read;
        qp.scratch.read_number = entry_tag(rdmap.reads_accepted);
        step.send(WantTurn{});
    }
    ++rdmap.reads_accepted;
}

}  // namespace stormsim::microcode::iwarp::xstorm
