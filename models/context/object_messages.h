#pragma once

// Calls: how a QP's handler reaches a key or an SRQ. The caller holds its QP until the reply.

#include "models/context/lanes.h"
#include "models/context/parts.h"

namespace stormsim {

enum class KeyAction : u8 { Bind, FastRegister, Invalidate, RemoteInvalidate };

/// What the QP that asks for a change of a key may do.
struct KeyCaller {
    STORMSIM_RECORD(KeyCaller);
    STORMSIM_FIELD(PdNumber, pd);
    STORMSIM_FIELD(QpRights, rights);
    STORMSIM_FIELD(KeyAction, action);
};

struct ChangeKey {
    STORMSIM_MESSAGE(ChangeKey, Calls);
    STORMSIM_FIELD(KeyOrder, order);
    STORMSIM_FIELD(KeyCaller, caller);
    STORMSIM_FIELD(u32, reserved);
};

struct KeyChanged {
    STORMSIM_MESSAGE(KeyChanged, Reply);
    STORMSIM_FIELD(Cause, cause);
    STORMSIM_ARRAY(u8, reserved, 7);
};

/// A change of keys in progress, which may take several calls.
struct KeyWork {
    STORMSIM_RECORD(KeyWork);
    STORMSIM_FIELD(KeyOrder, order);
    STORMSIM_FIELD(KeyCaller, caller);
    STORMSIM_FIELD(Cause, cause);  ///< Once it has finished
    STORMSIM_ARRAY(u8, reserved, 3);
};

/// Takes an SRQ's next receive. The reply is ReceiveClaimed.
struct ClaimReceive {
    STORMSIM_MESSAGE(ClaimReceive, Calls);
    STORMSIM_FIELD(u32, reserved);
};

/// A receive that a QP has taken from an SRQ. It cannot be fetched again, so the context saves it.
struct SharedReceive {
    STORMSIM_RECORD(SharedReceive);
    STORMSIM_FIELD(ReceiveRequest, request);  ///< Not loaded if there was none
    STORMSIM_FIELD(u64, id);
    STORMSIM_FIELD(PdNumber, pd);
    STORMSIM_ARRAY(u8, reserved, 6);
};

struct ReceiveClaimed {
    STORMSIM_MESSAGE(ReceiveClaimed, Reply);
    STORMSIM_FIELD(SharedReceive, receive);
    STORMSIM_FIELD(u64, srq_handle);
    STORMSIM_FIELD(Cause, cause);       ///< NoReceive or SrqFailed, if there was none
    STORMSIM_FIELD(AsyncEvent, event);  ///< For the caller to raise about the SRQ
    STORMSIM_ARRAY(u8, reserved, 6);
};

}  // namespace stormsim
