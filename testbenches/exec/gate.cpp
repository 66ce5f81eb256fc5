#include "testbenches/exec/gate.h"

#include <utility>
#include <vector>

#include "models/io/interruption.h"
#include "tlm/kernel/time.h"

namespace stormsim::exec {
namespace {

// All assumed.
constexpr Duration kStep = 250ns;
constexpr Duration kLongestBusyGap = 20us;
constexpr std::chrono::microseconds kLongestSleep = 100ms;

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

void Gate::run(const std::function<bool()>& done) {
    while (!done()) {
        if (!sc_core::sc_pending_activity()) {
            look(kLongestSleep);
        } else if (const Duration gap = time_of(sc_core::sc_time_to_pending_activity()) - now();
                   gap > kLongestBusyGap) {
            wait_for_timer(gap);
        } else {
            const bool has_news = look({});
            wait_until(now() + (has_news ? kStep : std::max(gap, kStep)));
        }
    }
}

}  // namespace stormsim::exec
