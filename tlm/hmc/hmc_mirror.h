#pragma once

#include "models/cache/hmc_model.h"
#include "tlm/boundary/boundary.h"

namespace stormsim {

inline void send_command(Boundary& rtl, const HmcCommand& command, std::span<const u8> data) {
    rtl.send(raw(HmcChannel::Command),
             Transaction::of(command, command.brings_data() ? data : data.first(0)));
}

/// Lock-step: gives the RTL a command that the model has carried out, and expects the model's reply of it.
inline void mirror(Boundary& rtl, const HmcCommand& command, std::span<const u8> data,
                   const HmcReply& reply) {
    send_command(rtl, command, data);
    if (const auto* location = std::get_if<HmcLocation>(&reply)) {
        rtl.expect(raw(HmcChannel::Location), Transaction::of(*location));
    } else if (const auto* answer = std::get_if<HmcAnswer>(&reply)) {
        rtl.expect(raw(HmcChannel::Answer),
                   Transaction::of(*answer, answer->outcome == HmcOutcome::Hit ? data : data.first(0)));
    }
}

}  // namespace stormsim
