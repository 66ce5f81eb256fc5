#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "testbenches/trace/fields.h"
#include "testbenches/trace/finding.h"
#include "testbenches/trace/timing_errors.h"

namespace stormsim {

/// An effect in the trace.
struct Expected {
    /// Why a chip with other timing may never produce it.
    enum class Leeway : u8 { None, Superseded, NotReady };

    Record record;
    TransportHeaders headers{};  ///< Of a packet
    bool settled = false;        ///< Matched or excused
    Duration lateness{};
    Leeway leeway{};
    bool rewinds = false;    ///< A request that goes back to an earlier PSN
    bool prompted = false;   ///< A NAK asked for that rewind, so no timer did
    Duration silence{};      ///< Before that rewind: the longest that an ACK timer can have run
    bool unfounded = false;  ///< An ACK that no arrival accounts for, so no other can stand for it
    u64 cause = 0;           ///< The line of the input that a repeated answer or response is owed to
    u32 matched_bytes = 0;   ///< Of payload
};

/// Effects that must come in this order. Those at the front may be settled already.
using Stream = std::deque<std::shared_ptr<Expected>>;

/// The effects of one node's trace that have been read and not yet matched, and how the matching has gone.
class Backlog {
  public:
    /// Reads one more record into the comparator. False at the end of the trace or at the limit.
    using ReadAhead = std::function<bool()>;

    /// Whether the other side read a packet's payload from where the recorded payload also lay at some time.
    using PayloadRace = std::function<bool(std::span<const u8> recorded)>;

    /// With `same_inputs` the other side is given the trace's inputs; otherwise it is a run of its own.
    Backlog(ReadAhead read_ahead, bool same_inputs)
        : read_ahead_(std::move(read_ahead)), same_inputs_(same_inputs) {}

    void allow(PayloadRace race) { payload_race_ = std::move(race); }

    Expected& add(Stream& stream, Record record);
    /// The first that is not settled, for which it reads ahead. Null if there is none.
    Expected* front(Stream& stream);
    bool read_ahead() { return read_ahead_(); }

    [[nodiscard]] std::optional<Finding> compare(const Record& expected, const Record& actual,
                                                 std::initializer_list<std::string_view> free) const;
    /// Settles `expected`, unless it differs from `actual`.
    std::optional<Finding> match(Expected& expected, const Record& actual,
                                 std::initializer_list<std::string_view> free = {});
    void settle(Expected& expected, const Record& actual);
    /// Settles an effect that the other side legally left out or merged with another.
    void excuse(Expected& expected);

    /// The oldest unsettled effect before that line.
    Expected* blocker(u64 line);
    /// An unsettled effect with the same bytes, whatever it is labelled.
    [[nodiscard]] const Expected* twin_of(const Record& actual) const;
    [[nodiscard]] Finding missing(const Expected& expected) const;
    /// Nothing if it may lie beyond the end of the trace.
    [[nodiscard]] std::optional<Finding> unexpected(const Record& actual);
    [[nodiscard]] Finding unexpected_here(const Record& actual) const;

    /// The input on that line has been released, `postponed` later than `shift` had made it due.
    void released(u64 line, Duration postponed);
    void reached_end(const std::optional<TraceEnd>& end, Duration last_time);
    void lose_step() { in_step_ = false; }
    /// Counts a race after which the comparison can go on.
    void note_race(const Record& record, const char* with);

    [[nodiscard]] bool same_inputs() const { return same_inputs_; }
    /// Whether everything so far happened at the very picosecond, so that nothing can have been reordered.
    [[nodiscard]] bool in_step() const { return in_step_; }
    [[nodiscard]] u64 released_line() const { return released_line_; }
    /// How much later than recorded the next input is due: the worst lateness of the effects before it.
    [[nodiscard]] Duration shift() const { return shift_; }
    [[nodiscard]] std::size_t size() const { return all_.size(); }
    /// Effects that have been settled and that the inputs have yet to pass.
    [[nodiscard]] std::size_t settled_ahead() const { return all_.size() - unsettled_; }
    [[nodiscard]] const TimingErrors& timing() const { return timing_; }
    [[nodiscard]] u64 excused() const { return excused_; }
    /// Effects that went uncompared because the trace says that its run did not finish.
    [[nodiscard]] u64 beyond_end() const { return beyond_end_; }
    [[nodiscard]] u64 races() const { return races_; }
    [[nodiscard]] const std::string& first_race() const { return first_race_; }

  private:
    ReadAhead read_ahead_;
    bool same_inputs_;
    PayloadRace payload_race_;
    Stream all_;
    std::size_t unsettled_ = 0;
    bool in_step_ = true;
    u64 released_line_ = 0;
    u64 passed_line_ = 0;
    Duration shift_{};
    Duration released_shift_{};
    std::optional<TraceEnd> end_;
    TimingErrors timing_;
    u64 excused_ = 0;
    u64 beyond_end_ = 0;
    u64 races_ = 0;
    std::string first_race_;
};

}  // namespace stormsim
