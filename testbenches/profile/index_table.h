#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "models/base/integers.h"

namespace stormsim {

/// By index alone, as workloads use one PCI function. That is quicker than an ObjectTable.
template <class Entry>
class IndexTable {
  public:
    Entry& operator[](u32 index) {
        return index < entries_.size() && entries_[index] ? *entries_[index] : add(index);
    }

  private:
    [[gnu::noinline]] Entry& add(u32 index) {
        entries_.resize(std::max<std::size_t>(entries_.size(), index + 1));
        return *(entries_[index] = std::make_unique<Entry>());
    }

    std::vector<std::unique_ptr<Entry>> entries_;
};

}  // namespace stormsim
