#pragma once

#include "models/base/units.h"

namespace stormsim {

/// How many TLPs a DMA takes, and how long they occupy one direction of a PCIe link. This is the model of
/// Neugebauer et al. (SIGCOMM 2018) with 64-bit addresses and no ECRC. Like it, we ignore alignment and
/// the padding of a payload to whole words. Unlike it, we never let one completion answer two requests.
class TlpArithmetic {
  public:
    /// Generations 1 to 5. The other three are powers of two: 1 to 32 lanes, and 128 to 4096 bytes.
    TlpArithmetic(u32 gen, u32 lanes, Bytes mps, Bytes mrrs);

    /// What line coding, ACKs, flow-control updates and clock compensation leave for TLPs.
    [[nodiscard]] BitRate tlp_rate() const { return tlp_rate_; }

    [[nodiscard]] u32 write_tlps(u32 bytes) const { return pieces(bytes, mps_log2_); }
    [[nodiscard]] u32 read_requests(u32 bytes) const { return pieces(bytes, mrrs_log2_); }
    [[nodiscard]] u32 completions(u32 bytes) const { return pieces(bytes, lesser(mps_log2_, mrrs_log2_)); }

    [[nodiscard]] Duration write_time(u32 bytes) const {
        return time_of(bytes + kRequestOverheadBytes * write_tlps(bytes));
    }
    /// The time of the requests that read `bytes`.
    [[nodiscard]] Duration request_time(u32 bytes) const {
        return time_of(kRequestOverheadBytes * read_requests(bytes));
    }
    [[nodiscard]] Duration completion_time(u32 bytes) const {
        return time_of(bytes + kCompletionOverheadBytes * completions(bytes));
    }

  private:
    // Framing, sequence number and LCRC are 8 bytes, and the rest is the TLP's header.
    static constexpr u64 kRequestOverheadBytes = 24;
    static constexpr u64 kCompletionOverheadBytes = 20;
    static constexpr u32 kFractionBits = 16;

    static u32 pieces(u32 bytes, u32 piece_log2) {
        return static_cast<u32>((bytes + (u64{1} << piece_log2) - 1) >> piece_log2);
    }

    [[nodiscard]] Duration time_of(u64 bytes) const {
        constexpr u64 kHalf = u64{1} << (kFractionBits - 1);
        return Duration((bytes * byte_time_ + kHalf) >> kFractionBits);
    }

    BitRate tlp_rate_;
    u64 byte_time_;  ///< In picoseconds, with kFractionBits behind the point
    u32 mps_log2_;
    u32 mrrs_log2_;
};

/// The symbol times between two ACKs, and between two flow-control updates, that PCIe recommends.
u32 ack_interval(u32 gen, u32 lanes, Bytes mps);

}  // namespace stormsim
