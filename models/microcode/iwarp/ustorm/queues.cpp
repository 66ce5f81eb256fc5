// The receive queue's life, and what only passes through on its way to Xstorm.

#include "models/microcode/iwarp/ustorm/ustorm.h"
#include "models/microcode/personality.h"
#include "models/microcode/qp_common.h"
#include "models/microcode/spill_queue.h"

namespace stormsim::microcode::iwarp::ustorm {
namespace {

void flush_receives(UstormIwarp& qp, Step& step) {
    const u32 posted = qp.srq == SrqNumber::None ? personality::posted(qp.ring) : 0;
    if (!qp.host_flushes && (posted > 0 || qp.shared.request.loaded)) {
        step.took(Branch::Receive);
        qp.ring.number += posted;
        complete_receive(qp, Status::Flushed, step);
    }
}

void set_up(UstormIwarp& qp, const QpSettings& settings) {
    create(qp.common, settings);
    qp.handle = settings.handle;
    qp.receive_cq = settings.receive_cq;
    qp.srq = settings.srq;
    qp.rights = settings.rights;
    qp.host_flushes = personality::policy_of(settings.personality).host_flushes;
    qp.ring =
        personality::make_ring(settings.personality, settings.receive_ring, settings.receive_ring_bytes);
    qp.sinks.ring = settings.outbound_reads;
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
    set_up(qp, command.settings);
    personality::open_ring(qp.ring, true);
    step.send(XstormCreateQp{command});
}

void create_hosted_qp(const UstormCreateHostedQp& command, UstormIwarp& qp, Step& step) {
    const QpExtras& extras = command.settings.extras;
    set_up(qp, command.settings.qp);
    qp.ring.wqe_bytes = extras.receive_wqe_bytes;
    qp.is_datagram = extras.largest_datagram != 0;
    personality::open_ring(qp.ring, true);
    step.send(XstormCreateHostedQp{command});
}

void offload(const UstormOffload& command, UstormIwarp& qp, Step& /*step*/) {
    qp.common.state = qp.common.state == QpState::Created ? QpState::Connected : qp.common.state;
    qp.common.access = command.settings.rdma.access;
    qp.common.pd = command.settings.pd;
    qp.rights = command.settings.rights;
}

void pass_terminate(const UstormTerminate& command, UstormIwarp& /*qp*/, Step& step) {
    step.send(XstormTerminate{command});
}

void flush(const UstormFlush& command, UstormIwarp& qp, Step& step) {
    if (command.settings.receives && (qp.srq == SrqNumber::None || qp.shared.request.loaded)) {
        Completion& completion = complete_receive(qp, Status::Flushed, step);
        completion.bytes = command.settings.receive_code;
        completion.position = position_in(qp.ring);
    }
    step.send(XstormFlush{command});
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

void receive_count_doorbell(const ReceiveCountDoorbell& doorbell, UstormIwarp& qp, Step& step) {
    receive_doorbell({qp.ring.doorbell + doorbell.count}, qp, step);
}

}  // namespace stormsim::microcode::iwarp::ustorm
