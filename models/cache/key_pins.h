#pragma once

#include <deque>
#include <functional>

#include "models/base/integers.h"

namespace stormsim {

/// Keeps an invalidation from completing while a translation made before it is in use. Every invalidation
/// starts a generation; an activation, and each DMA that it causes, pins the generation that it saw.
class KeyPins {
  public:
    [[nodiscard]] u32 generation() const { return current_; }

    void pin(u32 generation) { ++pins_of(generation); }

    void unpin(u32 generation) {
        --pins_of(generation);
        if (generation != current_) {
            retire_unpinned();
        }
    }

    /// Starts a new generation, and calls `done` when no older one has a pin.
    void retire(std::function<void()> done) {
        retiring_.push_back({current_pins_, std::move(done)});
        ++current_;
        current_pins_ = 0;
        retire_unpinned();
    }

  private:
    struct Retiring {
        u32 pins;
        std::function<void()> done;
    };

    u32& pins_of(u32 generation) {
        return generation == current_ ? current_pins_ : retiring_.at(generation - oldest_).pins;
    }

    void retire_unpinned() {
        while (!retiring_.empty() && retiring_.front().pins == 0) {
            const std::function<void()> done = std::move(retiring_.front().done);
            retiring_.pop_front();
            ++oldest_;
            done();
        }
    }

    std::deque<Retiring> retiring_;
    u32 oldest_ = 0;
    u32 current_ = 0;
    u32 current_pins_ = 0;
};

}  // namespace stormsim
