#include "testbenches/exec/gate.h"

#include <utility>
#include <vector>

#include "models/io/interruption.h"
#include "tlm/kernel/time.h"
#include "tlm/kernel/timetable.h"

namespace stormsim::exec {
namespace {

// All assumed.
constexpr Duration kStep = 250ns;
constexpr Duration kLongestBusyGap = 20us;
constexpr std::chrono::microseconds kLongestSleep = 100ms;
constexpr std::chrono::microseconds kShortestTurn = 1ms;

}  // namespace

/// A program under simulation shares its cores, and so is given more time than a real NIC would give it.
std::chrono::microseconds patience_for(Duration gap) {
    return std::chrono::ceil<std::chrono::microseconds>(gap + 9 * std::min<Duration>(gap, 5ms));
}

void Gate::watch(int descriptor, std::function<void()> on_readable) {
    watched_[descriptor] = std::move(on_readable);
}

bool Gate::look(std::chrono::microseconds most) {
    std::vector<pollfd> events;
    events.reserve(watched_.size());
    for (const auto& [descriptor, handler] : watched_) {
        events.push_back({.fd = descriptor, .events = POLLIN});
    }
    wait_for(most, events);
    bool any = false;
    for (const pollfd& event : events) {
        if (const auto found = watched_.find(event.fd); event.revents != 0 && found != watched_.end()) {
            any = true;
            std::function<void()>(found->second)();  // A copy, since it may forget itself
        }
    }
    if (any && clock_ != nullptr) {
        turns_.insert(now());
    }
    return any;
}

void Gate::wait_for_timer(Duration gap) {
    if (const Duration due = now() + gap; std::exchange(awaited_, due) != due) {
        waited_ = {};
    }
    const auto left = std::chrono::ceil<std::chrono::microseconds>(patience_for(gap) - waited_);
    if (left <= 0us) {
        idle_ += gap;
        on_resuming();
        return wait_until(awaited_);
    }
    const auto start = std::chrono::steady_clock::now();
    look(std::min(left, kLongestSleep));
    waited_ += std::chrono::steady_clock::now() - start;
}

void Gate::give_turn_at(Duration time) {
    turns_.insert(time);
    Timetable::get().notify_at(turn_due_, time);
}

void Gate::step_to(Duration time) {
    if (clock_ == nullptr) {
        wait_until(time);
    } else if (turns_.empty()) {
        sc_core::wait(annotation_of(time), turn_due_);
    }
}

void Gate::give_turn() {
    // Twice, so that threads which were woken at this instant have run.
    wait_until(std::max(*turns_.begin(), now()));
    wait_until(now());
    turns_.erase(turns_.begin(), turns_.upper_bound(now()));
    clock_->publish(now());
    clock_->start_turn();
    waited_ = {};
    while (!look(kShortestTurn) && !interrupted()) {
        if (clock_->is_turn_over()) {
            look({});
            return;
        }
    }
}

void Gate::run(const std::function<bool()>& done) {
    while (!done()) {
        if (clock_ != nullptr) {
            clock_->publish(now());
        }
        if (!turns_.empty()) {
            give_turn();
        } else if (!sc_core::sc_pending_activity()) {
            look(kLongestSleep);
        } else if (const Duration gap = time_of(sc_core::sc_time_to_pending_activity()) - now();
                   gap > kLongestBusyGap) {
            wait_for_timer(gap);
        } else {
            const bool has_news = look({});
            step_to(now() + (has_news ? kStep : std::max(gap, kStep)));
        }
    }
}

}  // namespace stormsim::exec
