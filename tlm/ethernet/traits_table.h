#pragma once

#include "models/context/object_table.h"
#include "tlm/fabric/fabric.h"
#include "tlm/statistics_sets/statistics_sets.h"

namespace stormsim {

/// What the parser and the packet builder both know of each QP, and the statistics sets that they count in.
/// Until a QP has traits or a function steers its frames, nothing is looked up or counted.
class TraitsTable {
  public:
    explicit TraitsTable(Fabric& fabric) : fabric_(fabric) {}

    void start_using();
    [[nodiscard]] bool is_used() const { return is_used_; }

    void set(const ObjectId& qp, const SetWireTraits& traits);
    /// Valid for good, though `set` changes it.
    const SetWireTraits& of(const ObjectId& qp) { return is_used_ ? traits_[qp] : kUsual; }

    StatisticsSets& sets() { return sets_; }
    /// For frames of no connection.
    static u32 set_of(FunctionId function) { return raw(function); }

  private:
    static constexpr SetWireTraits kUsual{};

    void count(const Message& message);

    Fabric& fabric_;
    bool is_used_ = false;
    ObjectTable<SetWireTraits> traits_;
    StatisticsSets sets_;
};

}  // namespace stormsim
