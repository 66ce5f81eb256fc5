#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "tlm/kernel/timetable.h"

namespace stormsim {

/// Calls back at the earliest time asked for since it last rang. With loose timing it can be late, if a
/// target has waited inside `b_transport`.
class Alarm : public sc_core::sc_object {
  public:
    Alarm(const char* name, std::function<void()> callback)
        : sc_object(name), number_(timetable_.add(std::move(callback))) {}

    void ring_at(Duration time) { timetable_.set(number_, time); }
    void cancel() { timetable_.cancel(number_); }

  private:
    Timetable& timetable_ = Timetable::get();
    std::size_t number_;
};

/// Hands each item to a callback at its time. Items for the same time keep their order.
template <class Item>
class Calendar {
  public:
    template <class Deliver>
    Calendar(const char* name, Deliver deliver) : alarm_(name, [this, deliver] { deliver_due(deliver); }) {}

    void add(Duration time, const Item& item) {
        entries_.push_back({time, added_++, item});
        std::push_heap(entries_.begin(), entries_.end());
        if (!delivering_) {
            alarm_.ring_at(time);
        }
    }

    /// Hands every item to `forget` instead, so that nothing is left to wake the simulation.
    template <class Forget>
    void clear(Forget forget) {
        for (const Entry& entry : entries_) {
            forget(entry.item);
        }
        entries_.clear();
        alarm_.cancel();
    }

  private:
    struct Entry {
        Duration time;
        u64 order;
        Item item;

        bool operator<(const Entry& other) const {
            return time != other.time ? time > other.time : order > other.order;
        }
    };

    template <class Deliver>
    void deliver_due(const Deliver& deliver) {
        const Duration time = now();
        delivering_ = true;
        while (!entries_.empty() && entries_.front().time <= time) {
            std::pop_heap(entries_.begin(), entries_.end());
            const Item item = entries_.back().item;
            entries_.pop_back();
            deliver(item);
        }
        delivering_ = false;
        if (!entries_.empty()) {
            alarm_.ring_at(entries_.front().time);
        }
    }

    Alarm alarm_;
    std::vector<Entry> entries_;
    u64 added_ = 0;
    bool delivering_ = false;
};

}  // namespace stormsim
