#pragma once

#include <map>
#include <tuple>

#include "models/hsi/offload.h"
#include "models/wire/segment.h"
#include "testbenches/host/i40iw/datagram_queue.h"

namespace stormsim::i40iw {

/// The host's side of the IEQ. It puts in order the segments that the chip could not take, and loops their
/// FPDUs back whole. The chip checks their markers and CRCs then.
class FpduRepair {
  public:
    FpduRepair(DriverMemory& memory, DatagramQueue& ieq) : memory_(memory), ieq_(ieq) {}

    /// Call it before a connection is offloaded. It does nothing for a QP that it has already.
    /// `partial_buffer` is Q2 + 64.
    void add(u32 qp_index, const OffloadSettings& settings, HostAddress partial_buffer);
    /// It does nothing for a QP that it does not have.
    void remove(u32 qp_index);

    /// Does all that the IEQ's CQEs allow, and may ring its doorbell. Arm the IEQ afterwards.
    void serve();

  private:
    /// Addresses and ports, local before remote.
    using Tuple = std::tuple<u64, u64, u64, u64, u16, u16>;

    struct Stream {
        u16 vlan = 0;
        HostAddress partial_buffer{};
        bool markers = false;
        u16 marker_offset = 0;
        TcpSequence next{};                      ///< Of the first byte that has not been looped back
        u64 position = 0;                        ///< Of the same byte; it does not wrap
        std::vector<u8> bytes{};                 ///< Those from there on that have no gap
        std::map<u64, std::vector<u8>> ahead{};  ///< By position
        bool broken = false;
    };

    static Tuple tuple_of(const TcpPath& path);
    Stream* find(const TcpPath& path);
    void take(std::span<const u8> frame);
    void follow_chip(Stream& stream);
    static void insert(Stream& stream, TcpSequence sequence, std::span<const u8> payload);
    void loop_back(Stream& stream, const ParsedSegment& model);

    DriverMemory& memory_;
    DatagramQueue& ieq_;
    std::multimap<Tuple, Stream> streams_;
    std::map<u32, std::multimap<Tuple, Stream>::iterator> by_qp_;
};

}  // namespace stormsim::i40iw
