#pragma once

#include <map>
#include <string>
#include <utility>

#include "models/base/integers.h"

namespace stormsim {

/// Hands out runs of numbers, lowest first. If every length is a multiple of something, so is every
/// run's distance from `first`.
class RangeAllocator {
  public:
    /// `what` names the things in the VerbsError that says they have run out.
    RangeAllocator(std::string what, u64 first, u64 end) : what_(std::move(what)), free_{{first, end}} {}

    u64 allocate(u64 count = 1);
    /// Allocates this very number, if it is free.
    bool take(u64 number);
    void release(u64 first, u64 count = 1);

  private:
    std::string what_;
    std::map<u64, u64> free_;  ///< From the first of a run to its end
};

/// A run of numbers that goes back to its allocator when its owner is destroyed.
class Lease {
  public:
    Lease(RangeAllocator& allocator, u64 count)
        : first_(allocator.allocate(count)), count_(count), allocator_(&allocator) {}
    Lease(Lease&& other) noexcept
        : first_(other.first_), count_(other.count_), allocator_(std::exchange(other.allocator_, nullptr)) {}
    ~Lease() {
        if (allocator_ != nullptr) {
            allocator_->release(first_, count_);
        }
    }

    [[nodiscard]] u64 first() const { return first_; }
    [[nodiscard]] u64 count() const { return count_; }

  private:
    u64 first_;
    u64 count_;
    RangeAllocator* allocator_;
};

}  // namespace stormsim
