#pragma once

// The contexts of keys and SRQs. Both are Ustorm's alone.

#include "models/context/object_messages.h"

namespace stormsim {

/// The work in hand during a hold.
struct UstormKeyScratch {
    STORMSIM_RECORD(UstormKeyScratch);
    STORMSIM_FIELD(HostAddress, page_list);  ///< With the next two, what a fast registration has left to copy
    STORMSIM_FIELD(u32, next_page);
    STORMSIM_FIELD(u32, pages_left);
    STORMSIM_FIELD(Echo, echo);
    STORMSIM_FIELD(bool, commanded);  ///< Whether a command or a call waits for the pins to go
    STORMSIM_FIELD(bool, was_bound);
    STORMSIM_FIELD(PageSource, source);
    STORMSIM_FIELD(u8, reserved);
};

struct UstormKey {
    STORMSIM_RECORD(UstormKey);
    STORMSIM_FIELD(KeyContext, region);
    STORMSIM_FIELD(u32, page_capacity);
    STORMSIM_FIELD(u32, windows);  ///< That are bound to this region
    STORMSIM_FIELD(Key, parent);   ///< The region of a bound window
    STORMSIM_FIELD(bool, may_be_remote);
    STORMSIM_ARRAY(u8, reserved, 3);
    STORMSIM_FIELD(UstormKeyScratch, scratch);
};

/// WQEs that were read ahead. They start at the SRQ's `position`.
struct UstormSrqScratch {
    STORMSIM_RECORD(UstormSrqScratch);
    STORMSIM_ARRAY(u64, words, kMostHostReadBytes / 8);
    STORMSIM_FIELD(u16, offset);
    STORMSIM_FIELD(u16, bytes);  ///< From `offset` on
    STORMSIM_FIELD(bool, reading_producers);
    STORMSIM_ARRAY(u8, reserved, 3);
};

struct UstormSrq {
    STORMSIM_RECORD(UstormSrq);
    STORMSIM_FIELD(SrqSettings, settings);
    STORMSIM_FIELD(u32, position);
    STORMSIM_FIELD(u32, elements_taken);
    STORMSIM_FIELD(u32, elements_posted);  ///< As last read, like `requests_posted`
    STORMSIM_FIELD(u32, requests_taken);
    STORMSIM_FIELD(u32, requests_posted);
    STORMSIM_FIELD(bool, valid);  ///< It exists, and has producers
    STORMSIM_FIELD(bool, failed);
    STORMSIM_FIELD(u16, wqe_bytes);  ///< Unless zero it exists, and its WQEs have valid bits
    STORMSIM_FIELD(UstormSrqScratch, scratch);
};

}  // namespace stormsim
