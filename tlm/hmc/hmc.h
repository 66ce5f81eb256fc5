#pragma once

#include <array>
#include <bitset>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "models/cache/hmc_model.h"
#include "tlm/boundary/boundary.h"
#include "tlm/boundary/rtl_clock.h"
#include "tlm/fabric/fabric.h"
#include "tlm/hmc/context_seals.h"
#include "tlm/kernel/alarm.h"
#include "tlm/pcie/dma_request.h"
#include "tlm/soc/chip_statistics.h"

namespace stormsim {

/// A read or write of objects behind the HMC.
struct HmcRequest {
    FunctionId function{};
    hmc::Object type{};
    u32 index = 0;
    std::span<u8> data{};
    bool is_write = false;
    void* owner = nullptr;
    bool ok = true;
};

/// Lookups that the context cache has served without the HMC, by hmc::Object.
using ContextHits = std::array<u64, hmc::kObjectTypes>;

/// The Host Memory Cache. It turns an object's index into a host address through segment and page
/// descriptors. Page lists and spilled queues go through its write-through cache; contexts, which have a
/// cache of their own, only use the translation. Requests for the same bytes act in order.
///
/// This is the shell, which orders requests and moves their data. The tables and caches are behind
/// HmcCommand, in the model or in RTL.
class Hmc : public sc_core::sc_module {
  public:
    Target<HmcRequest> contexts{"contexts", [this](HmcRequest& request) {
                                    fit_key(request);
                                    start(request, nullptr);
                                    return false;
                                }};
    Initiator<DmaRequest> dma{"dma", [this](DmaRequest& request) { host_answered(request); }};

    Hmc(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric);

    void use_rtl(const BoundaryFactory& make);

    [[nodiscard]] HmcStatistics statistics(const ContextHits& context_hits = {}) const;

  private:
    struct Job {
        u32 tag = 0;     ///< Its place in `tagged_`, which it keeps when it is reused
        HmcRequest own;  ///< Made from a storm's message
        HmcRequest* request = nullptr;
        Envelope* envelope = nullptr;  ///< Null for a context
        Duration received{};
        PrivateAddress address{};
        u32 earlier_conflicts = 0;
        u64 invalidations = 0;  ///< As counted when it was translated
        bool fetching_descriptor = false;
        bool remapped = false;  ///< Its segment, or a descriptor in it, was replaced after the walk began
        u64 descriptor = 0;
        ContextSeals::Digest seal{};        ///< Of the context that it loads
        std::optional<HmcChannel> awaited;  ///< From RTL in the loop
        DmaRequest transfer;

        [[nodiscard]] bool is_cached() const { return envelope != nullptr; }
        [[nodiscard]] bool is_cached_read() const { return is_cached() && !request->is_write; }
        [[nodiscard]] bool overlaps(const Job& other) const;
        [[nodiscard]] HmcCommand command(HmcOp op) const;
    };

    void receive(Envelope& envelope);
    void configure(const Message& message);
    void set_segment(FunctionId function, const SetSegment& setting);
    void restart_walks(FunctionId function, u32 segment);
    void fit_key(HmcRequest& request) const;
    void start(HmcRequest& request, Envelope* envelope);
    void note_seal(Job& job);
    [[nodiscard]] static bool breaks_seal(const Job& job);
    /// The reply, if the command has one, goes to `admit` or `proceed` for that job, at once or later.
    void issue(const HmcCommand& command, std::span<u8> data = {}, Job* job = nullptr);
    void locate(Job& job);
    void admit(Job& job, const HmcLocation& location);
    void look_up(Job& job);
    void proceed(Job& job, const HmcAnswer& answer);
    void host_answered(DmaRequest& transfer);
    void fault(Job& job);
    void unblock_later(Job& job);
    void finish(Job& job);

    void issue_to_rtl(const HmcCommand& command, std::span<u8> data, Job* job);
    bool tick();
    /// Null, after a report, unless a job with that tag waits for a reply on that channel.
    Job* claim(HmcChannel channel, u32 tag);
    void take_location(const HmcLocation& location);
    void take_answer(const HmcAnswer& answer, std::span<const u8> data);

    Duration latency_;
    PrivateMemory memory_;
    Pool<Job> jobs_;
    std::vector<Job*> tagged_;
    std::vector<Job*> unordered_;  ///< Admitted, and not yet answered or posted to PCIe; oldest first
    u64 invalidations_ = 0;
    std::bitset<256> has_wide_keys_;                 ///< By function
    std::array<std::set<u32>, 256> valid_segments_;  ///< By function
    ContextSeals seals_;
    Calendar<Job*> pipeline_{"pipeline", [this](Job* job) { locate(*job); }};
    FabricPort port_;

    std::unique_ptr<Boundary> rtl_;
    bool in_the_loop_ = false;
    u32 awaited_replies_ = 0;
    RtlClock clock_;

    HmcStatistics counts_;
};

}  // namespace stormsim
