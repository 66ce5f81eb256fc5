#include "stormsim/nic.h"

#include <fmt/core.h>

#include "models/base/input_error.h"
#include "models/cache/context_interface.h"
#include "models/hsi/i40iw/bar.h"
#include "testbenches/library/own_policies.h"
#include "testbenches/library/settings_values.h"
#include "tlm/soc/soc.h"
#include "tlm/storm/model_core.h"

namespace stormsim {
namespace {

static_assert(Nic::kBarBytes == u64{i40iw::bar::kFunctions} * i40iw::bar::kWindowBytes);

double figure_of(u64 count) { return static_cast<double>(count); }
double figure_of(Bytes bytes) { return figure_of(bytes.count()); }
double figure_of(Ratio share) { return share.value(); }

/// As in result.json, a statistic is named after the innermost group that holds it.
template <reflect::Record Group>
void add_figures(std::map<std::string, double>& figures, const std::string& block, const Group& group,
                 bool with_shares) {
    reflect::for_each_member<Group>([&](const char* name, auto member, auto... /*meaning*/) {
        if constexpr (reflect::Record<std::remove_cvref_t<decltype(group.*member)>>) {
            add_figures(figures, name, group.*member, with_shares);
        } else if (with_shares || !std::is_same_v<std::remove_cvref_t<decltype(group.*member)>, Ratio>) {
            figures[block + '.' + name] = figure_of(group.*member);
        }
    });
}

}  // namespace

struct Nic::Chip : Soc {
    using Soc::Soc;

    ChipStatistics window_start{};
};

Nic::Nic(const sc_core::sc_module_name& name, const NicSettings& settings, std::uint32_t node)
    : sc_module(name), settings_(settings), node_(node) {
    const SystemConfig& system = settings.values_->system;
    if (node >= system.nodes.size()) {
        throw InputError(
            fmt::format("{}: there is no node {}; they are numbered 0 to {}, unless fabric.topology and "
                        "fabric.nodes give more",
                        this->name(), node, system.nodes.size() - 1));
    }
    ChipConfig config = system.nodes[node].chip;
    const Replacement policy = config.context_cache.policy;
    if (is_own_policy(policy)) {
        config.context_cache.policy = Replacement::Lru;  // Until the pools exist
    }
    chip_ = std::make_unique<Chip>("soc", NodeId{node}, config, link_of(system, node), system.seed,
                                   model_cores(settings.values_->costs), system.timing);
    Soc& soc = *chip_;
    if (is_own_policy(policy)) {
        use_own_policy(policy, soc.context_pool(PoolId::Connections), config.context_cache.entries);
        use_own_policy(policy, soc.context_pool(PoolId::Keys), config.context_cache.key_entries);
    }
    bar.bind(soc.bar);
    soc.dma.bind(dma);
    soc.interrupt.bind(interrupt);
    soc.ethernet_out.bind(ethernet_out);
    ethernet_in.bind(soc.ethernet_in);
}

Nic::~Nic() = default;

std::map<std::string, double> Nic::statistics() const {
    std::map<std::string, double> figures;
    add_figures(figures, "", between(chip_->window_start, chip_->statistics()),
                !settings_.values_->system.timing.is_loose());
    return figures;
}

void Nic::restart_statistics() { chip_->window_start = chip_->start_window(); }

}  // namespace stormsim
