#pragma once

#include "testbenches/script/builder.h"

namespace stormsim::script {

/// The rest of a statement that posts a request or a receive.
void parse_request(Action action, Line& line, Builder& builder);

}  // namespace stormsim::script
