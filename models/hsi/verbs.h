#pragma once

// What every personality's host interface is translated to and from.

#include "models/base/ids.h"
#include "models/base/reflect.h"

namespace stormsim {

enum class Personality : u8 { Qed };

enum class Operation : u8 { Write, Read, Send };

inline constexpr u32 kMostSges = 4;
inline constexpr u32 kMostInlineBytes = 256;
inline constexpr u32 kMostMessageBytes = 1U << 31U;
inline constexpr u32 kMostReads = 64;  ///< Outstanding on one QP, in each direction

inline constexpr u32 kMostQps = 32 * 1024;
inline constexpr u32 kMostCqs = 64 * 1024;
inline constexpr u32 kMostKeys = 128 * 1024;

/// QP numbers 0 and 1 belong to management. The QP with context index 0 has this number.
inline constexpr u32 kFirstQpNumber = 2;
constexpr QpNumber qp_number(u32 index) { return QpNumber{index + kFirstQpNumber}; }
constexpr u32 index_of(QpNumber qp) { return raw(qp) - kFirstQpNumber; }

/// Rights of a memory region, or remote operations that a QP allows. Local reading needs none.
enum class Access : u8 { None = 0, LocalWrite = 1, RemoteWrite = 2, RemoteRead = 4, All = 7 };
constexpr Access operator|(Access left, Access right) { return Access(raw(left) | raw(right)); }
constexpr bool allows(Access granted, Access needed) { return (raw(needed) & ~raw(granted)) == 0; }

struct Sge {
    STORMSIM_RECORD(Sge);
    STORMSIM_FIELD(VirtualAddress, address);
    STORMSIM_FIELD(u32, bytes);
    STORMSIM_FIELD(Key, key);
};

/// How a work request ended. A personality maps these to its own codes.
enum class Status : u8 {
    Success,
    BadResponse,
    LocalLength,
    LocalQpOperation,
    LocalProtection,
    LocalAccess,
    MemoryManagement,
    RemoteInvalidRequest,
    RemoteAccess,
    RemoteOperation,
    RnrRetryExceeded,
    RetryExceeded,
    Flushed,
    General,
};
inline constexpr u32 kStatusCount = raw(Status::General) + 1;

constexpr const char* name_of(Status status) {
    constexpr const char* kNames[kStatusCount] = {
        "success",          "bad_response",     "local_length",       "local_qp_operation",
        "local_protection", "local_access",     "memory_management",  "remote_invalid_request",
        "remote_access",    "remote_operation", "rnr_retry_exceeded", "retry_exceeded",
        "flushed",          "general"};
    return kNames[raw(status)];
}

/// A failure that no completion can report.
enum class AsyncEvent : u8 { None, InvalidRequest, AccessViolation, CqOverflow };

}  // namespace stormsim
