#pragma once

#include <deque>

#include "models/base/meters.h"
#include "models/wire/crc_interface.h"
#include "tlm/boundary/boundary.h"
#include "tlm/boundary/rtl_clock.h"
#include "tlm/kernel/time.h"

namespace stormsim {

/// One direction of the CRC engine as RTL. `Job` is what waits for a result.
template <class Job>
class CrcRtl {
  public:
    /// Takes a job, its result, and the time since which the RTL has worked on it.
    using Done = std::function<void(Job&, const CrcResult&, Duration)>;

    CrcRtl(const char* name, Frequency frequency, Done done)
        : done_(std::move(done)), clock_(name, frequency, [this] { return tick(); }) {}

    void attach(std::unique_ptr<Boundary> rtl) { rtl_ = std::move(rtl); }
    [[nodiscard]] bool is_attached() const { return rtl_ != nullptr; }
    [[nodiscard]] bool in_the_loop() const { return is_attached() && rtl_->in_the_loop(); }

    /// In lock-step.
    void mirror(const CrcRequest& request, std::span<const u8> frame, const CrcResult& model) {
        rtl_->send(raw(CrcChannel::Frame), Transaction::of(request, frame));
        rtl_->expect(raw(CrcChannel::Result), Transaction::of(model));
        rtl_->settle();
    }

    /// In the loop.
    void start(const CrcRequest& request, std::span<const u8> frame, Job& job) {
        if (jobs_.empty()) {
            started_ = now();
            busy_.set(1, now());
        }
        jobs_.push_back(&job);
        rtl_->send(raw(CrcChannel::Frame), Transaction::of(request, frame));
        clock_.wake();
    }

    [[nodiscard]] Ratio utilization() const { return busy_.share(now()); }

  private:
    bool tick() {
        const bool ticked =
            rtl_->tick([this](ChannelNumber, const Transaction& result) { finish(result.as<CrcResult>()); });
        if (!ticked && !jobs_.empty()) {
            rtl_->fail("result.count", std::to_string(jobs_.size()) + " more", "none, and idle");
        }
        return ticked;
    }

    void finish(const CrcResult& result) {
        if (jobs_.size() <= rtl_->waiting(raw(CrcChannel::Frame))) {
            return rtl_->fail("result.count", "nothing before a frame's last beat", "a result");
        }
        if (result.good > 1) {
            return rtl_->fail("result.good", "0 or 1", std::to_string(result.good));
        }
        Job& job = *jobs_.front();
        jobs_.pop_front();
        busy_.set_if(!jobs_.empty(), now());
        done_(job, result, std::exchange(started_, now()));
    }

    Done done_;
    std::unique_ptr<Boundary> rtl_;
    std::deque<Job*> jobs_;
    Duration started_{};
    LevelMeter busy_;
    RtlClock clock_;
};

}  // namespace stormsim
