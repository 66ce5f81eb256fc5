#pragma once

// The transaction boundary of a storm: what runs one handler, be it C++, RTL or both.

#include <functional>
#include <memory>
#include <span>

#include "models/base/units.h"
#include "models/context/message.h"

namespace stormsim {

struct Activation {
    Duration time;
    const Message& input;
    std::span<u8> section;  ///< This storm's part of the object's context, changed in place
    Outbox& outbox;
};

struct ActivationCost {
    /// Storm cycles from the first beat of the input to the last beat of the outputs.
    Cycles cycles;
    bool calibrated = true;  ///< False if the cycles are an estimate
};

/// A core keeps no state between activations, so one object serves for all the cores of a storm.
class StormCore {
  public:
    virtual ~StormCore() = default;
    virtual ActivationCost run(const Activation& activation) = 0;
};

using StormCoreFactory = std::function<std::unique_ptr<StormCore>(NodeId, StormId)>;

}  // namespace stormsim
