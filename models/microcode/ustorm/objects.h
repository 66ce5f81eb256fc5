#pragma once

// Ustorm's handlers for keys and SRQs. Those that serve a call reserve no room and ask only the host, the
// HMC and the pins, so they always finish.

#include "models/microcode/step.h"

namespace stormsim::microcode::ustorm {

void register_region(const RegisterRegion& command, UstormKey& key, Step& step);
void create_key(const CreateKey& command, UstormKey& key, Step& step);
void share_region(const ShareRegion& command, UstormKey& source, Step& step);
void create_sharer(const CreateSharer& command, UstormKey& key, Step& step);
void deregister_region(const DeregisterRegion& command, UstormKey& key, Step& step);
void invalidate_key(const InvalidateKey& call, UstormKey& key, Step& step);
void keys_retired(const KeysRetired& reply, UstormKey& key, Step& step);

void fast_register(const FastRegisterKey& call, UstormKey& key, Step& step);
void page_list_arrived(const HostData& reply, UstormKey& key, Step& step);
void pages_stored(const PagesStored& reply, UstormKey& key, Step& step);

void attach_window(const AttachWindow& call, UstormKey& region, Step& step);
void open_window(const OpenWindow& call, UstormKey& window, Step& step);
void detach_window(const DetachWindow& call, UstormKey& region, Step& step);
void window_freed(const WindowFreed& command, UstormKey& region, Step& step);

void create_srq(const CreateSrq& command, UstormSrq& srq, Step& step);
void modify_srq(const ModifySrq& command, UstormSrq& srq, Step& step);
void destroy_srq(const DestroySrq& command, UstormSrq& srq, Step& step);
void srq_event(const SrqEvent& event, UstormSrq& srq, Step& step);
void claim_receive(const ClaimReceive& call, UstormSrq& srq, Step& step);
void shared_ring_arrived(const HostData& reply, UstormSrq& srq, Step& step);

/// Whether `key` names this context, whatever its tag. Other indices share its place in the table.
inline bool has_index(const UstormKey& context, Key key) {
    return context.region.kind != KeyKind::Free && index_of(context.region.key) == index_of(key);
}

/// Why a key refuses a call, if it does.
struct KeyFault {
    Cause cause = Cause::None;
    Nuance nuance = Nuance::None;
};

/// Of a key that names no context.
constexpr Nuance absence_of(Key key) {
    return key == Key{} ? Nuance::KeyZero : index_of(key) >= kMostKeys ? Nuance::KeyIndex : Nuance::KeyFree;
}

/// Ends a call to a key. `region` is for the sequel.
inline void answer_key_call(KeyFault fault, Step& step, KeySequel sequel = KeySequel::None, Key region = {}) {
    if (fault.cause != Cause::None) {
        step.took(Branch::Refused);
    }
    step.send(KeyChanged{.region = region, .cause = fault.cause, .sequel = sequel, .nuance = fault.nuance});
}

/// Whether the object is in the state that a command needs. If not, the command has been refused.
inline bool admits_command(bool allowed, Echo echo, Step& step) {
    if (!allowed) {
        step.took(Branch::Refused);
        step.finish_command(echo, CommandResult::WrongState);
    }
    return allowed;
}

}  // namespace stormsim::microcode::ustorm
