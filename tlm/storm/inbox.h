#pragma once

#include <array>

#include "models/base/fifo.h"
#include "models/context/object_table.h"
#include "tlm/fabric/fabric.h"

namespace stormsim {

/// The messages that wait for a storm. Each object's are served in order, except that those of an
/// overtaking lane go first, and none is served while the object is in use. Within a lane, objects are
/// served in the order in which they became free to go.
class Inbox {
  public:
    struct Object;

    /// One of an object's two queues. While its first message is free to go, it stands in that one's lane.
    struct Queue {
        Fifo<Envelope> messages;
        Object* object = nullptr;
        bool listed = false;
        Queue* next = nullptr;
    };

    struct Object {
        Queue overtaking;
        Queue ordered;
        bool in_use = false;
        Duration busy{};  ///< In the window `window`
        u32 window = 0;
    };

    void add(Envelope& envelope) {
        Object& object = objects_[envelope.message.header.object];
        Queue& queue = overtakes(envelope.lane()) ? object.overtaking : object.ordered;
        queue.object = &object;
        queue.messages.push(envelope);
        list(queue);
    }

    /// A bit for each lane that may have a message to offer.
    [[nodiscard]] u64 lanes() const { return listed_lanes_; }

    /// The next message of a lane, or null.
    Envelope* offer(Lane lane) {
        Fifo<Queue>& queues = lanes_[raw(lane)];
        while (!queues.empty() && !may_go(queues.front())) {
            queues.pop().listed = false;
        }
        if (queues.empty()) {
            listed_lanes_ &= ~(u64{1} << raw(lane));
            return nullptr;
        }
        return &queues.front().messages.front();
    }

    /// Removes the message that was offered. Its object is in use until `release`.
    Object& take(Lane lane) {
        Queue& queue = lanes_[raw(lane)].pop();
        if (lanes_[raw(lane)].empty()) {
            listed_lanes_ &= ~(u64{1} << raw(lane));
        }
        queue.listed = false;
        queue.messages.pop();
        queue.object->in_use = true;
        return *queue.object;
    }

    void release(Object& object) {
        object.in_use = false;
        list(object.overtaking);
        list(object.ordered);
    }

  private:
    static bool may_go(const Queue& queue) {
        const Object& object = *queue.object;
        return !object.in_use && (&queue == &object.overtaking || object.overtaking.messages.empty());
    }

    void list(Queue& queue) {
        if (!queue.listed && !queue.messages.empty() && may_go(queue)) {
            const Lane lane = queue.messages.front().lane();
            queue.listed = true;
            lanes_[raw(lane)].push(queue);
            listed_lanes_ |= u64{1} << raw(lane);
        }
    }

    static_assert(kLaneCount <= 64);

    ObjectTable<Object> objects_;
    std::array<Fifo<Queue>, kLaneCount> lanes_;
    u64 listed_lanes_ = 0;
};

}  // namespace stormsim
