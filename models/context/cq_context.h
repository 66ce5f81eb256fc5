#pragma once

#include "models/context/records.h"

namespace stormsim {

enum class CqOptions : u8 { None = 0, HasCeq = 1, ChecksOverflow = 2, MasksEvents = 4, WideEntries = 8 };
constexpr CqOptions operator|(CqOptions left, CqOptions right) { return CqOptions(raw(left) | raw(right)); }
constexpr bool has(CqOptions options, CqOptions wanted) { return (raw(options) & raw(wanted)) != 0; }

/// Why a CQ's shadow area is being read.
enum class ShadowNeed : u8 { Consumer, Arming, RoomForRequest, RoomForCommand };

struct CstormCqScratch {
    STORMSIM_RECORD(CstormCqScratch);
    STORMSIM_ARRAY(u64, cqe, 4);  ///< That waits for room
};

struct CstormCq {
    STORMSIM_RECORD(CstormCq);
    STORMSIM_FIELD(HostAddress, ring);
    STORMSIM_FIELD(u64, handle);
    STORMSIM_FIELD(u32, entries);
    STORMSIM_FIELD(u32, slot);
    STORMSIM_FIELD(u32, producer);
    STORMSIM_FIELD(u32, consumer);
    STORMSIM_FIELD(u32, solicited_producer);  ///< Just past the last solicited CQE, or else the consumer
    STORMSIM_FIELD(bool, valid);              ///< It exists, and doorbells bring its consumer
    STORMSIM_FIELD(bool, odd_pass);
    STORMSIM_FIELD(bool, armed_any);
    STORMSIM_FIELD(bool, armed_solicited);
    STORMSIM_FIELD(bool, failed);  ///< It has overflowed or been misused, and takes no more
    STORMSIM_FIELD(Personality, personality);
    STORMSIM_FIELD(bool, shadowed);  ///< It exists, and has a shadow area. The rest is only for such a CQ
    STORMSIM_FIELD(bool, awaits_acknowledgement);
    /// With a shadow area, its threshold. Without, the only field from here on: the producer at the last
    /// event.
    STORMSIM_FIELD(u32, watermark);
    STORMSIM_FIELD(HostAddress, shadow);
    STORMSIM_FIELD(u16, resizes);
    STORMSIM_FIELD(u16, qp_epoch);  ///< For the CQE that waits
    STORMSIM_FIELD(u8, ceq);
    STORMSIM_FIELD(u8, arm_sequence);
    STORMSIM_FIELD(CqOptions, options);
    STORMSIM_FIELD(ShadowNeed, need);
    STORMSIM_FIELD(CstormCqScratch, scratch);
};

}  // namespace stormsim
