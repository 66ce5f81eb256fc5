#pragma once

namespace stormsim {

/// A queue of objects that are linked through their own `next` member, so it never allocates.
template <class T>
class Fifo {
  public:
    [[nodiscard]] bool empty() const { return first_ == nullptr; }
    [[nodiscard]] T& front() const { return *first_; }

    void push(T& item) {
        item.next = nullptr;
        (empty() ? first_ : last_->next) = &item;
        last_ = &item;
    }

    T& pop() {
        T& item = *first_;
        first_ = item.next;
        return item;
    }

  private:
    T* first_ = nullptr;
    T* last_ = nullptr;
};

}  // namespace stormsim
