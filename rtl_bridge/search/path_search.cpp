#include "rtl_bridge/search/path_search.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "models/base/random.h"
#include "rtl_bridge/bridge.h"
#include "rtl_bridge/search/image_scout.h"

namespace stormsim {
namespace {

class PathSearch {
  public:
    explicit PathSearch(Bridge& bridge)
        : bridge_(bridge),
          random_(bridge.options().seed, Random::Stream::Stimulus),
          scout_(MicrocodeImage::built_in().words) {
        const StormCoreFactory make_core = bridge.factory();
        for (const StormId storm : kStorms) {
            if (std::ranges::count(bridge.options().blocks, name_of(storm), &RtlChoice::name) != 0) {
                cores_.at(raw(storm)) = make_core(NodeId{0}, storm);
            }
        }
    }

    SearchCounts run(u64 candidates) {
        for (const HandlerShape& shape : shapes_) {
            if (cores_.at(raw(shape.storm))) {
                HandlerInput zeros;
                offer(shape, zeros);
            }
        }
        // Each find has its turn, the newest first, since what lies behind it is the least known.
        constexpr u32 kTriesInTurn = 40;
        for (u64 tried = 0; tried < candidates && !finds_.empty() && !bridge_.first_mismatch();) {
            const Find& parent = finds_[fresh_.empty() ? random_.below(finds_.size()) : fresh_.back()];
            fresh_.resize(fresh_.empty() ? 0 : fresh_.size() - 1);
            ScoutReport report;
            scout_.run(*parent.shape, parent.input, report);
            for (u32 turn = 0; turn < kTriesInTurn; ++turn, ++tried) {
                HandlerInput input = parent.input;
                do {
                    change(input, report);
                } while (random_.below(3) == 0);
                offer(*parent.shape, input);
            }
        }
        return counts_;
    }

  private:
    struct Find {
        const HandlerShape* shape;
        HandlerInput input;
    };

    template <class Item>
    const Item& any_of(const std::vector<Item>& items) {
        // Half of the draws favour the last few, which decided where the handler stopped.
        const std::size_t among =
            random_.below(2) == 0 ? items.size() : lesser<std::size_t>(items.size(), 12);
        return items[items.size() - 1 - random_.below(among)];
    }

    /// Changes something that the handler read, often by what would turn one of its comparisons.
    void change(HandlerInput& input, const ScoutReport& report) {
        const auto [offset, bytes] = any_of(report.reads);
        const auto [left, right] = any_of(report.comparisons);
        const auto [other, other_bytes] = any_of(report.reads);
        const u32 old = input.get(offset, bytes);
        const auto draw = static_cast<u32>(random_.next());
        const u32 nudge = random_.below(2) == 0 ? 0 : draw % 3 - 1;
        const u32 values[] = {draw % 2,
                              draw % 20,
                              draw >> random_.below(32),
                              0 - draw % 4,
                              old ^ 1U << draw % (8 * bytes),
                              old + draw % 5 - 2,
                              (1U << draw % 14) + nudge,
                              16 * (draw % 20),
                              input.get(other, other_bytes) + nudge,
                              old + left - right + nudge,
                              old + right - left + nudge,
                              (draw % 2 == 0 ? left : right) + nudge};
        input.set(offset, bytes, values[random_.below(std::size(values))]);
    }

    static void make_legal(const HandlerShape& shape, HandlerInput& input) {
        auto& header = *reinterpret_cast<MessageHeader*>(input.bytes.data());
        header.object.type = shape.header.object.type;
        header.kind = shape.header.kind;
        header.bytes = shape.header.bytes;
        for (const FieldLimit& limit : shape.limits) {
            if (const u32 value = input.get(limit.offset, limit.bytes); value > limit.most) {
                input.set(limit.offset, limit.bytes, value % (limit.most + 1));
            }
        }
    }

    bool scout(const HandlerShape& shape, HandlerInput& input) {
        make_legal(shape, input);
        return scout_.run(shape, input, report_);
    }

    void offer(const HandlerShape& shape, HandlerInput& input) {
        if (!scout(shape, input)) {
            return;
        }
        const u64 before = counts_.outcomes;
        for (const u32 feature : report_.features) {
            counts_.outcomes += std::exchange(seen_[feature], 1) == 0 ? 1 : 0;
        }
        if (counts_.outcomes > before) {
            fresh_.push_back(finds_.size());
            finds_.push_back({&shape, input});
            check(shape, input);
            check(shape, with_noise(shape, input));
        }
    }

    /// A find is mostly zeros, which hide a wrong address or a lost store. This takes the same path with as
    /// many random bytes as it can. `report_` is that of the input.
    HandlerInput with_noise(const HandlerShape& shape, const HandlerInput& input) {
        const u64 path = report_.path;
        std::vector<ScoutReport::Read> reads;
        HandlerInput noisy;
        for (u32 offset = 0; offset < kInputBytes; offset += 4) {
            noisy.set(offset, 4, static_cast<u32>(random_.next()));
        }
        std::array<bool, kInputBytes> listed{};
        for (const auto& read : report_.reads) {
            noisy.set(read.offset, read.bytes, input.get(read.offset, read.bytes));
            if (!std::exchange(listed[read.offset], true)) {
                reads.push_back(read);
            }
        }
        if (!scout(shape, noisy) || report_.path != path) {
            return input;
        }
        for (const auto& [offset, bytes] : reads) {
            HandlerInput next = noisy;
            const u32 old = noisy.get(offset, bytes);
            const u32 value =
                static_cast<u32>(random_.next()) >> (random_.below(2) == 0 ? 0 : random_.below(32));
            next.set(offset, bytes, value);
            if (scout(shape, next) && report_.path == path) {
                noisy = next;
                continue;
            }
            // Perhaps it must equal another field, as an epoch or a key must.
            for (const auto& [other, other_bytes] : reads) {
                if (other > offset && other_bytes == bytes && noisy.get(other, bytes) == old &&
                    random_.below(4) == 0) {
                    HandlerInput both = next;
                    both.set(other, bytes, value);
                    if (scout(shape, both) && report_.path == path) {
                        noisy = both;
                        break;
                    }
                }
            }
        }
        return noisy;
    }

    void check(const HandlerShape& shape, HandlerInput input) {
        if (!bridge_.first_mismatch()) {
            ++counts_.activations;
            cores_.at(raw(shape.storm))
                ->run({Duration{}, *reinterpret_cast<const Message*>(input.bytes.data()),
                       std::span(input.bytes).subspan(kSectionOffset, shape.section_bytes), outbox_});
        }
    }

    Bridge& bridge_;
    Random random_;
    ImageScout scout_;
    ScoutReport report_;
    const std::vector<HandlerShape> shapes_ = handler_shapes();
    std::array<std::unique_ptr<StormCore>, kStormCount> cores_;
    std::deque<Find> finds_;
    std::vector<std::size_t> fresh_;  ///< Finds that have had no turn
    std::vector<u8> seen_ = std::vector<u8>(ImageScout::kFeatures);
    SearchCounts counts_;
    Outbox outbox_{};
};

}  // namespace

SearchCounts search_paths(Bridge& bridge, u64 candidates) { return PathSearch(bridge).run(candidates); }

}  // namespace stormsim
