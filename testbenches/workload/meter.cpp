#include "testbenches/workload/meter.h"

#include "models/base/statistic.h"

namespace stormsim {

Meter::Meter(Environment& environment, const MessagePlan& plan)
    : environment_(environment),
      plan_(plan),
      counts_bytes_(plan.total_bytes() > 0),
      total_(counts_bytes_ ? plan.total_bytes() : plan.messages()),
      warmup_(counts_bytes_ ? plan.warmup_bytes() : plan.warmup()) {}

void Meter::start() { started_ = opened_ = environment_.now(); }

void Meter::bytes_arrived(u64 bytes) {
    bytes_ += bytes;
    advance(counts_bytes_ ? bytes : 0);
}

void Meter::messages_completed(u64 messages) { advance(counts_bytes_ ? 0 : messages); }

void Meter::qp_finished() {
    if (!load_dropped_ && !closed_) {
        load_dropped_ = environment_.now();
        units_at_load_drop_ = units_;
    }
}

double Meter::rate_under_full_load() const {
    if (!closed_ || !load_dropped_ || *load_dropped_ <= opened_) {
        return 1;
    }
    return share_of(units_at_load_drop_ - units_at_opening_, total_ - units_at_opening_).value() /
           share_of(*load_dropped_ - opened_, *closed_ - opened_).value();
}

void Meter::advance(u64 units) {
    environment_.made_progress();
    if (units == 0 || closed_) {
        return;
    }
    units_ += units;
    const Duration now = environment_.now();
    if (units_ >= total_) {
        if (now == opened_) {
            warm_ = false;
            opened_ = started_;
            units_at_opening_ = 0;
        }
        closed_ = now;
        environment_.window_closed(!warm_);
    } else if (!warm_ && warmup_ > 0 && units_ >= warmup_) {
        warm_ = true;
        opened_ = now;
        units_at_opening_ = units_;
        environment_.window_opened();
    } else if (warm_ && now == opened_) {
        units_at_opening_ = units_;
    }
}

std::optional<Rates> Meter::rates() const {
    if (!closed_ || *closed_ == opened_) {
        return std::nullopt;
    }
    const Duration window = *closed_ - opened_;
    const double units_per_second = static_cast<double>(total_ - units_at_opening_) / in_seconds(window);
    const double messages_per_unit =
        warm_ ? static_cast<double>(plan_.messages() - plan_.warmup()) / static_cast<double>(total_ - warmup_)
              : static_cast<double>(plan_.messages()) / static_cast<double>(total_);
    return Rates{.window = window,
                 .goodput_gbps = counts_bytes_ ? units_per_second * 8 / 1e9 : 0,
                 .message_rate_mpps = units_per_second * messages_per_unit / 1e6};
}

}  // namespace stormsim
