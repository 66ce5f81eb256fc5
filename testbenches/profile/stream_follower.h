#pragma once

#include <map>

#include "models/base/pool.h"
#include "models/context/messages.h"
#include "testbenches/profile/followed_stream.h"
#include "testbenches/profile/index_table.h"
#include "testbenches/profile/tally.h"
#include "testbenches/workload/request_observer.h"
#include "tlm/config/link_config.h"

namespace stormsim {

/// PathFollower for iWARP. A request is followed by its place in the stream, so it needs no tag until its
/// CQE.
class StreamFollower final : public PathProbe {
  public:
    struct Request {
        Duration created{};
        Duration posted{};
        Reading rung;
        Passage* passage = nullptr;
        bool moves_data = false;
        bool signalled = false;
        bool measured = false;
        bool reported = false;
    };

    struct Qp {
        /// Null unless it is outstanding.
        Request* request(u32 number) {
            return number - completed < requests.size() ? &requests[number - completed] : nullptr;
        }

        Qp* peer = nullptr;
        FollowedStream stream;  ///< That it sends
        std::deque<Request> requests;
        // How many requests have got so far.
        u32 rung = 0;
        u32 begun = 0;
        u32 retired = 0;
        u32 completed = 0;
        Passage* open_request = nullptr;
        QpPolicy policy{};
        bool owes_rtr = false;
        bool is_responding = false;
        Fifo<Passage> reads_to_accept;  ///< This and the next, of the peer's
        Fifo<Passage> reads_to_answer;
        Fifo<Passage> reads_to_place;
        WaitClock tstorm;
        WaitClock ustorm;
        WaitClock xstorm;
        WaitClock sending;  ///< Xstorm's again, with closed windows for its recovery
        Reading turn;
    };

    /// A frame on its way to the wire, or a completion on its way to host memory.
    struct Note : PathTag {
        Qp* qp = nullptr;
        TcpSequence end{};
        TcpSequence acknowledgement{};
        u32 first = 0;  ///< With `count`, the requests that a completion covers
        u32 count = 0;
        Note* next = nullptr;
    };

    struct Shared {
        Pool<Passage> passages;
        Pool<Note> notes;
        std::map<std::tuple<u64, u16, u16>, Qp*> unpaired;  ///< By own address and port, and the peer's port
    };

    /// With `sends_rtr`, the first message on each connection of this node is its driver's.
    StreamFollower(Shared& shared, const LinkConfig& link, bool sends_rtr)
        : shared_(shared), link_(link), sends_rtr_(sends_rtr) {}

    void post(const PostedRequest& posted);
    void complete(QpNumber number, u32 request, Tally& tally);

    PathTag* message_sent(const Message& message, PathTag* cause) override;
    void turn_began(const Message& message) override;
    void object_waits(StormId storm, const ObjectId& object, Wait wait) override;
    PathTag* frame_parsed(const TransportHeaders& /*headers*/, Duration /*arrived*/) override {
        return nullptr;
    }
    PathTag* segment_built(const ObjectId& object, const TcpHeaders& tcp, u32 payload_bytes) override;
    void segment_parsed(Bytes frame, Duration arrived) override;
    void thread_ended(StormId /*storm*/, const u8* /*section*/, PathTag& /*tag*/) override {}
    void packet_built(PathTag& /*tag*/) override {}
    void frame_started(PathTag& tag) override;
    void host_written(PathTag& tag) override;

  private:
    void watch_sender(Qp& qp, const Message& message);
    void watch_set_up(Qp& qp, const Message& message);
    void watch_receiver(Qp& qp, const Message& message);
    void pair(Qp& qp, const TcpPath& path);
    void fpdu_described(Qp& qp, const FpduCommand& command);
    Passage* begin(Qp& qp);
    Note* retire(Qp& qp, u32 count, const WaitClock& cq);

    Shared& shared_;
    LinkConfig link_;
    bool sends_rtr_;
    IndexTable<Qp> qps_;
    IndexTable<WaitClock> cqs_;
    FollowedStream::Arrival arrival_;  ///< Of the latest frame
};

}  // namespace stormsim
