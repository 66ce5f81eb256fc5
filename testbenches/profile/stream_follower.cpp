#include "testbenches/profile/stream_follower.h"

#include <utility>

#include "models/microcode/personality.h"
#include "tlm/kernel/time.h"

namespace stormsim {
namespace {

/// From waiting for a turn to the first FPDU.
void take_turn(Passage& message, const StreamFollower::Qp& qp, Stage queue, Stage work, Side side) {
    if (qp.turn.time > message.at.time) {
        message.pass(queue, qp.turn, side, &StageTimes::tcp_window);
    }
    message.pass(work, qp.sending.read(now()), side, &StageTimes::tcp_window);
}

template <class Visitor>
void for_each_covered(const StreamFollower::Note& completion, Visitor visit) {
    for (u32 index = 0; index < completion.count; ++index) {
        if (auto* request = completion.qp->request(completion.first + index);
            request != nullptr && request->passage != nullptr) {
            visit(*request);
        }
    }
}

/// Rings for so many more requests. The driver's own first request has its doorbell before any is posted.
void ring(StreamFollower::Qp& qp, u32 count) {
    for (; count > 0 && qp.request(qp.rung) != nullptr; --count) {
        qp.request(qp.rung++)->rung = qp.sending.read(now());
    }
}

/// How many requests a successful completion covers.
u32 covered_by(StreamFollower::Qp& qp, u32 finished) {
    const auto is_unsignalled = [&](u32 index) {
        const StreamFollower::Request* request = qp.request(qp.retired + index);
        return request != nullptr && !request->signalled;
    };
    u32 covered = 0;
    // Such a queue also counts what its driver posts, so `finished` says nothing of software's requests.
    if (qp.policy.completes_each) {
        for (; is_unsignalled(covered); ++covered) {
        }
        return covered + 1;
    }
    // Software hears nothing of unsignalled requests after the last signalled one.
    for (covered = static_cast<u16>(finished - qp.retired); covered > 0 && is_unsignalled(covered - 1);
         --covered) {
    }
    return covered;
}

}  // namespace

void StreamFollower::post(const PostedRequest& posted) {
    Qp& qp = qps_[index_of(posted.qp)];
    qp.requests.push_back({.created = posted.created,
                           .posted = now(),
                           .rung = qp.sending.read(now()),  // If it gets no doorbell
                           .moves_data = posted.operation <= Operation::Send,
                           .signalled = posted.signalled,
                           .measured = posted.measured});
}

void StreamFollower::complete(QpNumber number, u32 request, Tally& tally) {
    Qp& qp = qps_[index_of(number)];
    if (request != qp.completed || qp.requests.empty()) {
        tally.add_untraced();
        return;
    }
    const Request& done = qp.requests.front();
    // One that was lost on the way may still be in a queue, and so is not given back.
    if (done.reported && done.passage->is_ready) {
        done.passage->pass(&StageTimes::notification, now());
        if (done.measured) {
            tally.add(*done.passage);
        }
        shared_.passages.give_back(*done.passage);
    } else if (done.measured) {
        tally.add_untraced();
    }
    qp.requests.pop_front();
    ++qp.completed;
}

PathTag* StreamFollower::message_sent(const Message& message, PathTag* cause) {
    const ObjectId& object = message.header.object;
    if (cause != nullptr && is<WriteHost>(message)) {
        const Reading reading = cqs_[object.index].read(now());
        for_each_covered(static_cast<Note&>(*cause), [&](Request& request) {
            request.passage->pass(&StageTimes::cstorm, reading, Side::Own);
        });
        return cause;
    }
    if (is<Completion>(message)) {
        const auto& completion = message.body<Completion>();
        return completion.is_receive || completion.status != Status::Success
                   ? nullptr
                   : retire(qps_[completion.qp.index], completion.finished, cqs_[object.index]);
    }
    if (object.type == ObjectType::IwarpQp) {
        Qp& qp = qps_[object.index];
        watch_sender(qp, message);
        if (qp.peer != nullptr) {
            watch_receiver(qp, message);
        }
    }
    return nullptr;
}

void StreamFollower::watch_sender(Qp& qp, const Message& message) {
    if (is<SendFpdu>(message) || is<SendInlineFpdu>(message)) {
        fpdu_described(qp, message.body<FpduCommand>());
    } else if (is<SendWindow>(message)) {
        qp.stream.reach(FollowedStream::Acknowledged, message.body<SendWindow>().acknowledged,
                        qp.tstorm.read(now()), qp.xstorm.read(now()));
    } else if (is<SendDoorbell>(message)) {
        // It counts requests modulo 65536, or else is for all that Xstorm has not looked for yet.
        ring(qp, qp.policy.polls_rings ? ~u32{0}
                                       : static_cast<u16>(message.body<SendDoorbell>().doorbell - qp.rung));
    } else if (is<SendCountDoorbell>(message)) {
        ring(qp, message.body<SendCountDoorbell>().count);
    } else if (is<WriteThenRead>(message)) {
        qp.rung = qp.completed + static_cast<u32>(qp.requests.size());
    } else if (is<WindowClosed>(message) || is<WantTurn>(message)) {
        qp.sending.set_recovering(is<WindowClosed>(message), now());
    } else if (is<ReadPlaced>(message) && !qp.reads_to_place.empty()) {
        Passage& read = qp.reads_to_place.pop();
        read.pass(&StageTimes::ustorm, qp.ustorm.read(now()), Side::Own);
        read.at = qp.xstorm.read(now());
        read.is_ready = true;
    } else {
        watch_set_up(qp, message);
    }
}

void StreamFollower::watch_set_up(Qp& qp, const Message& message) {
    if (is<XstormCreateHostedQp>(message)) {
        qp.policy =
            microcode::personality::policy_of(message.body<XstormCreateHostedQp>().settings.qp.personality);
    } else if (is<StreamOpened>(message)) {
        pair(qp, message.body<StreamOpened>().path);
    } else if (is<XstormOffload>(message) && qp.peer == nullptr) {
        pair(qp, message.body<XstormOffload>().settings.path);
        qp.owes_rtr = sends_rtr_;
    } else if (is<XstormStartRdma>(message)) {
        const RdmaSettings& settings = message.body<XstormStartRdma>().settings;
        qp.owes_rtr = settings.initiator && settings.rtr != Rtr::None;
    }
}

/// What concerns the peer's stream.
void StreamFollower::watch_receiver(Qp& qp, const Message& message) {
    FollowedStream& inbound = qp.peer->stream;
    const auto hear = [&](FollowedStream::Milestone milestone, const AckState& ack, const WaitClock& next) {
        if (ack.urgency >= Urgency::Now) {
            inbound.reach(milestone, ack.next, qp.ustorm.read(now()), next.read(now()));
        }
    };
    if (is<SegmentArrived>(message)) {
        const auto& segment = message.body<SegmentArrived>();
        // What the host has repaired crossed the link earlier. The repair counts as Tstorm's time.
        if (segment.options.looped_back) {
            return;
        }
        arrival_.bytes = {segment.tcp.sequence, segment.tcp.sequence + segment.payload_bytes};
        arrival_.parsed = qp.tstorm.read(now());
        if (segment.payload_bytes > 0) {
            inbound.arrive(arrival_);
        }
        if (has_any(segment.tcp.flags, TcpFlags::Ack)) {
            qp.stream.acknowledge(segment.tcp.acknowledgement, arrival_);
        }
    } else if (is<InboundFpdu>(message)) {
        const auto& fpdu = message.body<InboundFpdu>();
        if (Passage* read = fpdu.header.last()
                                ? inbound.deliver(fpdu.header, qp.tstorm.read(now()), qp.ustorm.read(now()))
                                : nullptr) {
            (read->is_response() ? qp.reads_to_place : qp.reads_to_accept).push(*read);
        }
        hear(FollowedStream::Urged, fpdu.ack, qp.ustorm);
    } else if (is<UstormAck>(message)) {
        hear(FollowedStream::Urged, message.body<StreamAck>().state, qp.ustorm);
    } else if (is<XstormAck>(message)) {
        hear(FollowedStream::Executed, message.body<StreamAck>().state, qp.xstorm);
    } else if (is<SendSegment>(message) || is<SendFpdu>(message) || is<SendInlineFpdu>(message)) {
        const TcpHeaders& tcp =
            is<SendSegment>(message) ? message.body<SendSegment>().tcp : message.body<FpduCommand>().tcp;
        if (has_any(tcp.flags, TcpFlags::Ack)) {
            inbound.reach(FollowedStream::AckDescribed, tcp.acknowledgement, qp.xstorm.read(now()), {now()});
        }
    } else if (is<PeerReadAccepted>(message) && !qp.reads_to_accept.empty()) {
        const PeerRead& accepted = message.body<PeerReadAccepted>().read;
        if (accepted.msn == qp.reads_to_accept.front().last.msn) {
            Passage& read = qp.reads_to_accept.pop();
            read.pass(&StageTimes::peer_ustorm, qp.ustorm.read(now()), Side::Peer);
            read.at = qp.sending.read(now());
            read.last.key = accepted.sink_key;
            qp.reads_to_answer.push(read);
        }
    }
}

void StreamFollower::pair(Qp& qp, const TcpPath& path) {
    if (const auto other = shared_.unpaired.extract({path.remote.low, path.remote_port, path.local_port})) {
        qp.peer = other.mapped();
        qp.peer->peer = &qp;
    } else {
        shared_.unpaired[{path.local.low, path.local_port, path.remote_port}] = &qp;
    }
}

void StreamFollower::fpdu_described(Qp& qp, const FpduCommand& command) {
    const DdpHeader& header = command.header;
    if (command.retransmission || command.unframed || header.opcode() == RdmapOpcode::Terminate) {
        return;
    }
    const bool is_response = header.opcode() == RdmapOpcode::ReadResponse;
    const bool ends = header.last() && command.skip + command.bytes ==
                                           command.framing.with_markers(fpdu_bytes(header.ulpdu_bytes));
    Passage* message = nullptr;
    if (is_response && !qp.reads_to_answer.empty() && qp.reads_to_answer.front().last.key == header.key) {
        message = &qp.reads_to_answer.front();
        if (!std::exchange(qp.is_responding, !ends)) {
            take_turn(*message, qp, &StageTimes::response_queue, &StageTimes::peer_xstorm, Side::Peer);
        }
    } else if (!is_response && qp.owes_rtr) {
        qp.owes_rtr = !ends;
    } else if (!is_response) {
        message = qp.open_request = qp.open_request != nullptr ? qp.open_request : begin(qp);
    }
    if (message == nullptr || !ends) {
        return;
    }
    if (is_response) {
        qp.reads_to_answer.pop();
    } else {
        qp.open_request = nullptr;
    }
    message->pass(is_response ? &StageTimes::response_segmentation : &StageTimes::segmentation,
                  qp.sending.read(now()), is_response ? Side::Peer : Side::Own, &StageTimes::tcp_window);
    message->last = header;
    message->end = command.tcp.sequence + command.bytes;
    qp.stream.describe(*message);
}

Passage* StreamFollower::begin(Qp& qp) {
    qp.begun = static_cast<i32>(qp.completed - qp.begun) > 0 ? qp.completed : qp.begun;
    for (; qp.request(qp.begun) != nullptr && !qp.request(qp.begun)->moves_data; ++qp.begun) {
    }
    Request* request = qp.request(qp.begun);
    if (request == nullptr) {
        return nullptr;
    }
    ++qp.begun;
    qp.rung = static_cast<i32>(qp.begun - qp.rung) > 0 ? qp.begun : qp.rung;
    Passage& passage = *(request->passage = &shared_.passages.take());
    passage = {{.start = request->created, .at = {request->created, request->rung.held_up}}};
    passage.pass(&StageTimes::software, request->posted);
    passage.pass(&StageTimes::doorbell, request->rung.time);
    take_turn(passage, qp, &StageTimes::send_queue, &StageTimes::xstorm, Side::Own);
    return &passage;
}

StreamFollower::Note* StreamFollower::retire(Qp& qp, u32 count, const WaitClock& cq) {
    const u32 covered = covered_by(qp, count);
    const Request* last = covered > 0 ? qp.request(qp.retired + covered - 1) : nullptr;
    if (last == nullptr) {
        return nullptr;
    }
    Note& completion = shared_.notes.take() = {.qp = &qp, .first = qp.retired, .count = covered};
    qp.retired += covered;
    const Reading signal = last->passage != nullptr ? last->passage->at : Reading{};
    for_each_covered(completion, [&](Request& request) {
        Passage& passage = *request.passage;
        // Where a host repairs FPDUs, the ACK can come before the message has been delivered.
        passage.broken = passage.broken || !passage.is_ready;
        if (!request.signalled && signal.time > passage.at.time) {
            passage.pass(&StageTimes::signal_wait, signal.time);
            passage.at = signal;
        }
        passage.pass(&StageTimes::retirement, qp.xstorm.read(now()), Side::Own);
        passage.at = cq.read(now());
    });
    return &completion;
}

void StreamFollower::turn_began(const Message& message) {
    if (is<StreamTurn>(message)) {
        Qp& qp = qps_[message.header.object.index];
        qp.sending.set_recovering(false, now());
        qp.turn = qp.sending.read(now());
    }
}

void StreamFollower::object_waits(StormId storm, const ObjectId& object, Wait wait) {
    if (object.type == ObjectType::Cq) {
        cqs_[object.index].set_wait(wait, now());
    } else if (object.type == ObjectType::IwarpQp) {
        Qp& qp = qps_[object.index];
        (storm == StormId::T ? qp.tstorm : storm == StormId::U ? qp.ustorm : qp.xstorm).set_wait(wait, now());
        if (storm == StormId::X) {
            qp.sending.set_wait(wait, now());
        }
    }
}

PathTag* StreamFollower::segment_built(const ObjectId& object, const TcpHeaders& tcp, u32 payload_bytes) {
    Qp* qp = object.type == ObjectType::IwarpQp ? &qps_[object.index] : nullptr;
    if (qp == nullptr || qp->peer == nullptr) {
        return nullptr;
    }
    const TcpSequence end = tcp.sequence + payload_bytes;
    if (payload_bytes > 0) {
        qp->stream.reach(FollowedStream::Built, end, now());
    }
    qp->peer->stream.reach(FollowedStream::AckBuilt, tcp.acknowledgement, now());
    if (!qp->stream.has_any_at(FollowedStream::Built) &&
        !qp->peer->stream.has_any_at(FollowedStream::AckBuilt)) {
        return nullptr;
    }
    return &(shared_.notes.take() = {.qp = qp, .end = end, .acknowledgement = tcp.acknowledgement});
}

void StreamFollower::frame_started(PathTag& tag) {
    auto& frame = static_cast<Note&>(tag);
    frame.qp->stream.reach(FollowedStream::Started, frame.end, now());
    frame.qp->peer->stream.reach(FollowedStream::AckStarted, frame.acknowledgement, now());
    shared_.notes.give_back(frame);
}

void StreamFollower::segment_parsed(Bytes frame, Duration arrived) {
    constexpr Bytes kPreambleAndFcs = 12_B;
    arrival_.wire = (frame + kPreambleAndFcs) / link_.rate + link_.delay;
    arrival_.arrived = arrived;
}

void StreamFollower::host_written(PathTag& tag) {
    auto& completion = static_cast<Note&>(tag);
    for_each_covered(completion, [](Request& request) {
        request.passage->pass(&StageTimes::cqe_write, now());
        request.reported = true;
    });
    shared_.notes.give_back(completion);
}

}  // namespace stormsim
