#pragma once

#include "testbenches/capture/capture_file.h"
#include "testbenches/capture/connection.h"

namespace stormsim::capture {

/// A packet as a capture may hold it, which is more than a NIC would take: cut, merged or without checksums.
struct Dissection {
    enum class Kind : u8 { Other, Roce, Tcp };

    Kind kind = Kind::Other;
    bool is_cut = false;  ///< TCP that the snap length cut. Its kind is Other if the header is not whole
    Address source;
    Address destination;
    RecordedSegment segment;  ///< Without what follows from its connection
};

Dissection dissect(const Packet& packet);

}  // namespace stormsim::capture
