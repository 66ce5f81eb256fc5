#include "models/cache/context_controller.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>

namespace stormsim {
namespace {

class Controller : public testing::Test {
  protected:
    std::string lock(ObjectType type, u32 index, u16 tag) {
        return give(ContextLock::of({index, type}, tag));
    }
    std::string unlock(u32 entry, bool dirty) {
        return give(ContextUnlock{entry, PoolId::Connections, static_cast<u8>(dirty)});
    }
    std::string fill(u32 entry, PoolId pool = PoolId::Connections) { return give(ContextFill{entry, pool}); }

  private:
    static std::string text(const ContextGrant& grant) {
        return "grant " + std::to_string(grant.tag) + " in " + std::to_string(grant.entry);
    }
    static std::string text(const ContextTransfer& order) {
        return (order.write_back != 0 ? "save " : "load ") + std::to_string(order.index) + " in " +
               std::to_string(order.entry);
    }
    static std::string text(const ContextStatus& status) {
        if (status.short_of_slots != 0) {
            return "short";
        }
        return status.congested != 0 ? "congested" : "free";
    }

    template <class Input>
    std::string give(const Input& input) {
        model_.take(input);
        std::string all;
        for (const ContextOutput& output : std::exchange(model_.outputs(), {})) {
            all += all.empty() ? "" : ", ";
            all += std::visit([](const auto& record) { return text(record); }, output);
        }
        return all;
    }

    ContextController model_{{.entries = 2, .key_entries = 1, .most_loads = 1, .policy = Replacement::Lru},
                             {1}};
};

TEST_F(Controller, LocksShareALoadAndKeysGetTheNextOneFirst) {
    EXPECT_EQ(lock(ObjectType::Cq, 70, 1), "load 70 in 0");
    EXPECT_EQ(lock(ObjectType::Cq, 71, 2), "congested");
    EXPECT_EQ(lock(ObjectType::Cq, 70, 3), "");
    EXPECT_EQ(lock(ObjectType::Key, 72, 4), "");
    EXPECT_EQ(fill(0), "load 72 in 0, grant 1 in 0, grant 3 in 0");
    EXPECT_EQ(fill(0, PoolId::Keys), "load 71 in 1, free, grant 4 in 0");
}

TEST_F(Controller, HitsWaitBehindAMissThatIsShortOfSlots) {
    lock(ObjectType::Cq, 70, 1);
    fill(0);
    lock(ObjectType::Cq, 71, 1);
    fill(1);
    EXPECT_EQ(lock(ObjectType::Qp, 72, 1), "short");
    EXPECT_EQ(lock(ObjectType::Cq, 71, 2), "");
    EXPECT_EQ(unlock(0, true), "save 70 in 0");
    EXPECT_EQ(unlock(1, false), "load 72 in 1, congested");
    EXPECT_EQ(fill(1), "short, grant 1 in 1");
    EXPECT_EQ(unlock(1, true), "save 72 in 1, load 71 in 1, free");
}

}  // namespace
}  // namespace stormsim
