#pragma once

#include <initializer_list>

#include "models/base/random.h"
#include "testbenches/script/stimulus.h"

namespace stormsim::script {

/// C++ leaves the order of operands and arguments open, so an expression draws at most once.
class Dice {
  public:
    enum class Use : u8 { Settings, Traffic, Faults, Rtl, Protocol, Leases, Reloads };

    Dice(u64 seed, Use use) : random_(seed, Random::Stream::Stimulus, raw(use)) {}

    u64 below(u64 bound) { return random_.below(bound); }
    u64 within(Constraints::Range range) { return range.min + below(range.max - range.min + 1); }
    bool chance(double probability) { return random_.fraction() < probability; }

    template <class Item>
    Item among(std::initializer_list<Item> items) {
        return items.begin()[below(items.size())];
    }
    template <class Item>
    Item among(const std::vector<Item>& items) {
        return items[below(items.size())];
    }

  private:
    Random random_;
};

}  // namespace stormsim::script
