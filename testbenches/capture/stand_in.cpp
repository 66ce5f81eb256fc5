#include "testbenches/capture/stand_in.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "testbenches/capture/application.h"
#include "testbenches/capture/peer.h"
#include "testbenches/capture/settings.h"

namespace stormsim::capture {
namespace {

constexpr Offset kEverything = std::numeric_limits<Offset>::max();

class StandIn {
  public:
    StandIn(Stage& stage, const Recording& recording, u32 end)
        : stage_(stage),
          recording_(recording),
          end_(end),
          own_(recording.ends[end]),
          other_(recording.ends[other(end)]),
          verbs_(stage.testbed.verbs(end)),
          connections_(verbs_.connections()),
          plan_(make_plan(recording, end, stage.findings)),
          peer_(stage.ports, recording, end),
          application_(verbs_, stage.testbed.memory(end), stage.pds[end], recording, end, plan_) {}

    u64 play() {
        std::optional<Divergence> divergence;
        try {
            open();
            exchange_data();
            divergence = judge();
            divergence = divergence ? divergence : close();
        } catch (const VerbsError& error) {
            divergence = {frame_, fmt::format("the model cannot be set up as the {}: {}", end_name(end_),
                                              error.what())};
        }
        if (divergence) {
            stage_.findings.diverge(divergence->frame != 0 ? divergence->frame : frame_, divergence->text);
        }
        if (end_ == kResponder) {
            connections_.stop_listening(peer_.address_of(end_).port);
        }
        application_.release();
        peer_.settle();
        while (connections_.wait_for_connection_event({}) || verbs_.wait_for_async_event({})) {
        }
        return application_.placed_bytes();
    }

  private:
    /// Of a segment's payload. The map that holds it has its start.
    struct Part {
        const RecordedSegment* segment;
        Offset end;
    };

    void open() {
        const Address& ours = peer_.address_of(end_);
        const Address& theirs = peer_.address_of(other(end_));
        const StreamOptions options = stream_options_of(recording_.connection, end_, stage_.config);
        connections_.set_interface({ours.mac, ours.ip, ours.vlan});
        connections_.add_neighbour(theirs.ip, theirs.mac);
        application_.enter(plan_.phases[0]);
        if (end_ == kInitiator) {
            connections_.connect(application_.qp(), theirs.ip, theirs.port, options,
                                 offer_of(recording_, end_, stage_.config));
        } else {
            connections_.listen(ours.port, application_.qp(), options);
        }
        peer_.settle();
        peer_.send_syn();
        serve();
    }

    void exchange_data() {
        // What the end did after it broke its own stream is unknown.
        const std::optional<FpduFault>& fault = own_.messages.fault;
        const u64 last_frame = fault ? own_.stream.frame_at(fault->start) : ~u64{0};
        for (const RecordedSegment& segment : recording_.connection.segments) {
            stage_.on_frame();
            if (!is_open() || segment.frame > last_frame) {
                break;
            }
            frame_ = segment.frame;
            if (segment.from == end_) {
                post_until(segment.end());
            } else if (!segment.lost && segment.has(TcpFlags::Ack) &&
                       !segment.has(TcpFlags::Syn | TcpFlags::Rst)) {
                offer(segment);
            }
        }
        post_until(kEverything);
        drain();
        if (is_open() && plan_.ending && plan_.ending->is_local) {
            connections_.terminate(application_.qp(), plan_.ending->expected);
            peer_.settle();
        }
        drain();
    }

    void offer(const RecordedSegment& segment) {
        if (segment.payload.empty()) {
            give(segment, segment.offset, segment.offset);
        } else {
            waiting_.emplace(segment.offset, Part{&segment, segment.end()});
            give_waiting_data();
        }
    }

    /// Data waits while it lies beyond the model's window, or in a phase that a gap keeps from starting.
    void give_waiting_data() {
        while (!waiting_.empty() && is_open()) {
            const auto [from, part] = *waiting_.begin();
            const Offset phase_end =
                phase_ + 1 < plan_.phases.size() ? plan_.phases[phase_ + 1].start : plan_.end;
            if (from >= phase_end && phase_ + 1 < plan_.phases.size() && peer_.taken() >= phase_end) {
                enter(plan_.phases[++phase_]);
                continue;
            }
            const Offset to = std::min({part.end, phase_end, peer_.room_for(*part.segment, from)});
            if (to <= from) {
                return;
            }
            waiting_.erase(waiting_.begin());
            if (to < part.end) {
                waiting_.emplace(to, part);
            }
            if (from > peer_.taken()) {
                early_.emplace(from, Part{part.segment, to});
            }
            give(*part.segment, from, to);
            repeat_what_was_dropped();
        }
    }

    /// The chip keeps only so many gaps open, and the recorded end may have kept more.
    void repeat_what_was_dropped() {
        while (!early_.empty() && early_.begin()->first <= peer_.taken()) {
            if (auto early = early_.extract(early_.begin()); early.mapped().end > peer_.taken()) {
                waiting_.insert(std::move(early));
            }
        }
    }

    void enter(const Phase& phase) {
        post_until(phase.is_final ? kEverything : 0);
        drain();
        application_.enter(phase);
        peer_.settle();
    }

    /// First lets the model send what the frame acknowledges or answers.
    void give(const RecordedSegment& segment, Offset from, Offset to) {
        const std::vector<Message>& responses = other_.messages.responses;
        const std::size_t reads = std::min<std::size_t>(
            own_.messages.reads.size(),
            std::ranges::lower_bound(responses, to, {}, &Message::start) - responses.begin());
        const Offset acknowledged = Peer::highest_acknowledged(segment);
        post_until(std::max(
            acknowledged, reads > 0 ? own_.messages.requests[own_.messages.reads[reads - 1]].start + 1 : 0));
        const u64 progress = own_.messages.progress_at(acknowledged);
        const Messages& sent = peer_.model().messages;
        drain([&] { return sent.progress() >= progress && sent.reads.size() >= reads; });
        peer_.send(segment, from, to);
        serve();
    }

    void post_until(Offset offset) {
        to_post_ = std::max(to_post_, offset);
        serve();
    }

    /// The model's windows are not the recorded end's, so it may need ACKs that the capture lacks.
    void drain(const std::function<bool()>& is_enough = [] { return false; }) {
        for (Offset sent = -1;
             !is_enough() && sent < peer_.model().stream.size() && !peer_.model().sent_reset;) {
            sent = peer_.model().stream.size();
            peer_.acknowledge_all();
            serve();
        }
    }

    /// Does what software would do now.
    void serve() {
        stage_.testbed.restart_limit();
        while (const std::optional<ConnectionEvent> event = connections_.wait_for_connection_event({})) {
            if (event->step == ConnectionStep::Failed) {
                failure_ = event->reason;
            } else if (event->step == ConnectionStep::Requested && own_.startup) {
                const MpaOffer offer = offer_of(recording_, end_, stage_.config);
                own_.startup->rejects ? connections_.reject(application_.qp(), offer)
                                      : connections_.accept(application_.qp(), offer);
                peer_.settle();
            }
        }
        application_.reap();
        while (application_.post_until(to_post_)) {
            peer_.settle();
            application_.reap();
        }
        while (const std::optional<AsyncReport> report = verbs_.wait_for_async_event({})) {
            got_terminate_ |= report->event == AsyncEvent::TerminateReceived;
            if (report->event == AsyncEvent::QpError && failure_.empty()) {
                failure_ = name_of(report->cause);
            }
        }
    }

    [[nodiscard]] bool is_open() const {
        const Transcript& model = peer_.model();
        return peer_.model_sent_syn() && !model.sent_fin && !model.sent_reset && !model.messages.terminate;
    }

    [[nodiscard]] Divergence about_model(u64 frame, const std::string& what) const {
        return {frame, fmt::format("as the {}, the model {}{}", end_name(end_), what,
                                   failure_.empty() ? "" : fmt::format(" ({})", failure_))};
    }

    [[nodiscard]] std::optional<Divergence> judge() const {
        const Transcript& model = peer_.model();
        const bool may_end =
            !recording_.is_established() || own_.messages.terminate || other_.messages.terminate;
        if (!peer_.model_sent_syn()) {
            return about_model(recording_.connection.syns[end_].frame, "sends no SYN");
        }
        if (!is_open() && !model.messages.terminate && (!may_end || (own_.startup && !model.startup))) {
            return about_model(frame_, "ends the connection here");
        }
        if (const Offset due = std::min(acknowledged_as_recorded(), plan_.end);
            is_open() && !own_.messages.fault && peer_.taken() < due) {
            return about_model(
                other_.stream.frame_at(peer_.taken()),
                fmt::format("does not take its bytes, which the recorded {} acknowledges", end_name(end_)));
        }
        if (std::optional<Divergence> found = compare(recording_, end_, model, plan_.ending)) {
            return found;
        }
        if (const std::optional<Message>& terminate = model.messages.terminate; terminate && !plan_.ending) {
            stage_.findings.warn(
                model.frame_of(*terminate),
                "the model refuses it, and the capture does not show the recorded end's answer");
        }
        const bool is_whole =
            !own_.messages.fault && peer_.taken() >= std::min(other_.messages.end(), plan_.end);
        return application_.verdict(is_whole || model.messages.terminate.has_value());
    }

    [[nodiscard]] Offset acknowledged_as_recorded() const {
        Offset highest = 0;
        for (const RecordedSegment& segment : recording_.connection.segments) {
            highest = segment.from == end_ && !segment.is_damaged() ? std::max(highest, segment.acknowledged)
                                                                    : highest;
        }
        return std::min(highest, other_.stream.size());
    }

    /// FINs and resets come last, because data that crossed one in the capture would be an error.
    std::optional<Divergence> close() {
        if (const std::optional<Message>& theirs = other_.messages.terminate;
            theirs && !own_.messages.terminate && !own_.messages.fault && peer_.taken() > theirs->start &&
            !got_terminate_ && is_open()) {
            return about_model(other_.frame_of(*theirs), "does not act on this Terminate");
        }
        const bool is_orderly = is_open() && recording_.is_established() && recording_.closed_in_order() &&
                                !application_.has_work() && !own_.messages.fault &&
                                peer_.taken() == other_.messages.end();
        bool peer_closed = false;
        for (const RecordedSegment& segment : recording_.connection.segments) {
            if (!segment.has(TcpFlags::Fin | TcpFlags::Rst) || segment.is_damaged() ||
                peer_.model().sent_reset) {
                continue;
            }
            frame_ = segment.frame;
            const bool resets = segment.has(TcpFlags::Rst);
            if (segment.from != end_ && (resets || !std::exchange(peer_closed, true))) {
                peer_.acknowledge_all(resets ? TcpFlags::Rst : TcpFlags::Fin);
            } else if (segment.from == end_ && is_open() && recording_.is_established()) {
                resets ? verbs_.move_to_error(application_.qp()) : connections_.close(application_.qp());
                peer_.settle();
            }
            serve();
        }
        if (peer_.model().sent_fin && !other_.sent_reset && !peer_.model().sent_reset) {
            peer_.acknowledge_all();
        }
        if (const Transcript& model = peer_.model();
            is_orderly &&
            (!model.sent_fin || model.messages.terminate || peer_.taken() <= other_.messages.end())) {
            return about_model(frame_, "does not close in order");
        }
        return std::nullopt;
    }

    Stage& stage_;
    const Recording& recording_;
    u32 end_;
    const Transcript& own_;
    const Transcript& other_;
    Verbs& verbs_;
    Connections& connections_;
    Plan plan_;
    Peer peer_;
    Application application_;
    std::size_t phase_ = 0;
    std::multimap<Offset, Part> waiting_;
    std::multimap<Offset, Part> early_;  ///< Given out of order
    Offset to_post_ = 0;
    u64 frame_ = recording_.connection.syns[kInitiator].frame;
    std::string failure_;
    bool got_terminate_ = false;
};

}  // namespace

u64 stand_in(Stage& stage, const Recording& recording, u32 end) {
    return StandIn(stage, recording, end).play();
}

}  // namespace stormsim::capture
