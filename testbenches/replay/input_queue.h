#pragma once

#include <deque>
#include <set>
#include <tuple>
#include <unordered_map>

#include "testbenches/trace/record.h"

namespace stormsim {

/// A trace's inputs that have yet to be released, and what a host and a peer would know of the chip that
/// takes them. Where that chip's timing is not the recorded one, they would have waited or counted
/// differently.
class InputQueue {
  public:
    explicit InputQueue(BitRate link_rate) : link_rate_(link_rate) {}

    /// Takes each record of the trace, and keeps the inputs and the reads.
    void foresee(const Record& record);
    /// Takes each effect of the chip, and each message into a storm.
    void observe(const Record& effect);
    void observe(const Message& input);

    [[nodiscard]] bool empty() const { return inputs_.empty(); }
    [[nodiscard]] std::size_t size() const { return inputs_.size(); }
    [[nodiscard]] const Record& front() const { return inputs_.front().record; }

    /// Whether the front must wait: for the chip to end a pause, to have the connection that a segment
    /// found, or to have the receive that a Send found.
    [[nodiscard]] bool is_held(Duration now) const;
    /// The end of the chip's pause, or never if it has none.
    [[nodiscard]] Duration paused_until(Duration now) const {
        return paused_until_ > now ? paused_until_ : Duration::max();
    }
    /// When the link has carried the front.
    [[nodiscard]] Duration earliest() const;
    /// With `recount`, a doorbell counts the entries that this chip has written, and not the recorded ones.
    Record release(Duration now, bool recount_completions, bool recount_notifications);

  private:
    struct Input {
        Record record;
        bool despite_pause = false;  ///< The recorded chip had paused too, so this was already under way
        u32 completions = 0;         ///< In the trace so far, in the CQ that a doorbell is for
    };

    struct CqCounts {
        u32 recorded = 0;
        u32 written = 0;
        u32 consumed = 0;
    };

    BitRate link_rate_;
    std::deque<Input> inputs_;
    bool recorded_pause_ = false;
    Duration paused_until_{};
    Duration last_frame_{};
    Duration last_frame_recorded_{};
    std::unordered_map<QpNumber, u32> receive_doorbells_;  ///< Released, and not yet at Ustorm
    std::unordered_map<QpNumber, u32> receive_counts_;     ///< The same, of doorbells that count
    std::set<std::tuple<u64, u16, u16>> offloaded_;        ///< The peer's address and port, and our port
    std::unordered_map<CqNumber, CqCounts> cqs_;
    u32 notifications_ = 0;
};

}  // namespace stormsim
