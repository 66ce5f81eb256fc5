#pragma once

#include <memory>
#include <vector>

namespace stormsim {

/// Objects that are reused instead of freed. A reused one keeps its contents, and so its buffers.
template <class T>
class Pool {
  public:
    T& take() {
        if (free_.empty()) {
            return *all_.emplace_back(std::make_unique<T>());
        }
        T* object = free_.back();
        free_.pop_back();
        return *object;
    }

    void give_back(T& object) { free_.push_back(&object); }

    [[nodiscard]] std::size_t in_use() const { return all_.size() - free_.size(); }

  private:
    std::vector<std::unique_ptr<T>> all_;
    std::vector<T*> free_;
};

}  // namespace stormsim
