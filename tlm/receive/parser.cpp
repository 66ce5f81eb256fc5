#include "tlm/receive/parser.h"

namespace stormsim {

Parser::Parser(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric,
               TraitsTable& traits, CongestionUnit& congestion)
    : sc_module(name),
      latency_(config.parser.latency / config.core.clock),
      traits_(traits),
      congestion_(congestion),
      port_(
          fabric, {Lane::Searcher, Lane::Traits},
          [this](Envelope& envelope) {
              configure(envelope.message);
              port_.recycle(envelope);
          },
          [this] { deliver_ready(); }) {}

bool Parser::accept(Frame& frame) {
    static_assert(std::is_trivially_destructible_v<Arrival>);
    Arrival& arrival = *checked_.emplace_back(std::construct_at(&arrivals_.take()));
    CrcCheck& check = arrival.check;
    check.frame = &frame;
    if (has_raw_queue_ || !searcher_.is_empty() || traits_.is_used()) {
        search(arrival);
    }
    if (crc.send(check)) {
        take_verdict(check);
    }
    return true;
}

void Parser::take_verdict(const CrcCheck& check) {
    check.frame->ready += latency_;
    if (++verdicts_ == 1) {
        alarm_.ring_at(check.frame->ready);
    }
}

void Parser::deliver_ready() {
    pump_([this] {
        if (has_released_) {
            requeue_released();
        }
        while (verdicts_ > 0 &&
               port_.has_room(is_for_raw_queue(*checked_.front()) ? Lane::CstormEvents : Lane::TstormPackets,
                              congestion_.room_for(checked_.front()->check.parsed))) {
            if (const Duration ready = checked_.front()->check.frame->ready; ready > now()) {
                alarm_.ring_at(ready);
                return;
            }
            if (held_.empty() || !hold(*checked_.front())) {
                deliver(*checked_.front());
            }
            arrivals_.give_back(*checked_.front());
            checked_.pop_front();
            --verdicts_;
        }
    });
}

void Parser::deliver(const Arrival& arrival) {
    Frame& frame = *arrival.check.frame;
    const ParsedFrame& parsed = arrival.check.parsed;
    if (ActivityProbe* probe = port_.probes().activity) {
        const TimeSpan span{frame.ready - latency_, now()};
        arrival.segment&& parsed.verdict != FrameVerdict::Roce ? probe->segment_parsed(span, frame.bytes)
                                                               : probe->frame_parsed(span, parsed);
    }
    if (traits_.is_used() && arrival.segment && !arrival.is_repaired) {
        count_in_set(arrival, *arrival.segment);
    }
    if (arrival.segment && arrival.qp) {
        deliver_segment(arrival, *arrival.segment, *arrival.qp);
    } else if (const std::optional<u32> qp_index = addressee(parsed)) {
        deliver_packet(frame, parsed, *qp_index);
    } else if (arrival.segment && is_for_raw_queue(arrival)) {
        deliver_raw(frame, *arrival.segment);
    } else if (!arrival.segment || steering_.empty() || !deliver_stray(arrival, *arrival.segment)) {
        const bool bad_checksum = arrival.segment && arrival.segment->verdict == SegmentVerdict::BadChecksum;
        ++(bad_checksum ? counts_.checksum_errors
                        : (parsed.verdict == FrameVerdict::BadIcrc ? counts_.crc_errors : counts_.discarded));
        frames->release(frame.handle);
    }
}

std::string Parser::waiting() const {
    return verdicts_ == 0 ? "" : std::to_string(verdicts_) + " frames wait for room in a storm's lane";
}

}  // namespace stormsim
