#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "models/wire/segment.h"
#include "tlm/ethernet/crc_engine.h"
#include "tlm/ethernet/traits_table.h"
#include "tlm/kernel/pump.h"
#include "tlm/receive/address_filter.h"
#include "tlm/receive/rx_buffer.h"
#include "tlm/receive/searcher.h"
#include "tlm/scheduler/congestion_unit.h"

namespace stormsim {

/// Checks each frame in the RX buffer, finds its QP, and gives Tstorm its headers, in order of arrival
/// but for connections whose segments Tstorm has it hold.
/// Nothing of a frame reaches a storm before the CRC engine's verdict. A TCP segment is read as if an FPDU
/// started with it, which only Tstorm can know. Frames of no connection go to the raw queue, or to Cstorm
/// for steering.
class Parser : public sc_core::sc_module {
  public:
    Target<Frame> from_buffer{"from_buffer", [this](Frame& frame) { return accept(frame); }};
    Target<Frame> from_builder{"from_builder", [this](Frame& frame) { return accept(frame); }};
    Initiator<CrcCheck> crc{"crc", [this](CrcCheck& check) { take_verdict(check); }};
    sc_core::sc_port<PortControl> mac{"mac"};
    sc_core::sc_port<StoredFrames> frames{"frames"};

    Parser(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric, TraitsTable& traits,
           CongestionUnit& congestion);

    [[nodiscard]] const std::optional<u32>& management_qp() const { return management_qp_; }
    [[nodiscard]] ParserStatistics statistics() const { return counts_; }
    [[nodiscard]] std::string waiting() const;

  private:
    struct Arrival {
        CrcCheck check;
        std::optional<ParsedSegment> segment{};  ///< Unless the searcher is unused
        std::optional<ObjectId> qp{};            ///< Of a TCP connection
        MpaFraming framing{};
        Alignment alignment{};
        std::optional<FunctionId> owner{};  ///< Of its MAC address
        std::optional<u8> wrong_vlan{};     ///< The statistics set of a connection that it missed by its VLAN
        bool is_repaired = false;
    };

    /// The segments of one connection that wait for Tstorm's word.
    struct Held {
        std::vector<Arrival> segments;
        bool released = false;
    };

    bool accept(Frame& frame);
    void configure(const Message& message);
    void take_verdict(const CrcCheck& check);
    void deliver_ready();
    void deliver(const Arrival& arrival);

    /// The index of the QP that a RoCE packet for this port goes to.
    [[nodiscard]] std::optional<u32> addressee(const ParsedFrame& parsed) const;
    void set_management_qp(u32 index, bool enabled);
    void deliver_packet(Frame& frame, const ParsedFrame& parsed, u32 qp_index);

    void search(Arrival& arrival);
    const Searcher::Connection* find_connection(Arrival& arrival, const ParsedSegment& segment);
    /// True if it has taken the segment.
    bool hold(const Arrival& arrival);
    void requeue_released();
    void deliver_segment(const Arrival& arrival, const ParsedSegment& segment, const ObjectId& qp);
    [[nodiscard]] bool is_for_raw_queue(const Arrival& arrival) const;
    void deliver_raw(Frame& frame, const ParsedSegment& segment);

    /// False if no function takes it.
    bool deliver_stray(const Arrival& arrival, const ParsedSegment& segment);
    void count_in_set(const Arrival& arrival, const ParsedSegment& segment);
    [[nodiscard]] std::vector<FunctionId> takers_of(const Arrival& arrival, const ParsedSegment& segment,
                                                    const FrameOutline& outline) const;

    Duration latency_;
    TraitsTable& traits_;
    CongestionUnit& congestion_;
    AddressFilter addresses_;
    std::optional<u32> management_qp_;  ///< An index
    bool has_raw_queue_ = false;
    std::set<FunctionId> steering_;
    Searcher searcher_;
    Pool<Arrival> arrivals_;
    std::deque<Arrival*> checked_;
    std::size_t verdicts_ = 0;                         ///< So many at the front of `checked_` have theirs
    std::map<std::pair<FunctionId, u32>, Held> held_;  ///< By QP
    bool has_released_ = false;
    Pump pump_;
    Alarm alarm_{"alarm", [this] { deliver_ready(); }};
    FabricPort port_;

    ParserStatistics counts_;
};

}  // namespace stormsim
