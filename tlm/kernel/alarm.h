#pragma once

#include <algorithm>
#include <functional>
#include <systemc>
#include <vector>

#include "tlm/kernel/time.h"

namespace stormsim {

/// Calls back at the earliest time asked for since it last rang: one event and one method process.
class Alarm : public sc_core::sc_module {
  public:
    Alarm(const sc_core::sc_module_name& name, std::function<void()> callback);

    void ring_at(Duration time) { event_.notify(to_sc_time(time - now())); }
    void cancel() { event_.cancel(); }

  private:
    SC_HAS_PROCESS(Alarm);
    void ring() { callback_(); }

    sc_core::sc_event event_;
    std::function<void()> callback_;
};

/// Hands each item to a callback at its time. Items for the same time keep their order.
template <class Item>
class Calendar {
  public:
    Calendar(const char* name, std::function<void(const Item&)> deliver)
        : alarm_(name, [this] { deliver_due(); }), deliver_(std::move(deliver)) {}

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

    void deliver_due() {
        const Duration time = now();
        delivering_ = true;
        while (!entries_.empty() && entries_.front().time <= time) {
            std::pop_heap(entries_.begin(), entries_.end());
            const Item item = entries_.back().item;
            entries_.pop_back();
            deliver_(item);
        }
        delivering_ = false;
        if (!entries_.empty()) {
            alarm_.ring_at(entries_.front().time);
        }
    }

    Alarm alarm_;
    std::function<void(const Item&)> deliver_;
    std::vector<Entry> entries_;
    u64 added_ = 0;
    bool delivering_ = false;
};

}  // namespace stormsim
