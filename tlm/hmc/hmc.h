#pragma once

#include <vector>

#include "models/cache/private_memory.h"
#include "tlm/boundary/boundary.h"
#include "tlm/fabric/fabric.h"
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

/// The Host Memory Cache. It turns an object's index into a host address through segment and page
/// descriptors. Page lists and spilled queues go through its write-through cache; contexts, which have a
/// cache of their own, only use the translation. Requests for the same bytes act in order.
class Hmc : public sc_core::sc_module {
  public:
    Target<HmcRequest> contexts{"contexts", [this](HmcRequest& request) {
                                    start(request, nullptr);
                                    return false;
                                }};
    Initiator<DmaRequest> dma{"dma", [this](DmaRequest& request) { host_answered(request); }};

    Hmc(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric);

    void use_rtl(const BoundaryFactory& /*make*/) {}

    [[nodiscard]] HmcStatistics statistics() const { return counts_; }

  private:
    struct Job {
        HmcRequest own;  ///< Made from a storm's message
        HmcRequest* request = nullptr;
        Envelope* envelope = nullptr;  ///< Null for a context
        Duration received{};
        PrivateAddress address{};
        u32 earlier_conflicts = 0;
        u64 invalidations = 0;  ///< As counted when its read began
        bool reading_descriptor = false;
        u64 descriptor = 0;
        DmaRequest transfer;

        [[nodiscard]] bool is_cached() const { return envelope != nullptr; }
        [[nodiscard]] bool overlaps(const Job& other) const;
    };

    void receive(Envelope& envelope);
    void configure(const Message& message);
    void start(HmcRequest& request, Envelope* envelope);
    void admit(Job& job);
    void look_up(Job& job);
    void move_data(Job& job, HostAddress address);
    void host_answered(DmaRequest& transfer);
    void fault(Job& job);
    void unblock_later(Job& job);
    void finish(Job& job);

    Duration latency_;
    PrivateMemory memory_;
    Pool<Job> jobs_;
    std::vector<Job*> unordered_;  ///< Admitted, and not yet answered or posted to PCIe; oldest first
    u64 invalidations_ = 0;
    Calendar<Job*> pipeline_{"pipeline", [this](Job* job) { admit(*job); }};
    FabricPort port_;

    HmcStatistics counts_;
};

}  // namespace stormsim
