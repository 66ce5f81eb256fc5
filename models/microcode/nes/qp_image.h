#pragma once

// What a QP's context and its supplement mean to the transport.

#include "models/microcode/step.h"

namespace stormsim::microcode::nes_rings {

/// Whether the chip can do what the fields ask that have no counterpart in the settings below.
bool can_create(const nes::QpImage& image, u32 function);
bool can_offload(const nes::QpImage& image);

HostedQpSettings qp_settings_of(const nes::QpImage& image);
/// With the entries of the tables, which have been looked up.
OffloadSettings offload_settings_of(const NesControl& control);

/// Whether the image in hand keeps what its command may not change of this half of the stored one.
bool keeps_fixed_fields(const NesControl& control, const u64* stored, u32 half, Step& step);

}  // namespace stormsim::microcode::nes_rings
