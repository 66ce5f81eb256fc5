#pragma once

#include <array>
#include <string>

#include "models/base/fifo.h"
#include "models/base/meters.h"
#include "tlm/boundary/rtl_clock.h"
#include "tlm/context_cache/context_mirror.h"
#include "tlm/context_cache/context_request.h"
#include "tlm/hmc/hmc.h"
#include "tlm/kernel/pump.h"

namespace stormsim {

/// Keeps contexts on chip while storms use them, and loads and writes them back through the HMC. Keys and
/// SRQs have a pool of their own, so a storm that holds a QP can wait for one.
///
/// This is the shell, which holds and moves the data. ContextController, or RTL, decides what goes where.
class ContextCache : public sc_core::sc_module {
  public:
    /// The storms, by their ids, and then the one client that only reads.
    static constexpr u32 kKeyReader = kStormCount;

    Initiator<HmcRequest> hmc{"hmc", [this](HmcRequest& request) { transferred(request); }};

    ContextCache(const sc_core::sc_module_name& name, const ChipConfig& config, Random random,
                 const Probes& probes);

    Target<ContextRequest>& client(u32 number) { return *clients_.at(number); }

    void use_rtl(const BoundaryFactory& make);
    ContextPool& pool(PoolId id) { return model_.pool(id); }

    [[nodiscard]] ContextCacheStatistics statistics() const;
    [[nodiscard]] const ContextHits& hits() const { return hits_; }
    [[nodiscard]] std::string waiting() const;

  private:
    /// Each pool has tags of its own, or locks that wait for a QP could keep its holder from a key.
    static constexpr u32 kTagsPerPool = kContextTags / kContextPools;

    struct Transfer {
        ObjectId object;
        Duration began;
        HmcRequest request;
        std::array<u8, hmc::bytes_of(hmc::Object::IwarpQp)> image;
        ContextEntry* entry;  ///< Being loaded; null for a write-back
    };

    struct Side {
        u32 slots = 0;
        std::vector<std::unique_ptr<ContextEntry>> entries{};  ///< By number; null until first loaded
        std::vector<u16> free_tags{};
        Fifo<ContextRequest> untagged{};
        u64 hits = 0;
        u64 misses = 0;

        [[nodiscard]] ContextEntry* find(u32 number) const {
            return number < entries.size() ? entries[number].get() : nullptr;
        }
    };

    Side& side_of(ObjectType type) { return sides_[raw(pool_for(type))]; }
    bool accept(ContextRequest& request);
    bool lock(ContextRequest& request);
    void hand_over(ContextRequest& request, u32 number);
    void submit_lock(ContextRequest& request, u16 tag);
    template <class Input>
    void submit(const Input& input);
    void deliver_outputs();
    void deliver(const ContextGrant& grant);
    void deliver(const ContextTransfer& order);
    void deliver(const ContextStatus& status);
    void transferred(HmcRequest& request);

    void seed_rtl();
    bool tick();
    /// These report what the chip cannot act on.
    bool is_possible(const ContextGrant& grant);
    bool is_possible(const ContextTransfer& order);

    const Probes& probes_;
    u32 most_loads_;
    ContextSeed seed_;
    ContextController model_;
    std::array<Side, kContextPools> sides_;
    std::vector<ContextRequest*> tagged_{kContextTags};
    ObjectTable<std::vector<u64>> functions_;
    Pool<Transfer> transfers_;
    u32 loads_ = 0;
    u32 held_ = 0;  ///< Granted locks
    bool short_of_slots_ = false;
    Pump pump_;
    std::array<std::unique_ptr<Target<ContextRequest>>, kKeyReader + 1> clients_;

    std::unique_ptr<Boundary> rtl_;
    bool in_the_loop_ = false;
    bool seeded_ = false;
    RtlClock clock_;

    u64 write_backs_ = 0;
    ContextHits hits_{};
    LevelMeter congested_;
};

}  // namespace stormsim
