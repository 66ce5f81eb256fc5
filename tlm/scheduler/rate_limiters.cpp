#include "tlm/scheduler/rate_limiters.h"

#include <cmath>
#include <utility>

#include "models/wire/frame.h"

namespace stormsim {
namespace {

constexpr u64 kBitsPerKilobit = 1000;
constexpr Bytes kTaggedEthernetHeader = 18_B;

KilobitsPerSecond in_kilobits(BitRate rate) {
    return KilobitsPerSecond{static_cast<u32>(rate.count() / kBitsPerKilobit)};
}

Fraction as_fraction(double value) {
    return Fraction{static_cast<u32>(std::llround(value * raw(Fraction::One)))};
}

CutSettings cut_settings_of(const DcqcnConfig& config, const LinkConfig& link) {
    const BitRate max_rate = config.max_rate.value_or(link.rate);
    return {in_kilobits(max_rate), in_kilobits(std::min(config.min_rate, max_rate)), as_fraction(config.gain),
            as_fraction(config.initial_alpha), static_cast<u32>(config.alpha_period / 1us)};
}

}  // namespace

RateLimiters::RateLimiters(const DcqcnConfig& config, const LinkConfig& link, FabricPort& port,
                           PacedQueues& queues)
    : config_(config),
      largest_frame_(link.mtu + kTaggedEthernetHeader + Bytes(kWireOverheadBytes)),
      cut_settings_(cut_settings_of(config, link)),
      increase_settings_{cut_settings_.max_rate, in_kilobits(config.additive_step),
                         in_kilobits(config.hyper_step), config.fast_recovery_steps},
      port_(port),
      queues_(queues) {}

RateLimiters::Limiter* RateLimiters::find(const ObjectId& qp) {
    const auto found = qp.type == ObjectType::Qp ? limiters_.find(qp.index) : limiters_.end();
    return found == limiters_.end() ? nullptr : &found->second;
}

void RateLimiters::set(const ObjectId& qp, const SetLimiter& setting) {
    // The rate may come from a user's microcode.
    const BitRate rate(u64{raw(std::max(setting.rate, cut_settings_.min_rate))} * kBitsPerKilobit);
    if (setting.action == LimiterAction::Cut) {
        cut(qp, rate, setting.cuts);
    } else if (setting.action != LimiterAction::Raise) {
        free(qp);
    } else if (Limiter* limiter = find(qp)) {
        set_rate(*limiter, rate);
    }
}

void RateLimiters::cut(const ObjectId& qp, BitRate rate, u16 cuts) {
    if (limiters_.size() == config_.reaction_qps && !limiters_.contains(qp.index)) {
        ++refusals_;
        announce({qp, cuts, LimiterNews::Refused});
        return;
    }
    ++cuts_;
    Limiter& limiter =
        limiters_.try_emplace(qp.index, Limiter{qp, {rate, config_.burst, now()}, now()}).first->second;
    in_use_.set(limiters_.size(), now());
    any_limited_.set_if(true, now());
    limiter.qp = qp;
    limiter.cuts = cuts;
    limiter.counted = {};
    start_timer(limiter);
    set_rate(limiter, rate);
}

void RateLimiters::set_rate(Limiter& limiter, BitRate rate) {
    limiter.bucket.set_rate(rate, now());
    if (limiter.holds) {
        calendar_.add(std::max(limiter.bucket.out_of_debt_at(), now()), limiter.qp);
    }
}

void RateLimiters::start_timer(Limiter& limiter) {
    limiter.timer_due = now() + config_.increase_period;
    calendar_.add(limiter.timer_due, limiter.qp);
}

void RateLimiters::free(const ObjectId& qp) {
    const Limiter* limiter = find(qp);
    if (limiter == nullptr) {
        return;
    }
    const bool held = limiter->holds;
    limiters_.erase(qp.index);
    in_use_.set(limiters_.size(), now());
    any_limited_.set_if(!limiters_.empty(), now());
    if (limiters_.empty()) {
        calendar_.clear([](const ObjectId& /*qp*/) {});
    }
    if (held) {
        release(qp);
    }
}

u32 RateLimiters::allow(const ObjectId& qp, u32 wanted) {
    Limiter* limiter = find(qp);
    if (limiter == nullptr) {
        return wanted;
    }
    const u64 allowance = limiter->bucket.allowance(largest_frame_, now());
    if (allowance == 0) {
        limiter->holds = true;
        held_.raise(now());
        any_held_.set_if(true, now());
        calendar_.add(limiter->bucket.out_of_debt_at(), qp);
    }
    return static_cast<u32>(std::min<u64>(allowance, wanted));
}

void RateLimiters::release(const ObjectId& qp) {
    held_.lower(now());
    any_held_.set_if(held_.level() > 0, now());
    queues_.resume(qp);
}

void RateLimiters::charge(const ObjectId& qp, Bytes frame) {
    if (Limiter* limiter = find(qp)) {
        const Bytes on_wire = frame + Bytes(kWireOverheadBytes);
        limiter->bucket.pay(on_wire, now());
        limiter->active_at = now();
        limiter->counted += on_wire;
        if (limiter->counted >= config_.byte_counter) {
            limiter->counted -= config_.byte_counter;
            announce({limiter->qp, limiter->cuts, LimiterNews::ByteCounter});
        }
    }
}

/// Calendar entries are never withdrawn, so there may be nothing to do.
void RateLimiters::look(const ObjectId& qp) {
    if (Limiter* limiter = find(qp); limiter != nullptr && limiter->timer_due <= now()) {
        start_timer(*limiter);
        if (queues_.has_work(qp)) {
            limiter->active_at = now();
        }
        const bool idle = now() - limiter->active_at >= config_.idle_timeout;
        announce({limiter->qp, limiter->cuts, idle ? LimiterNews::Idle : LimiterNews::Timer});
    }
    if (Limiter* limiter = find(qp);
        limiter != nullptr && limiter->holds && limiter->bucket.out_of_debt_at() <= now()) {
        limiter->holds = false;
        release(qp);
    }
}

/// An event that still waits for Xstorm stands for the next of its kind too, which bounds the queue.
void RateLimiters::announce(const Report& news) {
    const auto same = std::ranges::find_if(reports_, [&](const Report& each) {
        return each.qp.index == news.qp.index && each.news == news.news;
    });
    (same == reports_.end() ? reports_.emplace_back() : *same) = news;
    report();
}

void RateLimiters::report() {
    pump_([this] {
        while (!reports_.empty() && port_.has_room(LimiterEvent::kLane)) {
            const Report next = reports_.front();
            reports_.pop_front();
            port_.post(next.qp, LimiterEvent{increase_settings_, next.cuts, next.news});
        }
    });
}

void RateLimiters::add_statistics(DcqcnStatistics& statistics) const {
    statistics.limited = any_limited_.share(now());
    statistics.held = any_held_.share(now());
    statistics.limiters_in_use = in_use_.share(now(), config_.reaction_qps);
    statistics.cuts = cuts_;
    statistics.limiters_refused = refusals_;
}

}  // namespace stormsim
