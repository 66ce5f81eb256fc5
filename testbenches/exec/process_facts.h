#pragma once

// What /proc says of a program.

#include <sys/types.h>

#include <set>

#include "models/base/ids.h"

namespace stormsim::exec {

/// Whether the program itself may read all of the range and, if asked, write it. /proc/self/mem would not
/// care.
bool may_access(pid_t program, VirtualAddress start, u64 bytes, bool for_writing);

/// The inodes of its open sockets.
std::set<ino_t> sockets_of(pid_t program);

}  // namespace stormsim::exec
