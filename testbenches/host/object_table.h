#pragma once

#include <memory>
#include <string>
#include <vector>

#include "testbenches/host/range_allocator.h"
#include "testbenches/host/verbs.h"

namespace stormsim {

/// A driver's records of one kind of object, by index. A handle is an index with the number of times that
/// it has been used, so that what the chip says about a destroyed object never reaches its successor.
template <class Record>
class ObjectTable {
  public:
    ObjectTable(const std::string& kind, u32 first, u32 end)
        : kind_(kind), indices_(kind + "s", first, end) {}

    /// Takes an index, which has no record until `fill`.
    u32 reserve() {
        const auto index = static_cast<u32>(indices_.allocate());
        if (index >= slots_.size()) {
            slots_.resize(index + 1);
        }
        ++slots_[index].uses;
        return index;
    }
    Record& fill(u32 index, Record record) {
        return *(slots_[index].record = std::make_unique<Record>(std::move(record)));
    }
    void release(u32 index) {
        slots_[index].record.reset();
        indices_.release(index);
    }

    [[nodiscard]] u32 uses(u32 index) const { return slots_[index].uses; }
    [[nodiscard]] u64 handle(u32 index) const { return (u64{uses(index)} << 32U) | index; }
    static constexpr u32 index_in(u64 handle) { return static_cast<u32>(handle); }

    /// Null unless the handle is that of a living object.
    Record* find(u64 wanted) {
        const u32 index = index_in(wanted);
        return index < slots_.size() && handle(index) == wanted ? slots_[index].record.get() : nullptr;
    }
    Record& at(u32 index) {
        if (index >= slots_.size() || !slots_[index].record) {
            throw VerbsError("no such " + kind_);
        }
        return *slots_[index].record;
    }

  private:
    struct Slot {
        std::unique_ptr<Record> record;
        u32 uses = 0;
    };

    std::string kind_;
    RangeAllocator indices_;
    std::vector<Slot> slots_;
};

}  // namespace stormsim
