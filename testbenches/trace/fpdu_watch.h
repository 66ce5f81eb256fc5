#pragma once

#include <optional>
#include <span>
#include <vector>

#include "models/wire/iwarp.h"

namespace stormsim {

/// Notes which kinds of message one direction of an iWARP connection holds. It checks nothing.
class FpduWatch {
  public:
    /// Takes the stream's bytes in order, from its MPA Request or Reply on, or from its first FPDU if the
    /// host sent that.
    void add(std::span<const u8> bytes);

    /// Whether it has both requests and Read Responses, whose order is a matter of timing.
    [[nodiscard]] bool is_mixed() const { return has_requests_ && has_responses_; }
    [[nodiscard]] bool has_terminate() const { return has_terminate_; }

  private:
    /// How much of the start of `rest` it has dealt with; zero if that is not yet whole.
    u32 take(std::span<const u8> rest);

    std::vector<u8> pending_;
    bool past_startup_ = false;
    std::optional<MpaFraming> framing_;
    bool has_requests_ = false;
    bool has_responses_ = false;
    bool has_terminate_ = false;
};

}  // namespace stormsim
