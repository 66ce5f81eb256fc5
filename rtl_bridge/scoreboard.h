#pragma once

#include <optional>
#include <span>

#include "rtl_bridge/mismatch.h"

namespace stormsim {

/// What an activation leaves behind.
struct Effects {
    std::span<const u8> section;
    const Outbox& outbox;
};

/// The first field that differs: in the messages, in order, and then in the section. The padding between
/// messages is not compared.
std::optional<Difference> first_difference(StormId storm, ObjectType type, const Effects& model,
                                           const Effects& rtl);

}  // namespace stormsim
