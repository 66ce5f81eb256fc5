#pragma once

#include <array>
#include <deque>
#include <string>

#include "tlm/ethernet/crc_engine.h"
#include "tlm/kernel/pump.h"
#include "tlm/pcie/dma_request.h"
#include "tlm/receive/rx_buffer.h"

namespace stormsim {

/// Takes the TCP segments that are not the next FPDU. It spills them to the QP's ring in host memory, reads
/// them back in batches, and gives Tstorm each whole FPDU with its CRC verdict. It keeps nothing of a
/// connection between commands.
class StreamEngine : public sc_core::sc_module, FrameLender {
  public:
    Initiator<DmaRequest> dma{"dma", [this](DmaRequest& request) { transferred(request); }};
    Initiator<CrcCheck> crc{"crc", [this](CrcCheck& check) { take_verdict(check); }};
    sc_core::sc_port<StoredFrames> frames{"frames"};

    StreamEngine(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric);

    [[nodiscard]] StreamEngineStatistics statistics() const;
    [[nodiscard]] std::string waiting() const;

  private:
    struct Job {
        MessageHeader header;
        Deframe command;  ///< Of a spill, only the run and the frame
        Duration received;
        std::vector<u8> bytes;
        std::array<DmaRequest, 2> transfers;
        u32 unfinished;
        bool ok;
        Job* next;
    };

    /// An FPDU on its way to Tstorm or, without a frame, the report that ends its batch.
    struct Output {
        MessageHeader header;
        CrcCheck check;
        MpaFraming framing;
        Deframed report;
    };

    void receive(Envelope& envelope);
    void report(const Message& message);
    [[nodiscard]] std::span<u8> source_of(const Job& job);
    void transfer(Job& job, DmaKind kind, std::span<u8> data);
    void transferred(DmaRequest& request);
    void finish(Job& job);
    void returned(Bytes bytes) override;
    void advance();
    void start(Job& job);
    void cut_up(const Job& job);
    void take_verdict(CrcCheck& check);
    void deliver(Output& output);

    StreamEngineConfig config_;
    Duration latency_;
    Pool<Job> jobs_;
    Fifo<Job> waiting_;
    Fifo<Job> started_;
    Bytes buffered_;
    std::deque<Output> outputs_;
    Pump pump_;
    Alarm alarm_{"alarm", [this] { advance(); }};
    FabricPort port_;

    StreamEngineStatistics counts_;
    LevelMeter busy_;
};

}  // namespace stormsim
