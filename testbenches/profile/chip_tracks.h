#pragma once

#include "testbenches/profile/block_tracks.h"

namespace stormsim {

/// Viewers take process 0 for the idle task.
constexpr u32 process_of(NodeId node) { return raw(node) + 1; }

/// Draws what one chip's blocks do.
class ChipTracks final : public ActivityProbe {
  public:
    ChipTracks(TraceEventFile& file, NodeId node);

    void pcie_carried(TimeSpan span, Direction direction, const DmaRequest* request, u32 bytes) override;
    void doorbell_passed(TimeSpan span, const MessageHeader& doorbell) override;
    void turn_ended(TimeSpan span, const ObjectId& qp, u32 packets) override;
    void handler_ran(TimeSpan span, StormId storm, const MessageHeader& input, Cycles cycles) override;
    void thread_waited(TimeSpan span, StormId storm, const ObjectId& object, Wait wait) override;
    void timer_expired(TimeSpan span, const ObjectId& qp) override;
    void context_moved(TimeSpan span, const ObjectId& object, bool write_back) override;
    void hmc_served(TimeSpan span, hmc::Object type, u32 index, bool is_write) override;
    void dma_finished(TimeSpan span, const MessageHeader& command, u32 bytes) override;
    void packet_built(TimeSpan span, const ObjectId& qp, const TransportHeaders& headers) override;
    void crc_computed(TimeSpan span, Direction direction, Bytes bytes) override;
    void frame_sent(TimeSpan span, std::span<const u8> frame) override;
    void rx_buffer_filled(Duration time, Bytes fill) override;
    void frame_parsed(TimeSpan span, const ParsedFrame& frame) override;
    void segment_built(TimeSpan span, std::span<const u8> frame) override;
    void segment_parsed(TimeSpan span, std::span<const u8> frame) override;
    void stream_served(TimeSpan span, const MessageHeader& command, u32 bytes) override;

  private:
    struct StormTracks {
        BlockTracks cores;
        BlockTracks waits;
    };

    BlockTracks next_block(const std::string& name, u32 most_tracks);
    StormTracks next_storm(StormId storm);
    StormTracks& tracks_of(StormId storm);

    static constexpr u32 kOverlapping = 8;

    TraceEventFile& file_;
    u32 process_;
    u32 blocks_ = 0;

    // In the order in which they are shown, which is that of the data path.
    BlockTracks pcie_downstream_ = next_block("pcie downstream", 1);
    BlockTracks pcie_upstream_ = next_block("pcie upstream", 1);
    BlockTracks doorbell_ = next_block("doorbell", 1);
    BlockTracks scheduler_ = next_block("scheduler", kOverlapping);
    StormTracks xstorm_ = next_storm(StormId::X);
    BlockTracks packet_builder_ = next_block("packet_builder", kOverlapping);
    BlockTracks crc_transmit_ = next_block("crc transmit", 1);
    BlockTracks mac_ = next_block("mac", 1);
    BlockTracks crc_receive_ = next_block("crc receive", 1);
    BlockTracks parser_ = next_block("parser", kOverlapping);
    BlockTracks stream_engine_ = next_block("stream_engine", kOverlapping);
    StormTracks tstorm_ = next_storm(StormId::T);
    StormTracks ustorm_ = next_storm(StormId::U);
    StormTracks cstorm_ = next_storm(StormId::C);
    BlockTracks dma_ = next_block("dma", kOverlapping);
    BlockTracks context_cache_ = next_block("context_cache", 2 * kOverlapping);
    BlockTracks hmc_ = next_block("hmc", 2 * kOverlapping);
    BlockTracks timers_ = next_block("timers", kOverlapping);
};

}  // namespace stormsim
