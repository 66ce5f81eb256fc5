#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "models/base/meters.h"
#include "models/pcie/tlp.h"
#include "tlm/config/chip_config.h"
#include "tlm/kernel/base_initiator.h"
#include "tlm/kernel/socket.h"
#include "tlm/pcie/bar_window.h"
#include "tlm/pcie/dma_request.h"
#include "tlm/probe/probes.h"
#include "tlm/soc/chip_statistics.h"

namespace stormsim {

/// The link to the host: two wires, read tags, write credits and ordering. Neither a read nor a
/// completion passes an earlier write. A transfer moves in pieces of several TLPs, which are counted and not
/// simulated one by one.
class PcieLink : public sc_core::sc_module {
  public:
    tlm::tlm_initiator_socket<> memory{"memory"};
    tlm::tlm_initiator_socket<> interrupt{"interrupt"};

    PcieLink(const sc_core::sc_module_name& name, const PcieConfig& config, u32 clients,
             const Probes& probes = kNoProbes);

    /// For loose timing. Order is kept, and the host is reached by blocking transport.
    void take_no_time();

    Target<DmaRequest>& client(u32 number) { return *clients_.at(number); }
    BarWindow& bar() { return bar_; }

    [[nodiscard]] PcieStatistics statistics() const;
    /// Empty if nothing waits.
    [[nodiscard]] std::string waiting() const;

  private:
    struct Piece {
        DmaRequest* request;
        u32 offset;
        u32 bytes;
        bool returning;
    };

    /// Of a read of the BAR.
    struct Completion {
        u64 order;
        u32 bytes;
    };

    Duration carry_to_bar(const tlm::tlm_generic_payload& access);
    bool launch_completion();
    void accept(DmaRequest& request);
    void launch_waiting();
    bool launch_write();
    bool launch_read(Fifo<DmaRequest>& reads);
    void launch(Fifo<DmaRequest>& queue, u32 bytes, Duration wire_time);
    Duration cross(Direction direction, Duration wire_time, const DmaRequest* request, u32 bytes);
    void arrive(Piece& piece);
    void host_answered(Piece& piece, bool ok);
    void finish(Piece& piece);

    const Probes& probes_;
    TlpArithmetic tlp_;
    bool timed_ = true;
    Duration flight_;
    u32 write_piece_bytes_;
    u32 read_piece_bytes_;
    u32 free_tags_;
    u32 free_credits_;

    SerialResource upstream_;
    SerialResource downstream_;
    Fifo<DmaRequest> writes_;
    Fifo<DmaRequest> control_reads_;
    Fifo<DmaRequest> payload_reads_;
    std::deque<Completion> completions_;
    u64 accepted_ = 0;
    Pool<Piece> pieces_;

    std::vector<std::unique_ptr<Target<DmaRequest>>> clients_;
    BaseInitiator to_memory_;
    BaseInitiator to_interrupt_;
    BarWindow bar_;
    Calendar<Piece*> arrivals_{"arrivals", [this](Piece* piece) { arrive(*piece); }};
    Calendar<u32> completion_arrivals_{"completion_arrivals", [this](u32 /*bytes*/) {
                                           to_memory_.after_started([this] { bar_.completed(); });
                                       }};

    PcieStatistics counts_;
    LevelMeter starved_;
    std::array<u64, kTrafficKinds> bytes_by_traffic_{};
};

}  // namespace stormsim
