// Random locks, unlocks and fills for the context cache. It goes through moods, so that the pools fill, run
// short of slots and drain.

#include <algorithm>
#include <numeric>

#include "rtl_bridge/exercise/exercise.h"
#include "tlm/context_cache/context_mirror.h"

namespace stormsim {
namespace {

constexpr ObjectType kKeyTypes[] = {ObjectType::Key, ObjectType::Srq};
constexpr ObjectType kConnectionTypes[] = {ObjectType::Qp, ObjectType::Cq, ObjectType::IwarpQp};

class ContextCacheExercise {
  public:
    ContextCacheExercise(const Exercise& exercise, Boundary& rtl, ContextSeed seed)
        : random_(exercise.random),
          config_(exercise.chip.context_cache),
          rtl_(rtl),
          model_(controller_shape(config_), seed) {
        std::iota(free_tags_.begin(), free_tags_.end(), 0);
        send_record(rtl_, seed);
    }

    void step() {
        if (random_.below(60) == 0) {
            change_mood();
        }
        // The more that is open, the likelier it is to end.
        const u64 waiting = kContextTags - free_tags_.size() - granted_tags_.size();
        const u64 locks = waiting < 2 * patience_ ? patience_ : 0;
        const u64 choice = random_.below(locks + held_.size() + loading_.size());
        if (choice < locks) {
            lock(choose_object());
        } else if (choice < locks + held_.size()) {
            give(remove_any(held_));
        } else {
            give(remove_any(loading_));
        }
    }

    /// Lets all tags wait in one pool, for one context or for many.
    void flood() {
        drain();
        const ObjectId first = new_object(random_.below(2) == 0 ? ObjectType::Key : ObjectType::Qp);
        const u32 contexts = random_.below(2) == 0 ? 1 : 12;
        while (!free_tags_.empty()) {
            lock({first.index ^ static_cast<u32>(random_.below(contexts)), first.type, first.function});
        }
        drain();
    }

  private:
    template <class Item>
    Item remove_any(std::vector<Item>& items) {
        std::swap(items[random_.below(items.size())], items.back());
        const Item item = items.back();
        items.pop_back();
        return item;
    }

    void change_mood() {
        patience_ = u64{1} << random_.below(5);
        key_share_ = random_.below(5);
        new_share_ = 1 + random_.below(7);
    }

    ObjectId new_object(ObjectType type) {
        return {static_cast<u32>(random_.below(most_objects(type))), type, FunctionId(random_.below(256))};
    }

    /// A recent one, or one that differs from it in little, or a new one.
    ObjectId choose_object() {
        const bool key = random_.below(4) < key_share_;
        std::vector<ObjectId>& recent = recent_[key ? 1 : 0];
        ObjectId object = new_object(key ? kKeyTypes[random_.below(2)] : kConnectionTypes[random_.below(3)]);
        if (!recent.empty()) {
            const u64 reach = random_.below(2) == 0 ? 4 : 2 * (key ? config_.key_entries : config_.entries);
            const ObjectId old = recent[recent.size() - 1 - random_.below(lesser<u64>(reach, recent.size()))];
            if (random_.below(8) >= new_share_) {
                return old;
            }
            const u32 index = (old.index ^ (1U << random_.below(24))) % most_objects(old.type);
            switch (random_.below(6)) {
                case 0: object = {index, old.type, old.function}; break;
                case 1: object = {old.index, old.type, object.function}; break;
                case 2: object = {old.index % most_objects(object.type), object.type, old.function}; break;
                default: break;
            }
        }
        recent.push_back(object);
        return object;
    }

    void lock(const ObjectId& object) {
        if (free_tags_.empty()) {
            settle();
        }
        const u16 tag = remove_any(free_tags_);
        pools_[tag] = pool_for(object.type);
        give(ContextLock::of(object, tag));
    }

    void drain() {
        while (!held_.empty() || !loading_.empty()) {
            if (held_.empty()) {
                give(remove_any(loading_));
            } else {
                give(remove_any(held_));
            }
        }
        settle();
    }

    /// Inputs of one channel keep their order, so they may follow each other without a gap.
    template <class Input>
    void give(const Input& input) {
        if (std::exchange(channel_, Input::kChannel) != Input::kChannel) {
            settle();
        }
        send_record(rtl_, input);
        model_.take(input);
        expect_outputs(rtl_, model_.outputs());
        bool answered = false;
        for (const ContextOutput& output : std::exchange(model_.outputs(), {})) {
            if (const auto* grant = std::get_if<ContextGrant>(&output)) {
                held_.push_back({grant->entry, pools_[grant->tag], static_cast<u8>(random_.below(3) == 0)});
                granted_tags_.push_back(grant->tag);
                answered = true;
            } else if (const auto* order = std::get_if<ContextTransfer>(&output);
                       order != nullptr && order->write_back == 0) {
                loading_.push_back({order->entry, pool_for(order->object_type)});
                answered = true;
            }
        }
        // A fill or an unlock may come only after the output that it answers.
        if (answered && channel_ != ContextChannel::Lock) {
            settle();
        }
    }

    void settle() {
        rtl_.settle();
        free_tags_.insert(free_tags_.end(), granted_tags_.begin(), granted_tags_.end());
        granted_tags_.clear();
    }

    Random& random_;
    const ContextCacheConfig& config_;
    Boundary& rtl_;
    ContextController model_;
    ContextChannel channel_ = ContextChannel::Seed;

    std::vector<u16> free_tags_ = std::vector<u16>(kContextTags);
    std::vector<u16> granted_tags_;  ///< The RTL may still have them
    std::array<PoolId, kContextTags> pools_{};
    std::vector<ContextUnlock> held_;
    std::vector<ContextFill> loading_;
    std::array<std::vector<ObjectId>, kContextPools> recent_;

    u64 patience_ = 2;
    u64 key_share_ = 2;  ///< In quarters
    u64 new_share_ = 4;  ///< In eighths
};

}  // namespace

void exercise_context_cache(const Exercise& exercise) {
    constexpr u32 kInputsPerStep = 4;
    constexpr u32 kStepsPerFlood = 2000;
    const std::unique_ptr<Boundary> rtl = exercise.make("context_cache", "");
    ContextCacheExercise driver(exercise, *rtl, draw_context_seed(exercise.random));
    for (u32 step = 1; step <= exercise.steps && !rtl->failed(); ++step) {
        for (u32 input = 0; input < kInputsPerStep; ++input) {
            driver.step();
        }
        if (step % kStepsPerFlood == kStepsPerFlood / 2) {
            driver.flood();
        }
    }
    rtl->settle();
}

}  // namespace stormsim
