#pragma once

#include "testbenches/trace/backlog.h"
#include "testbenches/trace/fields.h"
#include "testbenches/trace/fpdu_watch.h"

namespace stormsim {

/// The segments that an iWARP QP sends in a trace. Under other timing what counts is the stream: its bytes,
/// its SYN, FIN and RST, and how far it acknowledges. Where it is cut, what is sent again, windows, SACK
/// blocks and timestamps are free.
class StreamEffects {
  public:
    explicit StreamEffects(Backlog& backlog) : backlog_(backlog) {}

    // The trace's records, in order.
    void add_arrival(const Record& record, const ParsedSegment& segment);
    void add_segment(Record record, const ParsedSegment& segment);
    /// The trace has read other bytes from a place that the QP read before.
    void add_changing_source() { source_changes_ = true; }
    void add_failure() { fails_ = true; }

    // The other side's.
    std::optional<Finding> check_segment(const Record& actual, const ParsedSegment& segment);
    void observe(const Message& input);

    /// Settles an overdue segment that adds nothing to the stream.
    bool excuse(Expected& overdue);
    /// Whether the other side has in the end acknowledged as much.
    [[nodiscard]] std::optional<Finding> conclude() const;
    /// What a chip with other timing may have raced with, to cause such a finding. Empty if nothing.
    [[nodiscard]] const char* race_for(const Finding& finding) const;

  private:
    /// A recorded segment that takes sequence numbers which none before it did.
    struct Piece {
        std::shared_ptr<Expected> expected;
        ParsedSegment segment;
        u64 acknowledged_line = 0;
    };

    std::optional<Finding> check_stream(const Record& actual, const ParsedSegment& segment);
    std::optional<Finding> check_acknowledgement(const Record& actual, const ParsedSegment& segment);
    void advance(const Record& actual, const ParsedSegment& segment);

    Backlog& backlog_;
    Stream segments_;  ///< All of them
    Stream repeats_;   ///< Those that are neither a piece nor a reset
    Stream resets_;
    std::deque<Piece> pieces_;  ///< Until the other side can no longer send them again
    std::size_t unsent_ = 0;    ///< The first piece that the other side has not finished
    std::size_t unacknowledged_ = 0;

    // In the trace, as far as it has been read.
    std::optional<TcpSequence> recorded_end_;
    std::optional<TcpSequence> recorded_ack_;
    std::shared_ptr<Expected> furthest_ack_;
    FpduWatch fpdus_;
    bool recovers_ = false;
    bool fails_ = false;
    bool source_changes_ = false;

    // On the other side.
    std::optional<TcpSequence> sent_end_;
    std::optional<TcpSequence> sent_ack_;
    bool timer_expired_ = false;
    bool holds_segments_ = false;  ///< By Nagle's rule, or to restart slowly after a rest
    bool delays_acks_ = false;
    bool shares_receives_ = false;
};

}  // namespace stormsim
