#pragma once

#include <array>
#include <functional>
#include <vector>

#include "models/base/pool.h"
#include "models/context/messages.h"
#include "tlm/config/chip_config.h"
#include "tlm/kernel/socket.h"
#include "tlm/probe/probes.h"

namespace stormsim {

class Fabric;
class FabricPort;

/// A message on its way. Whoever receives it must recycle it.
struct Envelope {
    Message message;
    Envelope* next = nullptr;
    FabricPort* requester = nullptr;  ///< Of a request, which keeps its envelope for the reply
    void* thread = nullptr;           ///< The requester's own note of who waits
    PathTag* tag = nullptr;           ///< Until it is sent, that of its cause

    [[nodiscard]] Lane lane() const { return lane_of(message.header.kind); }
};

/// A block's connection to the fabric.
class FabricPort {
  public:
    /// `on_room` is called once after a `has_room` that failed, when that lane has more.
    template <class OnMessage>
    FabricPort(Fabric& fabric, const std::vector<Lane>& lanes, OnMessage on_message,
               std::function<void()> on_room = {})
        : fabric_(fabric), on_room_(std::move(on_room)), in_("message_in", [on_message](Envelope& envelope) {
              on_message(envelope);
              return true;
          }) {
        attach(lanes);
    }

    bool has_room(Lane lane, u32 messages = 1);
    void reserve(Lane lane, u32 messages = 1);
    /// Gives room back: a sender what it reserved and did not use, a receiver what a message took.
    void release(Lane lane, u32 messages = 1);

    [[nodiscard]] const Probes& probes() const { return *probes_; }

    Envelope& take();
    void recycle(Envelope& envelope);
    /// Delivers at once. Room must have been reserved, if the lane needs it.
    void send(Envelope& envelope);

    /// Reserves room, which `has_room` must have promised, and sends.
    template <class Body>
    void post(const ObjectId& object, const Body& body, u8 traffic_class = 0, PathTag* cause = nullptr,
              u32 body_bytes = sizeof(Body)) {
        Envelope& envelope = take();
        compose<Body>(envelope.message, object, body_bytes) = body;
        envelope.message.header.traffic_class = traffic_class;
        envelope.tag = cause;
        reserve(Body::kLane);
        send(envelope);
    }

  private:
    friend class Fabric;

    void attach(const std::vector<Lane>& lanes);

    Fabric& fabric_;
    const Probes* probes_ = nullptr;
    std::function<void()> on_room_;
    u32 number_ = 0;
    Initiator<Envelope> from_fabric_{"from_fabric"};
    Target<Envelope> in_;
};

/// Carries each message to the block that serves its lane, and keeps count of the room in every lane.
class Fabric : public sc_core::sc_module {
  public:
    Fabric(const sc_core::sc_module_name& name, const ChipConfig& config, const Probes& probes);

    [[nodiscard]] u32 room(Lane lane) const { return lanes_[raw(lane)].room; }
    /// Shows it every message from now on.
    void watch(std::function<void(const Message&)> watcher) { watcher_ = std::move(watcher); }

  private:
    friend class FabricPort;

    struct LaneState {
        u32 room = 0;
        u32 waiting_ports = 0;  ///< A bit for each
        FabricPort* receiver = nullptr;
    };

    void wake(LaneState& lane);

    const Probes& probes_;
    std::array<LaneState, kLaneCount> lanes_;
    std::vector<FabricPort*> ports_;
    Pool<Envelope> envelopes_;
    std::function<void(const Message&)> watcher_;
};

inline bool FabricPort::has_room(Lane lane, u32 messages) {
    Fabric::LaneState& state = fabric_.lanes_[raw(lane)];
    if (state.room >= messages || !needs_room(lane)) {
        return true;
    }
    state.waiting_ports |= 1U << number_;
    return false;
}

inline void FabricPort::reserve(Lane lane, u32 messages) {
    if (needs_room(lane)) {
        fabric_.lanes_[raw(lane)].room -= messages;
    }
}

inline void FabricPort::release(Lane lane, u32 messages) {
    if (needs_room(lane)) {
        Fabric::LaneState& state = fabric_.lanes_[raw(lane)];
        state.room += messages;
        if (state.waiting_ports != 0) {
            fabric_.wake(state);
        }
    }
}

inline void FabricPort::send(Envelope& envelope) {
    if (probes_->path != nullptr) {
        envelope.tag = probes_->path->message_sent(envelope.message, envelope.tag);
    }
    if (fabric_.watcher_) {
        fabric_.watcher_(envelope.message);
    }
    const Lane lane = envelope.lane();
    (lane == Lane::Reply ? envelope.requester : fabric_.lanes_[raw(lane)].receiver)
        ->from_fabric_.send(envelope);
}

inline Envelope& FabricPort::take() {
    Envelope& envelope = fabric_.envelopes_.take();
    envelope.tag = nullptr;
    return envelope;
}

inline void FabricPort::recycle(Envelope& envelope) { fabric_.envelopes_.give_back(envelope); }

}  // namespace stormsim
