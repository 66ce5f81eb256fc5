#include "tlm/soc/chip_statistics.h"

namespace stormsim {
namespace {

Ratio busier(Ratio one, Ratio other) { return one.value() >= other.value() ? one : other; }

}  // namespace

ChipStatistics between(const ChipStatistics& start, const ChipStatistics& end) {
    ChipStatistics window = since(start, end);
    window.pcie.utilization = busier(window.pcie.upstream_utilization, window.pcie.downstream_utilization);
    window.crc.utilization = busier(window.crc.transmit_utilization, window.crc.receive_utilization);
    return window;
}

}  // namespace stormsim
