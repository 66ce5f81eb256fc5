#pragma once

#include <span>

#include "models/base/ids.h"
#include "models/boundary/interface.h"

namespace stormsim {

/// A hard-wired handler has the channels up to Done, and a storm has them all.
enum class StormChannel : u8 { MessageIn, ContextIn, MessageOut, ContextOut, Done, Fault, Image };

struct ActivationStart {
    STORMSIM_RECORD(ActivationStart);
    STORMSIM_FIELD(u16, section_bytes);
    STORMSIM_FIELD(StormId, storm);
    STORMSIM_FIELD(u8, reserved);
};

struct SectionRow {
    STORMSIM_RECORD(SectionRow);
    STORMSIM_FIELD(u8, row);
};

struct HandlerDone {
    STORMSIM_RECORD(HandlerDone);
    STORMSIM_FIELD(u8, declined);
};

struct StormFault {
    STORMSIM_RECORD(StormFault);
    STORMSIM_FIELD(u32, pc);
    STORMSIM_FIELD(u32, address);
    STORMSIM_FIELD(u8, cause);
    STORMSIM_ARRAY(u8, reserved, 3);
};

struct ImageWord {
    STORMSIM_RECORD(ImageWord);
    STORMSIM_FIELD(u32, index);
    STORMSIM_FIELD(u32, word);
};

const Interface& storm_interface();
const Interface& handler_interface();
/// The fixed-function blocks, in the order of results.
std::span<const Interface* const> block_interfaces();

std::vector<std::string> handler_names(StormId storm);

}  // namespace stormsim
