#pragma once

// What the driver has to do with queues that libirdma keeps.

#include <map>

#include "testbenches/host/i40iw/wqes.h"

namespace stormsim::i40iw {

/// The shadow areas that providers keep, by the id of a QP or of a CQ.
class ProviderShadows {
  public:
    /// Null makes the object the driver's own.
    void place(u32 id, HostAddress shadow) {
        shadows_.erase(id);
        if (shadow != HostAddress{}) {
            shadows_[id] = shadow;
        }
    }
    [[nodiscard]] bool has(u32 id) const { return shadows_.contains(id); }
    [[nodiscard]] HostAddress find_or(u32 id, HostAddress own) const {
        return has(id) ? shadows_.at(id) : own;
    }

  private:
    std::map<u32, HostAddress> shadows_;
};

/// The provider leaves slot 0 of its send ring to the driver, which touches nothing else.
class ProviderQueues final : public WorkQueues {
  public:
    ProviderQueues(DriverMemory& memory, HostAddress send_ring) : memory_(memory), send_ring_(send_ring) {}

    PostResult post_send(std::span<const SendRequest> /*requests*/) override {
        return {.refusal = Refusal::Invalid};
    }
    PostResult post_recv(std::span<const ReceiveRequest> /*requests*/) override {
        return {.refusal = Refusal::Invalid};
    }
    void post_first(const FirstRequest& request) override {
        store_first_request(memory_, send_ring_, request);
    }

  private:
    DriverMemory& memory_;
    HostAddress send_ring_;
};

}  // namespace stormsim::i40iw
