#pragma once

#include <deque>

#include "testbenches/trace/finding.h"

namespace stormsim {

/// Evidence of the races that only i40iw and nes have. Their hosts do part of the protocol, and in a replay
/// the recorded host does not adapt.
class HostedRaces {
  public:
    /// `held` is the channels that the comparison has.
    explicit HostedRaces(Channels held) : held_(held) {}

    /// Takes each record of the trace, in order.
    void add(const Record& record);
    /// Takes each message into the other side's storms.
    void observe(const Message& input);

    /// What a chip with other timing may have raced with, to cause the finding. `actual` is its effect,
    /// unless that is missing. Empty if nothing.
    [[nodiscard]] const char* race_for(const Finding& finding, const Record* actual) const;

  private:
    static constexpr std::size_t kMostEarlyFrames = 4096;

    void count_commands(const Record& record);
    [[nodiscard]] bool is_of_early_frame(const Record& write) const;

    Channels held_;
    Personality personality_{};
    // Of the trace. These two are ring indices on i40iw, and counts on nes.
    u32 commands_posted_ = 0;
    u32 commands_ended_ = 0;
    std::deque<std::vector<u8>> early_frames_;  ///< For no QP, and arrived while a command was under way
    std::deque<u64> early_lines_;               ///< Where the trace gives one of them to the host
    bool has_virtual_functions_ = false;
    bool repairs_ = false;
    bool suspends_ = false;
    bool resizes_ = false;
};

}  // namespace stormsim
