// Places the responses to our Reads, and passes send-queue completions on in order with them.

#include "models/microcode/protection.h"
#include "models/microcode/qp_common.h"
#include "models/microcode/spill_queue.h"
#include "models/microcode/ustorm/ustorm.h"

namespace stormsim::microcode::ustorm {

void complete_requests(UstormQp& qp, u32 finished, Status status, Step& step) {
    qp.requester.reported = finished;
    step.send_to(
        qp.send_cq,
        Completion{.qp_handle = qp.handle, .finished = finished, .status = status, .qp = step.object()});
}

void requests_retired(const RequestsRetired& retired, UstormQp& qp, Step& step) {
    if (!qp.requester.failed) {
        complete_requests(qp, retired.retired, Status::Success, step);
    }
}

void read_posted(const ReadPosted& posted, UstormQp& qp, Step& step) {
    if (is_current(qp.common, step)) {
        push(qp.requester.reads, posted.read, step);
    }
}

void read_response(const ReadResponse& response, UstormQp& qp, Step& step) {
    if (qp.requester.failed) {
        step.took(Branch::Ignored);
        step.discard(response.frame);
        return;
    }
    qp.scratch.response = response;
    qp.scratch.on_response = true;
    continue_response(qp, step);
}

void continue_response(UstormQp& qp, Step& step) {
    step.took(Branch::ReadResponse);
    UstormScratch& scratch = qp.scratch;
    const ReadResponse& response = scratch.response;
    if (!load_front(qp.requester.reads, step)) {
        scratch.refilling = true;
        return;
    }
    const Progress progress =
        gather(scratch.gathering, scratch.requester_pages, front(qp.requester.reads).sges, response.offset,
               response.bytes, {qp.common.pd, Access::LocalWrite}, step);
    if (progress == Progress::Refused) {
        fail_read(qp, Status::LocalProtection, step);
    }
    if (progress != Progress::Done) {
        return;
    }
    place(response.frame, scratch.gathering, step);
    if (response.last) {
        step.took(Branch::LastPacket);
        pop(qp.requester.reads);
        step.send(ReadPlaced{});
        if (response.signalled) {
            complete_requests(qp, response.request_number + 1, Status::Success, step);
        }
    }
}

void fail_read(UstormQp& qp, Status status, Step& step) {
    step.took(Branch::Failed);
    qp.requester.failed = true;
    step.discard(qp.scratch.response.frame);
    complete_requests(qp, qp.scratch.response.request_number + 1, status, step);
    step.send(QpFault{});
}

}  // namespace stormsim::microcode::ustorm
