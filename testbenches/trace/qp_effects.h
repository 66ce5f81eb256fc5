#pragma once

#include "testbenches/trace/backlog.h"

namespace stormsim {

/// What one QP does in a trace, and which differences from that are legal. Each kind of effect keeps its own
/// order: requests, Read Responses, ACKs and NAKs, placed payload, and the completions of each queue.
class QpEffects {
  public:
    explicit QpEffects(Backlog& backlog) : backlog_(backlog) {}

    // The trace's records, in order.

    void add_arrival(const Record& record, const TransportHeaders& headers);
    void add_packet(Record record, const TransportHeaders& headers);
    void add_placement(Record record) { backlog_.add(placements_, std::move(record)); }
    void add_completion(Record record, const CompletionView& completion);

    // The other side's.

    std::optional<Finding> check_packet(const Record& actual, const TransportHeaders& headers);
    std::optional<Finding> check_placement(const Record& actual);
    std::optional<Finding> check_completion(const Record& actual, const CompletionView& completion);
    void timer_expired() { timer_expired_ = true; }
    void connected(Duration ack_timeout) { ack_timeout_ = ack_timeout; }
    void met_fault() { met_fault_ = true; }

    /// Settles an overdue effect if other timing accounts for its absence.
    bool excuse(Expected& overdue);
    /// Whether a timer that is still running may yet bring it.
    [[nodiscard]] bool follows_timer(const Expected& overdue) const;
    [[nodiscard]] Finding missing(const Expected& overdue) const;

    /// Whether the other side has grouped completions into another number of CQEs.
    [[nodiscard]] bool regrouped() const { return regrouped_; }
    [[nodiscard]] bool fails_on_either_side() const { return fails_ || met_fault_; }

  private:
    // What a chip can race with.
    static constexpr const char* kTimer = "a timer";
    static constexpr const char* kReceiveDoorbell = "a receive doorbell";
    static constexpr const char* kRetransmission = "a retransmission";
    static constexpr const char* kFailure = "the QP's failure";

    /// The PSNs that one side has sent in one direction.
    struct Sequence {
        std::optional<Psn> last;
        std::optional<Psn> furthest;

        [[nodiscard]] bool goes_back_with(Psn psn) const { return last && !precedes(*last, psn); }
        [[nodiscard]] bool has_reached(Psn psn) const { return furthest && !precedes(*furthest, psn); }
        void add(Psn psn);
    };

    void add_request(Expected& request);
    void add_answer(Expected& answer);
    std::optional<Finding> check_request(const Record& actual, Psn psn);
    Expected* find_request(Psn psn, bool rewinds);
    std::optional<Finding> check_response(const Record& actual, Psn psn);
    std::optional<Finding> check_answer(const Record& actual, const TransportHeaders& headers);
    void cover_answers(Psn acknowledged);
    bool was_asked_for(Psn psn);
    Expected* find_packet(Stream& stream, Psn psn);
    /// For an effect that the trace lacks.
    [[nodiscard]] std::optional<Finding> surplus(const Record& actual) const;
    /// Marks the finding as a race if the QP was in one.
    [[nodiscard]] Finding judged(Finding finding) const;

    Backlog& backlog_;
    Stream requests_;
    Stream responses_;
    Stream answers_;
    Stream placements_;
    Stream completions_[2];  ///< Of the send queue and the receive queue

    // In the trace, as far as it has been read.
    Sequence requested_;
    Sequence answered_;
    Sequence arrived_;
    Sequence acknowledged_;
    std::deque<Psn> asked_;  ///< Arrivals that asked for an ACK
    u64 asking_line_ = 0;
    u64 repeated_read_line_ = 0;
    std::optional<Psn> sequence_nak_;
    /// When the last two responses that acknowledged something new arrived. The last may have crossed a
    /// rewind.
    std::optional<Duration> progress_[2];
    bool was_told_to_wait_ = false;
    bool may_be_prompted_ = false;  ///< A NAK or a Read Response has arrived
    bool recovers_ = false;         ///< From loss, or from a want of receives
    bool fails_ = false;

    // On the other side.
    Sequence sent_requests_;
    Sequence sent_responses_;
    Duration ack_timeout_{};
    bool timer_expired_ = false;
    bool met_fault_ = false;
    bool regrouped_ = false;
    const char* race_ = nullptr;
};

}  // namespace stormsim
