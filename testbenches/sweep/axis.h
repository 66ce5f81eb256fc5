#pragma once

#include <optional>

#include "testbenches/sweep/value_range.h"

namespace stormsim {

/// One --vary: a key and its values, in the order given. Ranges are not expanded.
class Axis {
  public:
    /// From `KEY=VALUES`. Throws InputError.
    explicit Axis(std::string_view assignment);

    /// With `nodes.N.` before it, if it is one node's.
    [[nodiscard]] const std::string& key() const { return key_; }
    [[nodiscard]] const Parameter& parameter() const { return *parameter_; }
    /// Stops at the largest u64.
    [[nodiscard]] u64 size() const { return size_; }

    [[nodiscard]] Value value(u64 index) const;
    /// As people write it: `64KiB`, `100ns`, `auto`.
    [[nodiscard]] std::string text(u64 index) const { return parameter_->format(value(index)); }
    /// In bytes, bits a second, hertz or seconds, in a form that --set takes: `65536`, `1e-07`.
    [[nodiscard]] std::string in_base_units(u64 index) const;
    /// In those units too. Choices, flags, paths and auto have none.
    [[nodiscard]] std::optional<double> number(u64 index) const;

    /// `KEY=VALUES` that gives this axis again. Short lists are spelt alike however they were typed.
    [[nodiscard]] std::string assignment() const;
    /// Throws InputError. Takes time and memory in proportion to the size.
    void refuse_repeats() const;
    /// Ranges whose steps miss their end.
    [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  private:
    struct Part {
        u64 start;  ///< The index of its first value
        std::variant<Value, Progression> values;
    };

    void add(std::string_view item);

    std::string key_;
    const Parameter* parameter_ = nullptr;
    std::vector<Part> parts_;
    u64 size_ = 0;
    std::vector<std::string> notes_;
};

}  // namespace stormsim
