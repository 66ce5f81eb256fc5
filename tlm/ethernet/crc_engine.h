#pragma once

#include "models/base/meters.h"
#include "models/wire/frame.h"
#include "tlm/boundary/boundary.h"
#include "tlm/config/chip_config.h"
#include "tlm/ethernet/frame.h"
#include "tlm/kernel/socket.h"
#include "tlm/kernel/time.h"
#include "tlm/soc/chip_statistics.h"

namespace stormsim {

/// A received frame, and what the engine made of it.
struct CrcCheck {
    Frame* frame;
    ParsedFrame parsed;
};

/// Makes and checks ICRCs, with one data path for each direction. A request completes at once, and the
/// frame's `ready` says when the engine would be done with it.
class CrcEngine : public sc_core::sc_module {
  public:
    Target<Frame> transmit{"transmit", [this](Frame& frame) {
                               write_icrc(frame.bytes);
                               occupy(Direction::Outbound, frame);
                               return true;
                           }};
    Target<CrcCheck> receive{"receive", [this](CrcCheck& check) {
                                 check.parsed = parse_frame(check.frame->bytes);
                                 occupy(Direction::Inbound, *check.frame);
                                 return true;
                             }};

    CrcEngine(const sc_core::sc_module_name& name, const ChipConfig& config, const Probes& probes)
        : sc_module(name), probes_(probes), width_(config.crc.width), clock_(config.core.clock) {}

    void use_rtl(const BoundaryFactory& /*make*/) {}

    [[nodiscard]] CrcStatistics statistics() const {
        return {.transmit_utilization = transmit_path_.share(now()),
                .receive_utilization = receive_path_.share(now())};
    }

  private:
    void occupy(Direction direction, Frame& frame) {
        const Duration length = Cycles(divide_up<u64>(frame.bytes.size(), width_.count())) / clock_;
        frame.ready =
            (direction == Direction::Outbound ? transmit_path_ : receive_path_).occupy(now(), length);
        if (probes_.activity != nullptr) {
            probes_.activity->crc_computed({frame.ready - length, frame.ready}, direction,
                                           Bytes(frame.bytes.size()));
        }
    }

    const Probes& probes_;
    Bytes width_;
    Frequency clock_;
    SerialResource transmit_path_;
    SerialResource receive_path_;
};

}  // namespace stormsim
