#pragma once

#include "testbenches/script/builder.h"

namespace stormsim::script {

/// The rest of a `write`, `read`, `send` or `recv` statement.
void parse_request(Action action, Line& line, Builder& builder);

}  // namespace stormsim::script
