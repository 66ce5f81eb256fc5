#pragma once

#include <string>

#include "models/base/meters.h"
#include "models/doorbell/doorbell_fifo.h"
#include "models/doorbell/doorbell_interface.h"
#include "tlm/boundary/boundary.h"
#include "tlm/boundary/rtl_clock.h"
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

    void use_rtl(const BoundaryFactory& make);

    [[nodiscard]] DoorbellStatistics statistics() const;
    [[nodiscard]] std::string waiting() const;

  private:
    bool accept(BarWrite& write);
    void mirror(const BarWrite& write, std::optional<DoorbellFifo::Outcome> pushed);
    bool can_pass(const Doorbell& doorbell);
    void reserve_and_pass(const Doorbell& doorbell);
    void pass(const Doorbell& doorbell);
    void drain();

    bool tick();
    void check_nothing_is_lost(bool refused);
    void take_receipt(DoorbellOutcome outcome);
    bool is_well_formed(const DoorbellHead& head);
    void grant_head();
    void take_head(const DoorbellHead& head);

    Duration service_time_;
    DoorbellFifo fifo_;
    SerialResource engine_;
    BarWrite* stalled_ = nullptr;
    Doorbell stalled_doorbell_;
    Alarm alarm_{"alarm", [this] { in_the_loop_ ? grant_head() : drain(); }};
    FabricPort port_;

    std::unique_ptr<Boundary> rtl_;
    bool in_the_loop_ = false;
    RtlClock clock_;
    u32 receipts_due_ = 0;
    i64 held_by_rtl_ = 0;  ///< Below zero while a doorbell is ahead of its receipt
    MessageKind offered_{};
    bool granted_ = false;

    DoorbellStatistics counts_;
    LevelMeter full_;
};

}  // namespace stormsim
