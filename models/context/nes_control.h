#pragma once

#include "models/context/control_messages.h"
#include "models/hsi/nes/ramrods.h"

namespace stormsim {

/// What one of nes's own commands waits for.
enum class NesStage : u8 {
    None,
    Data,
    FirstHalf,
    SecondHalf,
    ArpEntry,
    SourceIp,
    NicAddress,
    Variables,
    FirstStore,
    SecondStore,
    EntryStore,
};

/// Part of Xstorm's section of a function.
struct NesControl {
    STORMSIM_RECORD(NesControl);
    STORMSIM_FIELD(nes::QpImage, image);
    STORMSIM_FIELD(HostAddress, data);
    STORMSIM_FIELD(MacAddress, remote_mac);
    STORMSIM_FIELD(MacAddress, local_mac);
    STORMSIM_FIELD(nes::Command, command);
    STORMSIM_FIELD(NesStage, stage);
    STORMSIM_ARRAY(u8, reserved, 5);
};

}  // namespace stormsim
