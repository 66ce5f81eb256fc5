#pragma once

#include <tlm>

#include "tlm/pcie/dma_request.h"

namespace stormsim {

/// Rides on each of the chip's transfers to host memory, as a bus's user bits would. A target may ignore it.
struct DmaPurpose final : tlm::tlm_extension<DmaPurpose> {
    Traffic traffic{};
    ObjectId object{};

    [[nodiscard]] tlm_extension_base* clone() const override { return new DmaPurpose(*this); }
    void copy_from(const tlm_extension_base& other) override {
        *this = static_cast<const DmaPurpose&>(other);
    }
};

}  // namespace stormsim
