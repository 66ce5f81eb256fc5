#pragma once

#include "models/context/records.h"

namespace stormsim {

struct CstormCq {
    STORMSIM_RECORD(CstormCq);
    STORMSIM_FIELD(HostAddress, ring);
    STORMSIM_FIELD(u64, handle);
    STORMSIM_FIELD(u32, entries);
    STORMSIM_FIELD(u32, slot);
    STORMSIM_FIELD(u32, producer);
    STORMSIM_FIELD(u32, consumer);
    STORMSIM_FIELD(u32, solicited_producer);  ///< Just past the last solicited CQE, or else the consumer
    STORMSIM_FIELD(bool, valid);
    STORMSIM_FIELD(bool, odd_pass);
    STORMSIM_FIELD(bool, armed_any);
    STORMSIM_FIELD(bool, armed_solicited);
    STORMSIM_FIELD(bool, failed);  ///< It has overflowed or been misused, and takes no more
    STORMSIM_FIELD(Personality, personality);
    STORMSIM_ARRAY(u8, reserved, 6);
};

}  // namespace stormsim
