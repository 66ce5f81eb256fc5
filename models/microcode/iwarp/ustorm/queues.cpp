// The receive queue's life, and what only passes through on its way to Xstorm.

#include "models/microcode/iwarp/ustorm/ustorm.h"
#include "models/microcode/personality.h"
#include "models/microcode/qp_common.h"
#include "models/microcode/spill_queue.h"

namespace stormsim::microcode::iwarp::ustorm {
namespace {

void flush_receives(UstormIwarp& qp, Step& step) {
    const u32 posted = qp.srq == SrqNumber::None ? personality::posted(qp.ring) : 0;
    if (posted > 0 || qp.shared.request.loaded) {
        step.took(Branch::Receive);
        qp.ring.number += posted;
        complete_receive(qp, Status::Flushed, step);
    }
}

}  // namespace

Completion& complete_receive(UstormIwarp& qp, Status status, Step& step) {
    qp.shared.request.loaded = qp.scratch.receive.loaded = false;
    return step.start_to(qp.receive_cq, Completion{.qp_handle = qp.handle,
                                                   .finished = qp.ring.number,
                                                   .status = status,
                                                   .is_receive = true,
                                                   .qp = step.object(),
                                                   .srq = qp.srq,
                                                   .shared_id = qp.shared.id});
}

void create_qp(const UstormCreateQp& command, UstormIwarp& qp, Step& step) {
    const QpSettings& settings = command.settings;
    create(qp.common, settings);
    qp.handle = settings.handle;
    qp.receive_cq = settings.receive_cq;
    qp.srq = settings.srq;
    qp.rights = settings.rights;
    qp.ring =
        personality::make_ring(settings.personality, settings.receive_ring, settings.receive_ring_bytes);
    qp.sinks.ring = settings.outbound_reads;
    step.send(XstormCreateQp{command});
}

void start_rdma(const UstormStartRdma& command, UstormIwarp& qp, Step& step) {
    qp.common.state = QpState::Connected;
    qp.common.access = command.settings.access;
    step.send(XstormStartRdma{command});
}

void pass_marker(const UstormMarker& marker, UstormIwarp& qp, Step& step) {
    if (marker.milestone == Milestone::PeerClosed && qp.failed) {
        step.took(Branch::Ignored);  // Our FIN must wait for the Terminate
        return;
    }
    if (marker.milestone == Milestone::Destroyed) {
        step.send(XstormMarker{marker});
        destroy(qp, step);
        return;
    }
    if (marker.milestone >= Milestone::Terminate) {
        step.took(Branch::Failed);
        qp.common.state = QpState::Error;
        qp.failed = false;
        flush_receives(qp, step);
    }
    step.send(XstormMarker{marker});
}

void pass_ack(const UstormAck& ack, UstormIwarp& qp, Step& step) {
    if (qp.failed) {
        step.took(Branch::Ignored);
        return;
    }
    const u32 blocks = lesser<u32>(ack.state.sack_count, kSentSackBlocks);
    auto& onward =
        step.start<XstormAck>(size_with(&StreamAck::sacks, blocks * static_cast<u32>(sizeof(SequenceRange))));
    onward.state = ack.state;
    for (u32 block = 0; block < blocks; ++block) {
        step.copied(1);
        onward.sacks[block] = ack.sacks[block];
    }
}

void sink_posted(const SinkPosted& posted, UstormIwarp& qp, Step& step) {
    if (is_current(qp.common, step)) {
        push(qp.sinks, ReadSink{posted.sink, posted.invalidates}, step);
    }
}

void receive_doorbell(const ReceiveDoorbell& doorbell, UstormIwarp& qp, Step& step) {
    if (qp.common.state == QpState::Free) {
        step.took(Branch::Ignored);
        return;
    }
    personality::ring_doorbell(qp.ring, doorbell.doorbell);
    if (qp.common.state == QpState::Error) {
        flush_receives(qp, step);
    }
}

}  // namespace stormsim::microcode::iwarp::ustorm
