#pragma once

#include <deque>
#include <string>

#include "tlm/ethernet/crc_engine.h"
#include "tlm/kernel/pump.h"
#include "tlm/receive/rx_buffer.h"

namespace stormsim {

/// Checks each frame in the RX buffer, finds its QP, and gives Tstorm its headers, in order of arrival.
/// Nothing of a frame reaches a storm before the CRC engine's verdict.
class Parser : public sc_core::sc_module {
  public:
    Target<Frame> from_buffer{"from_buffer", [this](Frame& frame) { return accept(frame); }};
    Initiator<CrcCheck> crc{"crc", [this](CrcCheck& check) { take_verdict(check); }};
    sc_core::sc_port<PortControl> mac{"mac"};
    sc_core::sc_port<StoredFrames> frames{"frames"};

    Parser(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric);

    [[nodiscard]] ParserStatistics statistics() const { return counts_; }
    [[nodiscard]] std::string waiting() const;

  private:
    bool accept(Frame& frame);
    void take_verdict(const CrcCheck& check);
    void deliver_ready();
    [[nodiscard]] bool is_for_us(const ParsedFrame& parsed) const;
    void deliver(const CrcCheck& check);

    Duration latency_;
    std::deque<CrcCheck> checked_;
    std::size_t verdicts_ = 0;  ///< So many at the front of `checked_` have theirs
    Pump pump_;
    Alarm alarm_{"alarm", [this] { deliver_ready(); }};
    FabricPort port_;

    ParserStatistics counts_;
};

}  // namespace stormsim
