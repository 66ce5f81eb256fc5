#pragma once

#include "models/wire/roce.h"
#include "testbenches/profile/stages.h"
#include "tlm/probe/probes.h"

namespace stormsim {

/// An instant, with how long one QP or CQ had been held up at one storm until then, by cause.
struct Reading {
    static constexpr u32 kRecovery = raw(Wait::None);  ///< The place after those of the waits

    Duration time{};
    std::array<Duration, kRecovery + 1> held_up{};
};

/// Adds up what holds up one QP or CQ at one storm. Recovery from a loss hides any wait during it.
class WaitClock {
  public:
    void set_wait(Wait wait, Duration time) {
        last_ = read(time);
        wait_ = wait;
    }

    void set_recovering(bool recovering, Duration time) {
        if (recovering != recovering_) {
            last_ = read(time);
            recovering_ = recovering;
        }
    }

    [[nodiscard]] Reading read(Duration time) const {
        Reading reading{time, last_.held_up};
        if (recovering_ || wait_ != Wait::None) {
            reading.held_up[recovering_ ? Reading::kRecovery : raw(wait_)] += time - last_.time;
        }
        return reading;
    }

  private:
    Reading last_;
    Wait wait_ = Wait::None;
    bool recovering_ = false;
};

/// Where a storm stands, as a request sees it.
enum class Side : u8 { Own, Peer };

/// The time from one milestone to a later one, with every part of it given to a stage.
struct Trail {
    Duration start{};
    Reading at;  ///< The latest milestone. Within a storm, it is read from that storm's clock
    StageTimes spent;
    bool broken = false;  ///< A milestone was missing or out of order

    void pass(Stage stage, Duration time) {
        broken = broken || time < at.time;
        spent.*stage += time - at.time;
        at.time = time;
    }

    /// For time in a storm: the stage gets what the clock does not explain, and `stopped` what it calls
    /// recovery.
    void pass(Stage stage, const Reading& reading, Side side, Stage stopped = &StageTimes::retransmission) {
        const auto since = [&](u32 cause) { return reading.held_up[cause] - at.held_up[cause]; };
        const Duration context = since(raw(Wait::Context));
        const Duration ring = since(raw(Wait::Ring));
        const Duration lookup = since(raw(Wait::Lookup));
        const Duration recovery = since(Reading::kRecovery);
        const Duration rest = reading.time - at.time - context - ring - lookup - recovery;
        broken =
            broken || (context.count() | ring.count() | lookup.count() | recovery.count() | rest.count()) < 0;
        (side == Side::Own ? spent.context_miss : spent.peer_context_miss) += context;
        (side == Side::Own ? spent.wqe_fetch : spent.peer_wqe_fetch) += ring;
        (side == Side::Own ? spent.lookup : spent.peer_lookup) += lookup;
        spent.*stopped += recovery;
        spent.*stage += rest;
        at = reading;
    }

    /// Goes on along another trail. `gap` gets the time until that one starts.
    void follow(Stage gap, const Trail& next) {
        pass(gap, next.start);
        reflect::for_each_member<StageTimes>(
            [&](const char*, Stage stage, const char*) { spent.*stage += next.spent.*stage; });
        at = next.at;
        broken = broken || next.broken;
    }
};

}  // namespace stormsim
