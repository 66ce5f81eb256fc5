#pragma once

#include <deque>

#include "models/base/fifo.h"
#include "models/wire/iwarp.h"
#include "models/wire/tcp.h"
#include "testbenches/profile/trail.h"

namespace stormsim {

/// An iWARP request that Xstorm has begun.
struct Passage : Trail {
    TcpSequence end{};      ///< Of its message, or of its Read Response, in the stream that carries that
    DdpHeader last{};       ///< Of that message's last FPDU
    bool is_ready = false;  ///< Nothing is left but to retire it
    Passage* next = nullptr;

    [[nodiscard]] bool is_response() const { return last.opcode() == RdmapOpcode::ReadResponse; }
};

/// The messages under way in one direction of a connection. A stream keeps their order, and so does each
/// milestone: it is a place in the stream, and takes along all that ends before it.
class FollowedStream {
  public:
    /// A Read and a Read Response leave after Delivered. The rest are those of the acknowledgement.
    enum Milestone : u8 {
        Described,
        Built,
        Started,
        Delivered,
        Urged,
        Executed,
        AckDescribed,
        AckBuilt,
        AckStarted,
        AckArrived,
        Acknowledged
    };

    struct Arrival {
        SequenceRange bytes{};
        Duration wire{};  ///< What such a frame takes on the link
        Duration arrived{};
        Reading parsed;  ///< From the clock of Tstorm
    };

    void describe(Passage& message) { waiting_[Described].push(message); }
    /// For a milestone that ends time outside the storms.
    void reach(Milestone milestone, TcpSequence place, Duration time);
    /// For one that ends time in a storm. `next` is read from the clock of the storm that comes next.
    void reach(Milestone milestone, TcpSequence place, const Reading& storm, const Reading& next);
    void arrive(const Arrival& arrival);
    /// Tstorm has passed on a message's last FPDU. Returns the message if it leaves the stream.
    Passage* deliver(const DdpHeader& header, const Reading& tstorm, const Reading& ustorm);
    void acknowledge(TcpSequence place, const Arrival& arrival);

    [[nodiscard]] bool has_any_at(Milestone milestone) const { return !waiting_[milestone].empty(); }

  private:
    template <class Pass>
    void move(Milestone milestone, TcpSequence place, const Reading& next, Pass pass);

    std::array<Fifo<Passage>, Acknowledged> waiting_;  ///< By the last milestone that they have passed
    std::deque<Arrival> arrivals_;                     ///< That a message at Started may have waited for
};

}  // namespace stormsim
