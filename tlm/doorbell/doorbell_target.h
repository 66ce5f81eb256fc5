#pragma once

#include <string>

#include "models/base/meters.h"
#include "models/doorbell/doorbell_fifo.h"
#include "tlm/boundary/boundary.h"
#include "tlm/fabric/fabric.h"
#include "tlm/kernel/alarm.h"
#include "tlm/pcie/dma_request.h"
#include "tlm/soc/chip_statistics.h"

namespace stormsim {

/// Decodes writes to the BAR and passes them on in order. A full FIFO withholds its response.
class DoorbellTarget : public sc_core::sc_module {
  public:
    Target<BarWrite> from_pcie{"from_pcie", [this](BarWrite& write) { return accept(write); }};

    DoorbellTarget(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric);

    void use_rtl(const BoundaryFactory& /*make*/) {}

    [[nodiscard]] DoorbellStatistics statistics() const;
    [[nodiscard]] std::string waiting() const;

  private:
    bool accept(BarWrite& write);
    bool enqueue(const Doorbell& doorbell);
    bool can_pass(const Doorbell& doorbell);
    void pass(const Doorbell& doorbell);
    void drain();

    Duration service_time_;
    DoorbellFifo fifo_;
    SerialResource engine_;
    BarWrite* stalled_ = nullptr;
    Doorbell stalled_doorbell_;
    Alarm alarm_{"alarm", [this] { drain(); }};
    FabricPort port_;

    DoorbellStatistics counts_;
    LevelMeter full_;
};

}  // namespace stormsim
