// Finds messages in the log, and retires them. A Send or a Write is done when TCP has acknowledged its last
// byte, and a Read when Ustorm has placed its response too.

#include "models/microcode/iwarp/xstorm/xstorm.h"
#include "models/microcode/spill_queue.h"

namespace stormsim::microcode::iwarp::xstorm {
namespace {

const LoggedMessage* message_at_cursor(XstormIwarp& qp, Step& step) {
    MessageLog& log = qp.log;
    XstormIwarpScratch& scratch = qp.scratch;
    const u32 index = log.cursor - log.retired;
    if (index >= size(log.entries)) {
        return &log.open;
    }
    if (const LoggedMessage* loaded = loaded_entry(log.entries, index)) {
        return loaded;
    }
    if (scratch.entry_number == entry_tag(log.cursor)) {
        return &scratch.entry;
    }
    scratch.stage = SendStage::LogEntry;
    scratch.entry_number = entry_tag(log.cursor);
    read_spilled_entry(log.entries, index, step);
    return nullptr;
}

/// False if the oldest message must stay.
bool retire_oldest(XstormIwarp& qp, Step& step) {
    MessageLog& log = qp.log;
    RdmapSender& rdmap = qp.rdmap;
    const LoggedMessage& oldest = front(log.entries);
    const Outgoing kind = oldest.kind;
    const bool is_read = kind == Outgoing::Read || (kind == Outgoing::Rtr && rdmap.settings.rtr == Rtr::Read);
    const bool is_request = has_wqe(kind) || kind == Outgoing::KeyChange;
    if (log.retirable < log.start + oldest.stream_bytes ||
        (is_read && rdmap.reads_retired == rdmap.reads_placed) ||
        (is_request && rdmap.failure != Cause::None && rdmap.finished == rdmap.failed_request)) {
        return false;
    }
    rdmap.reads_retired += is_read ? 1 : 0;
    rdmap.answers_retired += kind == Outgoing::Response ? 1 : 0;
    if (is_request) {
        finish_request(qp, oldest, step);
    }
    rdmap.waits = false;
    log.start += oldest.stream_bytes;
    ++log.retired;
    pop(log.entries);
    return true;
}

}  // namespace

const LoggedMessage* find_message(XstormIwarp& qp, TcpSequence sequence, TcpSequence& start, Step& step) {
    MessageLog& log = qp.log;
    const u64 position = log.acknowledged + distance(qp.tcp.acknowledged, sequence);
    if (log.cursor - log.retired > size(log.entries) || log.cursor_start < log.start ||
        position < log.cursor_start) {
        log.cursor = log.retired;
        log.cursor_start = log.start;
    }
    const LoggedMessage* message = message_at_cursor(qp, step);
    while (message != nullptr && message != &log.open &&
           position >= log.cursor_start + message->stream_bytes) {
        step.copied(6);
        log.cursor_start += message->stream_bytes;
        ++log.cursor;
        message = message_at_cursor(qp, step);
    }
    start = sequence - static_cast<u32>(position - log.cursor_start);
    return message;
}

void retire(XstormIwarp& qp, Step& step) {
    RdmapSender& rdmap = qp.rdmap;
    const u32 reported = rdmap.reported;
    while (size(qp.log.entries) > 0) {
        if (rdmap.reported != reported) {
            if (!qp.retiring) {
                qp.retiring = true;
                step.send(RetireMore{});
            }
            break;
        }
        if (!load_front(qp.log.entries, step)) {
            qp.scratch.stage = SendStage::Retiring;
            return;
        }
        if (!retire_oldest(qp, step)) {
            break;
        }
        step.looped();
    }
    if (rdmap.retiring_signalled) {
        complete_requests(qp, Status::Success, Cause::None, step);
    }
    if (rdmap.failure != Cause::None && !rdmap.fault_raised) {
        raise_failure(qp, step);
    }
    want_turn(qp, step);
}

void read_placed(const ReadPlaced& /*placed*/, XstormIwarp& qp, Step& step) {
    if (qp.phase == SendPhase::Ended) {
        step.took(Branch::Ignored);
        return;
    }
    ++qp.rdmap.reads_placed;
    qp.rdmap.waits = false;
    if (qp.pending_close != Cause::None) {
        step.took(Branch::LastPacket);
        close(qp, qp.pending_close, step);
    }
    retire(qp, step);
}

void retire_more(const RetireMore& /*signal*/, XstormIwarp& qp, Step& step) {
    if (step.is_stale(qp.common)) {
        step.took(Branch::Ignored);
        return;
    }
    qp.retiring = false;
    if (qp.phase != SendPhase::Ended) {
        retire(qp, step);
    }
}

void finish_request(XstormIwarp& qp, const LoggedMessage& request, Step& step) {
    RdmapSender& rdmap = qp.rdmap;
    const bool signalled = (request.report & LoggedMessage::kSignalled) != 0;
    ++rdmap.finished;
    if (!qp.policy.completes_each) [[likely]] {
        rdmap.retiring_signalled = rdmap.retiring_signalled || signalled;
        return;
    }
    step.took(Branch::Send);
    const u32 end = request.position() + (request.place >> LoggedMessage::kSizeShift) * kPositionUnit;
    qp.unfinished_position = end < rdmap.ring.bytes ? end : end - rdmap.ring.bytes;
    if (signalled) {
        Completion& completion = complete_requests(qp, Status::Success, Cause::None, step);
        completion.opcode = request.report - LoggedMessage::kSignalled;
        completion.position = static_cast<u16>(request.position() / kPositionUnit);
    }
}

Completion& complete_requests(XstormIwarp& qp, Status status, Cause cause, Step& step) {
    qp.rdmap.reported = qp.rdmap.finished;
    qp.rdmap.retiring_signalled = false;
    return step.start_to(qp.send_cq, Completion{.qp_handle = qp.handle,
                                                .finished = qp.rdmap.finished,
                                                .status = status,
                                                .cause = cause,
                                                .qp = step.object()});
}

}  // namespace stormsim::microcode::iwarp::xstorm
