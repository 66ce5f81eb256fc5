#include "tlm/kernel/agenda.h"

#include <algorithm>

namespace stormsim {

Agenda::Agenda(const sc_core::sc_module_name& name) : sc_module(name) {
    SC_METHOD(ring_due);
    sensitive << event_;
    dont_initialize();
}

std::size_t Agenda::add(std::function<void()> callback) {
    due_.push_back(kNever);
    callbacks_.push_back(std::move(callback));
    return due_.size() - 1;
}

void Agenda::cancel(std::size_t alarm) {
    due_[alarm] = kNever;
    if (!ringing_) {
        event_.cancel();
        if (const Duration next = std::ranges::min(due_); next != kNever) {
            event_.notify(to_sc_time(next - now()));
        }
    }
}

void Agenda::ring_due() {
    const Duration time = now();
    ringing_ = true;
    auto next = std::ranges::min_element(due_);
    for (; *next <= time; next = std::ranges::min_element(due_)) {
        *next = kNever;
        callbacks_[next - due_.begin()]();
    }
    ringing_ = false;
    if (*next != kNever) {
        event_.notify(to_sc_time(*next - time));
    }
}

}  // namespace stormsim
