#include "models/cache/context_interface.h"

#include "models/cache/replacement.h"
#include "models/context/contexts.h"
#include "models/context/describe.h"

namespace stormsim {

const Interface& context_cache_interface() {
    static const Interface kInterface{
        .name = "context_cache",
        .channels = {{"seed", Flow::In, describe<ContextSeed>()},
                     {"lock", Flow::In, describe<ContextLock>()},
                     {"unlock", Flow::In, describe<ContextUnlock>()},
                     {"fill", Flow::In, describe<ContextFill>()},
                     {"grant", Flow::Out, describe<ContextGrant>()},
                     {"transfer", Flow::Out, describe<ContextTransfer>()},
                     {"status", Flow::Out, describe<ContextStatus>()}},
        .settings = {"context_cache.entries", "context_cache.key_entries", "context_cache.outstanding_misses",
                     "context_cache.hit_latency", "context_cache.policy"},
        .constants = {{"Tags", kContextTags},
                      {"TypeQp", raw(ObjectType::Qp)},
                      {"TypeCq", raw(ObjectType::Cq)},
                      {"TypeKey", raw(ObjectType::Key)},
                      {"TypeIwarpQp", raw(ObjectType::IwarpQp)},
                      {"TypeSrq", raw(ObjectType::Srq)},
                      {"SlotsPerQp", slots_for(ObjectType::Qp)},
                      {"PoolConnections", raw(PoolId::Connections)},
                      {"PoolKeys", raw(PoolId::Keys)},
                      {"PolicyLru", raw(Replacement::Lru)},
                      {"PolicyFifo", raw(Replacement::Fifo)},
                      {"PolicyRandom", raw(Replacement::Random)}}};
    return kInterface;
}

}  // namespace stormsim
