#include "testbenches/library/own_policies.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "stormsim/cache_policy.h"
#include "testbenches/scenario/added_choices.h"
#include "testbenches/scenario/parameters.h"

namespace stormsim {
namespace {

constexpr std::string_view kPolicyKey = "context_cache.policy";

std::map<Replacement, CachePolicyFactory>& policy_factories() {
    static std::map<Replacement, CachePolicyFactory> factories;
    return factories;
}

CachedContext cached_context(const ObjectId& object) {
    using Kind = CachedContext::Kind;
    const u32 slots = slots_for(object.type);
    switch (object.type) {
        case ObjectType::Cq: return {Kind::Cq, object.index, slots};
        case ObjectType::Key: return {Kind::Key, object.index, slots};
        case ObjectType::Srq: return {Kind::Srq, object.index, slots};
        default: return {Kind::Qp, raw(qp_number(object.index)), slots};
    }
}

/// Keeps its own account of the candidates, as evicting a context in use would corrupt it in silence.
class GuardedPolicy final : public ReplacementPolicy {
  public:
    GuardedPolicy(std::unique_ptr<CachePolicy> policy, ContextPool& pool, u32 slots)
        : policy_(std::move(policy)), pool_(pool), is_candidate_(slots) {}

    void filled(u32 entry) override { policy_->filled(entry, cached_context(pool_[entry].object)); }

    void locked(u32 entry) override {
        is_candidate_[entry] = false;
        --candidates_;
        policy_->locked(entry);
    }

    void released(u32 entry) override {
        is_candidate_[entry] = true;
        ++candidates_;
        policy_->released(entry);
    }

    std::optional<u32> evict() override {
        if (candidates_ == 0) {
            return std::nullopt;
        }
        const u32 entry = policy_->evict();
        if (entry >= is_candidate_.size() || !is_candidate_[entry]) {
            throw std::logic_error(
                fmt::format("{} evicts entry {}, which is not a candidate", kPolicyKey, entry));
        }
        is_candidate_[entry] = false;
        --candidates_;
        return entry;
    }

  private:
    std::unique_ptr<CachePolicy> policy_;
    ContextPool& pool_;
    std::vector<bool> is_candidate_;
    u32 candidates_ = 0;
};

}  // namespace

void register_cache_policy(const std::string& name, CachePolicyFactory make) {
    const std::vector<std::string>& names = find_parameter(kPolicyKey)->choices;
    const auto refuse_if = [&](bool refused, const char* cause) {
        if (refused) {
            throw std::invalid_argument(
                fmt::format("cannot register the cache policy \"{}\": {}", name, cause));
        }
    };
    refuse_if(
        name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos,
        "a name has lower-case letters, digits and _");
    refuse_if(std::ranges::count(names, name) > 0, "the name is taken");
    refuse_if(!make, "its factory is empty");
    refuse_if(names.size() == 256, "there are 256 already");
    policy_factories()[static_cast<Replacement>(add_choice(kPolicyKey, name))] = std::move(make);
}

bool is_own_policy(Replacement policy) { return policy_factories().contains(policy); }

void use_own_policy(Replacement policy, ContextPool& pool, u32 slots) {
    std::unique_ptr<CachePolicy> made = policy_factories().at(policy)(slots);
    if (made == nullptr) {
        throw std::logic_error(fmt::format("the factory of {} made no policy", kPolicyKey));
    }
    pool.use_policy(std::make_unique<GuardedPolicy>(std::move(made), pool, slots));
}

}  // namespace stormsim
