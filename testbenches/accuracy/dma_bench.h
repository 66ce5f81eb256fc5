#pragma once

#include "testbenches/report/json_text.h"
#include "tlm/config/chip_config.h"

namespace stormsim::accuracy {

/// The PCIe block alone, used as pcie-bench uses a card: `read_ns` of one read, and `write_gbps`, `read_gbps`
/// and `both_gbps` (in each direction) of streams of transfers.
Json measure_dma(const PcieConfig& config, u32 bytes);

}  // namespace stormsim::accuracy
