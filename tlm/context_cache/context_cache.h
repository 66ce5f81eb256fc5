#pragma once

#include <array>
#include <string>

#include "models/base/fifo.h"
#include "models/base/meters.h"
#include "tlm/boundary/boundary.h"
#include "tlm/context_cache/context_request.h"
#include "tlm/hmc/hmc.h"
#include "tlm/kernel/pump.h"

namespace stormsim {

/// Keeps contexts on chip while storms use them, and loads and writes them back through the HMC. Keys have
/// a pool of their own, so a storm that holds a QP can wait for a key.
class ContextCache : public sc_core::sc_module {
  public:
    /// The storms, by their ids, and then the one client that only reads.
    static constexpr u32 kKeyReader = kStormCount;

    Initiator<HmcRequest> hmc{"hmc", [this](HmcRequest& request) { transferred(request); }};

    ContextCache(const sc_core::sc_module_name& name, const ContextCacheConfig& config, Random random,
                 const Probes& probes);

    Target<ContextRequest>& client(u32 number) { return *clients_.at(number); }

    void use_rtl(const BoundaryFactory& /*make*/) {}

    [[nodiscard]] ContextCacheStatistics statistics() const;
    [[nodiscard]] std::string waiting() const;

  private:
    struct Transfer {
        ObjectId object;
        Duration began;
        HmcRequest request;
        std::array<u8, hmc::bytes_of(hmc::Object::Qp)> image;
        ContextPool::Entry* entry;  ///< Being loaded; null for a write-back
        Fifo<ContextRequest> waiters;
    };

    struct Side {
        ContextPool pool;
        Fifo<ContextRequest> queued{};
        bool short_of_slots = false;  ///< Then hits queue too, or busy contexts could starve the miss
        u64 hits = 0;
        u64 misses = 0;
    };

    Side& side_of(const ObjectId& object) { return object.type == ObjectType::Key ? keys_ : connections_; }
    bool accept(ContextRequest& request);
    bool join(Side& side, ContextRequest& request, ContextPool::Entry& entry);
    void serve_queues();
    void serve(Side& side);
    bool make_room(Side& side, ObjectType type);
    Transfer& prepare(const ObjectId& object, ContextPool::Entry* loading);
    void transferred(HmcRequest& request);

    const Probes& probes_;
    u32 most_loads_;
    Side connections_;
    Side keys_;
    ObjectTable<std::vector<u64>> functions_;
    Pool<Transfer> transfers_;
    std::vector<Transfer*> loads_;
    Pump pump_;
    std::array<std::unique_ptr<Target<ContextRequest>>, kKeyReader + 1> clients_;

    u64 write_backs_ = 0;
    LevelMeter congested_;
};

}  // namespace stormsim
