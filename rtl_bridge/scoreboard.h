#pragma once

#include <optional>
#include <span>
#include <string>

#include "models/context/message.h"

namespace stormsim {

/// What an activation leaves behind.
struct Effects {
    std::span<const u8> section;
    const Outbox& outbox;
};

struct Difference {
    std::string field;
    std::string model;
    std::string rtl;
};

/// The first field that differs: in the messages, in order, and then in the section. The padding between
/// messages is not compared.
std::optional<Difference> first_difference(StormId storm, ObjectType type, const Effects& model,
                                           const Effects& rtl);

}  // namespace stormsim
