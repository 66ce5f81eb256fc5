#pragma once

// The driver's settings as a context and its supplement.

#include "models/hsi/nes/ramrods.h"

namespace stormsim::nes {

inline u8* context_of(QpImage& image) { return reinterpret_cast<u8*>(image.context); }

QpImage image_for(const QpSettings& settings);

/// What only the device knows of a connection.
struct Placing {
    u32 arp_index = 0;
    u32 source_ip_index = 0;
    bool streams_first = false;
};
void add_connection(QpImage& image, const OffloadSettings& settings, const Placing& placing);

/// Rounds keep-alive times up to seconds, and the IRD up to one of four sizes.
void fit_to_context(OffloadSettings& settings);

}  // namespace stormsim::nes
