#pragma once

#include "models/base/meters.h"
#include "models/wire/frame.h"
#include "tlm/config/chip_config.h"
#include "tlm/ethernet/crc_rtl.h"
#include "tlm/ethernet/frame.h"
#include "tlm/kernel/socket.h"
#include "tlm/kernel/time.h"
#include "tlm/soc/chip_statistics.h"

namespace stormsim {

/// A received frame, and what the engine made of it.
struct CrcCheck {
    Frame* frame = nullptr;
    std::optional<CrcRequest> fpdu{};  ///< Without it, the frame is parsed and any ICRC checked
    ParsedFrame parsed{.verdict = FrameVerdict::Other};
    bool good = false;         ///< Of the FPDU
    bool reassembled = false;  ///< It comes from the stream engine
    bool judged = false;       ///< The sender's own note
};

/// Makes and checks ICRCs and the CRCs of FPDUs, with one data path for each direction. A frame's `ready`
/// says when the engine is done with it. The model completes a request at once, ahead of that time; RTL in
/// the loop responds then.
class CrcEngine : public sc_core::sc_module {
  public:
    Target<Frame> transmit{"transmit", [this](Frame& frame) { return seal(frame); }};
    Target<CrcCheck> receive{"receive", [this](CrcCheck& check) { return verify(check); }};
    Target<CrcCheck> reassembled{"reassembled", [this](CrcCheck& check) { return verify(check); }};

    CrcEngine(const sc_core::sc_module_name& name, const ChipConfig& config, const Probes& probes);

    void use_rtl(const BoundaryFactory& make);

    [[nodiscard]] CrcStatistics statistics() const;

  private:
    bool seal(Frame& frame);
    bool verify(CrcCheck& check);
    void occupy(Direction direction, Frame& frame);
    void finish(Direction direction, Frame& frame, TimeSpan span) const;

    const Probes& probes_;
    Bytes width_;
    Frequency clock_;
    SerialResource transmit_path_;
    SerialResource receive_path_;
    CrcRtl<Frame> transmit_rtl_;
    CrcRtl<CrcCheck> receive_rtl_;
};

}  // namespace stormsim
